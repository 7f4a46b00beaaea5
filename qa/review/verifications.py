"""A person confirms or corrects an answer, in the queue or on the spot, and those who saw it wrong are told."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.models import User
from patients.roles import VERIFIES, Role
from qa.answers.locks import lock_answers
from qa.answers.models import Answer, Job, stored_set
from qa.answers.queue.lookup import open_job
from qa.catalog import data
from qa.facts.fact import Fact
from qa.facts.identity import identity_of
from qa.facts.models import Case, Draw, Flag, ShownAnswer, Verification
from qa.facts.resolver import fact_of
from qa.facts.tumours import tumours_of
from qa.review.automatic_cases import queue_related, update_cases
from qa.review.flags import typed_text
from qa.review.gold import LabelTarget, set_gold
from qa.review.highlights import quote_for
from qa.review.models import GoldLabel, Notice
from qa.review.watch import draws


class UngradedCorrection(Refusal):
    """The decision differs from the answer, and does not say how much that matters."""


@dataclass(frozen=True)
class Decision:
    value: str
    significance: str = ""
    passage: str = ""
    comment: str = ""
    # What stood when its page was made.
    state: str | None = None


def state_of(fact: Fact) -> str:
    return data.fingerprint([fact.answer.pk, fact.value, len(fact.history), len(fact.disputes)])


def open_to(actor: Actor, facts: Collection[Fact]) -> set[Job]:
    """Of one patient's facts, the jobs of those that the actor may verify on the spot. Not in an emergency."""
    if not (facts and actor.user and actor.user.has_role(VERIFIES)):
        return set()
    if not access.may_read(actor, next(iter(facts)).job.version.patient):
        return set()
    return {fact.job for fact in facts if not obstacle(actor.user, fact)}


def obstacle(user: User, fact: Fact, anew: bool = False) -> str:
    """Why the answer cannot be verified on the spot, if it cannot."""
    if fact.answer.outcome == Answer.Outcome.DECLINED or fact.excluded_by:
        return _("There is no answer to confirm.")
    if fact.outdated:
        return _("The record has changed since this was asked. Ask again first.")
    if fact.derived:
        return _("This is computed from other answers. Confirm or change those.")
    if fact.disputes:
        return _("This answer is disputed, so a reviewer decides it.")
    if fact.settled and fact.verification and fact.verification.reviewer != user and not anew:
        return _("Someone else has verified this. Flag it if it is wrong.")
    return ""


def verify_on_the_spot(
    actor: Actor,
    patient_id: UUID,
    job_id: UUID,
    decision: Decision,
    *,
    confirms: bool,
    roles: Collection[Role] = VERIFIES,
    anew: bool = False,
) -> Job:
    """With `confirms`, the value that was shown stands, and the decision's own is not read.

    With `anew`, the last verification stands in nobody's way, whoever made it.
    """
    access.require_role(actor, roles, "verify", patient_id)
    job = open_job(actor, patient_id, job_id, "verify")
    if job.status != Job.Status.DONE:
        raise Refusal(_("There is no answer to confirm."))
    with transaction.atomic():
        lock_answers(job.version_id)
        fact = fact_of(job.answer)
        if reason := obstacle(actor.person, fact, anew):
            raise Refusal(reason)
        fields = fields_of(fact, decision, (fact.value or None) if confirms else None)
        if fact.settled and fields["value"] == fact.value and not anew:
            return job  # a form that was sent twice
        if decision.state != state_of(fact):
            raise Refusal(_("Nothing was saved: this answer has changed since it was shown. Read it again."))
        save(actor, fact, fields)
    return job


def fields_of(fact: Fact, decision: Decision, value: str | None = None) -> dict[str, Any]:
    """Those of the verification that the decision makes."""
    value = _value_of(fact.job, decision.value) if value is None else value
    if value == fact.value.replace("\n", ""):
        value = fact.value  # a one-line field loses a reply's line breaks
    corrects = value != fact.value and not (fact.in_conflict and value == fact.answer.value)
    if corrects and decision.significance not in Verification.Significance.values:
        raise UngradedCorrection(_("This corrects the answer. Say whether the error was clinically significant."))
    return {
        "value": value,
        "significance": decision.significance if corrects else "",
        "quote": quote_for(fact.job.version, decision.passage),
        "comment": typed_text(decision.comment, _("A comment takes at most %(most)s characters.")),
    }


def save(actor: Actor, fact: Fact, fields: dict[str, Any], case: Case | None = None) -> Verification:
    """Within a transaction."""
    job, alike = fact.job, asked_alike(fact.job)
    verification = fact.answer.verifications.create(reviewer=actor.person, **fields)
    _tell(verification, case, alike, fact.value)
    draws.settle(Draw.objects.filter(answer__in=alike))
    queue_related(fact.answer)
    # An answer on a later record may have been accepted, and now conflicts with this.
    if later := [each for each in alike if each.job.version.number > job.version.number]:
        update_cases(job.version.patient_id, later)
    if job.key and not job.asked_of.is_part:
        target = LabelTarget(job.version, job.question_set, job.standard_question, job.asked_of.tumour)
        set_gold(actor, target, verification.value, GoldLabel.Origin.REVIEW)
    return verification


def asked_alike(job: Job) -> list[Answer]:
    answers = Answer.objects.filter(job__version__patient=job.version.patient_id, job__purpose=Job.Purpose.CHART)
    found = answers.filter(job__key=job.key).select_related("job__version")
    tumours = tumours_of(job.version.patient_id)
    return [answer for answer in found if identity_of(answer.job, tumours) == identity_of(job, tumours)]


def _value_of(job: Job, typed: str) -> str:
    if not (typed := typed_text(typed, _("An answer takes at most %(most)s characters."))):
        raise Refusal(_("Give the right answer."))
    if job.key:
        return stored_set(job.set_digest).option_meant(job.key, typed)
    return job.field.meant(typed) if job.expects else typed


def _tell(verification: Verification, case: Case | None, alike: list[Answer], shown: str) -> None:
    """Everyone who was last shown something else, and whoever flagged it, however it came out."""
    answer, seen = verification.answer, ShownAnswer.objects.filter(answer__in=alike)
    last_seen = {}
    for each in seen.select_related("answer__job", "verification").order_by("pk"):
        value = (each.verification or each.answer).value
        if answer.job.key:
            value = each.answer.job.standard_question.as_named_in(answer.job.standard_question, value)
        # Seeing the model get it right on another asking does not unsay a wrong answer.
        if value != verification.value or each.verification:
            last_seen[each.user_id] = value
    told = {user: value for user, value in last_seen.items() if value != verification.value}
    for user in Flag.objects.filter(case=case).exclude(raised_by=None).values_list("raised_by", flat=True):
        told.setdefault(user, shown)
    told.pop(verification.reviewer_id, None)
    Notice.objects.bulk_create(
        Notice(user_id=user, verification=verification, seen_value=v) for user, v in told.items()
    )
    ShownAnswer.objects.bulk_create(
        ShownAnswer(answer=answer, user_id=user, verification=verification)
        for user in [*told, verification.reviewer_id]
    )
