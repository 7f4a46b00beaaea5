"""Making a screen, and changing its criteria. Its patients are added, stopped and resumed as any batch's are."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import F
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.models import User
from patients.roles import ASKS_QUESTIONS
from qa.answers.language_models.registry import model_named
from qa.inference.criteria.results import FRESH_DAYS
from qa.registry import batches, scheduler
from qa.registry.models import Batch, Criterion, Screen, Standing
from qa.registry.screening.drafts import Draft, as_criteria

LONGEST_FRESH = 3650


@dataclass(frozen=True)
class Plan:
    name: str
    drafts: Sequence[Draft]
    fresh_days: int = FRESH_DAYS
    watching: bool = True

    def __post_init__(self) -> None:
        if not 1 <= self.fresh_days <= LONGEST_FRESH:
            raise Refusal(_("A result is recent for 1 to %(most)d days.") % {"most": LONGEST_FRESH})


def start(actor: Actor, plan: Plan, patients: Sequence[int] | None = None) -> Batch:
    """With no patients, they are added later."""
    access.require_role(actor, ASKS_QUESTIONS, "start_screen")
    batch, criteria = batches.new_batch(actor, Batch.Kind.SCREEN, plan.name), as_criteria(plan.drafts)
    if patients is not None:
        batches.checked_patients(actor, batch.kind, patients, set())
    with transaction.atomic():
        batch.save()
        Screen.objects.create(batch=batch, fresh_days=plan.fresh_days, watching=plan.watching)
        _add(batch, criteria)
        audit.record(actor, "start_screen", subject=batch.subject)
    if patients:
        batches.add_patients(actor, batch, patients)
    return batch


@transaction.atomic
def save_new(actor: Actor, plan: Plan) -> Batch:
    """For the page, whose form may be sent again after Back. Two screens of one name would share out its decisions."""
    User.objects.select_for_update().get(pk=actor.person.pk)  # two sendings take turns
    own = Batch.objects.filter(kind=Batch.Kind.SCREEN, created_by=actor.person, name=batches.checked_name(plan.name))
    if (earlier := own.last()) is None:
        return start(actor, plan)
    if not _is_saved(earlier, plan):
        raise Refusal(_("You have a screen of this name already. Edit its criteria, or give this one another name."))
    return earlier


def change(actor: Actor, batch: Batch, plan: Plan, based_on: int) -> None:
    """`based_on` is the revision that was edited: another's change is never overwritten."""
    batches.require_may_change(actor, batch, "change_criteria")
    name, criteria = batches.checked_name(plan.name), as_criteria(plan.drafts)
    with transaction.atomic():
        if not Batch.objects.filter(pk=batch.pk, revision=based_on).update(name=name, revision=F("revision") + 1):
            if _is_saved(Batch.objects.get(pk=batch.pk), plan):
                return  # a form that was sent twice
            raise Refusal(_("Nothing was saved: someone has changed this screen meanwhile. Open it again."))
        Screen.objects.filter(batch=batch).update(fresh_days=plan.fresh_days, watching=plan.watching)
        if _replace(batch, criteria):
            model_named()
            batches.ask_anew(actor, batch)
            # What other criteria bring is no news. What was news stays so, if they are still a candidate.
            Standing.objects.filter(row__batch=batch).update(group=Standing.Group.UNANSWERED, known=None)
        batch.rows.update(indexed_at=None)
    batch.refresh_from_db()
    scheduler.feed(batch)


def _is_saved(batch: Batch, plan: Plan) -> bool:
    wanted = sorted(as_criteria(plan.drafts), key=lambda each: each.exclusion)
    stored = batch.name, batch.screen.fresh_days, batch.screen.watching, [c.meaning for c in Criterion.in_force(batch)]
    return stored == (batches.checked_name(plan.name), plan.fresh_days, plan.watching, [c.meaning for c in wanted])


def _replace(batch: Batch, criteria: list[Criterion]) -> bool:
    """Whether any has changed. One that has only moved stays the same criterion."""
    unmatched, new = Criterion.in_force(batch), []
    for criterion in criteria:
        if same := next((each for each in unmatched if each.meaning == criterion.meaning), None):
            unmatched.remove(same)
            Criterion.objects.filter(pk=same.pk).update(number=criterion.number)
        else:
            new.append(criterion)
    Criterion.objects.filter(pk__in=[each.pk for each in unmatched]).update(retired=True)
    _add(batch, new)
    return bool(new or unmatched)


def _add(batch: Batch, criteria: list[Criterion]) -> None:
    for each in criteria:
        each.batch = batch
    Criterion.objects.bulk_create(criteria)
