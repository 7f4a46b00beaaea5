"""The review queue: taking a case, and deciding it."""

from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.roles import REVIEWS
from qa.answers.locks import lock_answers
from qa.facts.fact import Fact
from qa.facts.models import Case, Draw, Flag, Verification
from qa.facts.resolver import fact_of
from qa.review import claims, verifications
from qa.review.models import Notice
from qa.review.verifications import Decision, asked_alike


def queue_for(actor: Actor) -> QuerySet[Case]:
    """The most urgent first, and then the oldest. Nobody gets a question that they have flagged.

    Drawn answers go before doubtful ones, which are marked as such meanwhile and may be too many ever to finish.
    """
    access.require_role(actor, REVIEWS, "review")
    cases = Case.objects.filter(closed_at=None, answer__job__version__patient__in=access.visible_patients(actor))
    flagged = Flag.objects.filter(raised_by=actor.user, case__closed_at=None).select_related(
        "case__answer__job__version"
    )
    own = [answer.pk for flag in flagged for answer in asked_alike(flag.case.answer.job)]
    drawn = Exists(Draw.awaiting_review().filter(answer=OuterRef("answer")))
    return cases.exclude(answer__in=own).annotate(drawn=drawn).order_by("-urgency", "-drawn", "opened_at", "pk")


def open_case(actor: Actor, case_id: UUID, action: str) -> Case:
    access.require_role(actor, REVIEWS, action)
    case = Case.objects.filter(public_id=case_id).select_related("answer__job__version__patient").first()
    if case is None:
        access.refuse(actor, action, subject=case_id)
    access.open_patient(actor, case.answer.job.version.patient.public_id, action, subject=case_id)
    return case


def under_review(case: Case) -> Fact:
    """A card shows the verification of the latest record, so that is what a flag on it disputes."""
    fact = fact_of(case.answer)
    verified = fact.verification.answer if fact.verification else case.answer
    return fact_of(verified) if verified.job.version.number > case.answer.job.version.number else fact


def state_of(case: Case) -> str:
    return f"{case.answer_id}:{case.flags.count()}:{len(fact_of(case.answer).history)}"


def take_case(actor: Actor, case_id: UUID) -> Case:
    case = open_case(actor, case_id, "review")
    _refuse_own(actor, case)
    if not claims.claim(actor, case):
        raise Refusal(_("Someone else has taken or finished that item."))
    return case


def decide(actor: Actor, case_id: UUID, decision: Decision) -> Verification:
    case = open_case(actor, case_id, "verify")
    _refuse_own(actor, case)
    fact = under_review(case)
    fields = verifications.fields_of(fact, decision)
    with transaction.atomic():
        lock_answers(fact.job.version_id)
        if not claims.finish(actor, case):
            return _saved_already(actor, case, decision.significance, fields)
        if decision.state not in (None, state_of(case)):
            raise Refusal(
                _("Nothing was saved: a flag or a review has come since you opened this. Read it, and save again.")
            )
        return verifications.save(actor, fact, fields, case)


def notices_for(actor: Actor) -> QuerySet[Notice]:
    """With those about patients whom the actor is annotating: show these without their values."""
    patients = access.readable_patients(actor)
    return Notice.objects.filter(user=actor.user, verification__answer__job__version__patient__in=patients)


def _saved_already(actor: Actor, case: Case, significance: str, fields: dict[str, Any]) -> Verification:
    """A form that was sent twice."""
    own = Verification.objects.filter(reviewer=actor.person, answer__in=asked_alike(case.answer.job))
    saved = own.order_by("pk").last()
    same = saved and all(getattr(saved, name) == fields[name] for name in ("value", "quote", "comment"))
    if not (saved and same and saved.significance in ("", significance)):
        raise claims.differs_from_saved()
    return saved


def _refuse_own(actor: Actor, case: Case) -> None:
    if any(flag.raised_by == actor.user for flag in fact_of(case.answer).disputes):
        raise Refusal(_("You flagged this answer, so another reviewer must decide it."))
