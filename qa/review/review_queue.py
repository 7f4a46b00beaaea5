"""The review queue: confirming or correcting an answer, and telling those who saw it wrong."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.roles import REVIEWS
from qa.answers.models import Answer, Job, stored_set
from qa.review import claims
from qa.review.flags import flag_if_doubtful, typed_text
from qa.review.gold import set_gold
from qa.review.highlights import quote_for
from qa.review.models import Case, Flag, GoldLabel, Notice, Sighting, Verification
from qa.review.standing import Standing, standing_of, subject_of


@dataclass(frozen=True)
class Decision:
    value: str
    significance: str = ""
    passage: str = ""
    comment: str = ""
    # The `state_of` the case when its page was made.
    state: str | None = None


def queue_for(actor: Actor) -> QuerySet[Case]:
    """The most urgent first, and then the oldest. Nobody gets a question that they have flagged."""
    access.require_role(actor, REVIEWS, "review")
    cases = Case.objects.filter(closed_at=None, answer__job__version__patient__in=access.visible_patients(actor))
    flagged = Flag.objects.filter(raised_by=actor.user, case__closed_at=None).select_related(
        "case__answer__job__version"
    )
    own = [answer.pk for flag in flagged for answer in _asked_alike(flag.case.answer.job)]
    return cases.exclude(answer__in=own).order_by("-urgency", "opened_at", "pk")


def open_case(actor: Actor, case_id: UUID, action: str) -> Case:
    access.require_role(actor, REVIEWS, action)
    case = Case.objects.filter(public_id=case_id).select_related("answer__job__version__patient").first()
    if case is None:
        access.refuse(actor, action, subject=case_id)
    access.open_patient(actor, case.answer.job.version.patient.public_id, action, subject=case_id)
    return case


def under_review(case: Case) -> Standing:
    """A card shows the verification of the latest record, so that is what a flag on it disputes."""
    standing = standing_of(case.answer)
    verified = standing.verification.answer if standing.verification else case.answer
    return standing_of(verified) if verified.job.version.number > case.answer.job.version.number else standing


def state_of(case: Case) -> str:
    return f"{case.flags.count()}:{len(standing_of(case.answer).history)}"


def take_case(actor: Actor, case_id: UUID) -> Case:
    case = open_case(actor, case_id, "review")
    _refuse_own(actor, case)
    if not claims.claim(actor, case):
        raise Refusal(_("Someone else has taken or finished that item."))
    return case


def decide(actor: Actor, case_id: UUID, decision: Decision) -> Verification:
    case = open_case(actor, case_id, "verify")
    _refuse_own(actor, case)
    standing = under_review(case)
    answer, job = standing.answer, standing.answer.job
    value = _value_of(job, decision.value)
    shown = standing.value
    if value == shown.replace("\n", ""):
        value = shown  # a one-line field loses a reply's line breaks
    corrects = value != shown and not (standing.in_conflict and value == answer.value)
    if corrects and decision.significance not in Verification.Significance.values:
        raise Refusal(_("This corrects the answer. Say whether the error was clinically significant."))
    fields = {
        "significance": decision.significance if corrects else "",
        "quote": quote_for(job.version, decision.passage),
        "comment": typed_text(decision.comment, _("A comment takes at most %(most)s characters.")),
    }
    with transaction.atomic():
        if not claims.finish(actor, case):
            return _saved_already(actor, case, value, decision.significance, fields)
        if decision.state not in (None, state_of(case)):
            raise Refusal(
                _("Nothing was saved: a flag or a review has come since you opened this. Read it, and save again.")
            )
        verification = answer.verifications.create(reviewer=actor.person, value=value, **fields)
        alike = _asked_alike(job)
        _tell(verification, case, alike, shown)
        # The same question asked twice is not reviewed twice, unless a person has something to say about it.
        settled = Case.objects.filter(answer__in=alike, closed_at=None, urgency__lt=Case.Urgency.DISPUTED)
        settled.filter(answer__job__version__number__lte=job.version.number).update(closed_at=timezone.now())
        # An answer on a later record may have been accepted, and now conflicts with this.
        for later in alike:
            if later.job.version.number > job.version.number:
                flag_if_doubtful(later)
        if job.key and not job.scope:
            set_gold(actor, job.version, job.question_set, job.key, value, GoldLabel.Origin.REVIEW)
    return verification


def notices_for(actor: Actor) -> QuerySet[Notice]:
    """With those about patients whom the actor is annotating: show these without their values."""
    patients = access.readable_patients(actor)
    return Notice.objects.filter(user=actor.user, verification__answer__job__version__patient__in=patients)


def _saved_already(actor: Actor, case: Case, value: str, significance: str, fields: dict[str, Any]) -> Verification:
    """A form that was sent twice."""
    saved = (
        Verification.objects.filter(reviewer=actor.person, answer__in=_asked_alike(case.answer.job))
        .order_by("pk")
        .last()
    )
    same = saved and (saved.value, saved.quote, saved.comment) == (value, fields["quote"], fields["comment"])
    if not (saved and same and saved.significance in ("", significance)):
        raise claims.differs_from_saved()
    return saved


def _refuse_own(actor: Actor, case: Case) -> None:
    if any(flag.raised_by == actor.user for flag in standing_of(case.answer).doubts):
        raise Refusal(_("You flagged this answer, so another reviewer must decide it."))


def _value_of(job: Job, typed: str) -> str:
    if not (typed := typed_text(typed, _("An answer takes at most %(most)s characters."))):
        raise Refusal(_("Give the right answer."))
    return stored_set(job.set_digest).option_meant(job.key, typed) if job.key else typed


def _asked_alike(job: Job) -> list[Answer]:
    answers = Answer.objects.filter(job__version__patient=job.version.patient_id, job__purpose=Job.Purpose.CHART)
    return [answer for answer in answers.select_related("job__version") if subject_of(answer.job) == subject_of(job)]


def _tell(verification: Verification, case: Case, alike: list[Answer], shown: str) -> None:
    """Everyone who was last shown something else, and whoever flagged it, however it came out."""
    answer, seen = verification.answer, Sighting.objects.filter(answer__in=alike)
    last_seen = {}
    for sighting in seen.select_related("answer", "verification").order_by("pk"):
        value = (sighting.verification or sighting.answer).value
        # Seeing the model get it right on another asking does not unsay a wrong answer.
        if value != verification.value or sighting.verification:
            last_seen[sighting.user_id] = value
    told = {user: value for user, value in last_seen.items() if value != verification.value}
    for user in Flag.objects.filter(case=case).exclude(raised_by=None).values_list("raised_by", flat=True):
        told.setdefault(user, shown)
    told.pop(verification.reviewer_id, None)
    Notice.objects.bulk_create(
        Notice(user_id=user, verification=verification, seen_value=v) for user, v in told.items()
    )
    Sighting.objects.bulk_create(
        Sighting(answer=answer, user_id=user, verification=verification) for user in [*told, verification.reviewer_id]
    )
