"""A person's word on one criterion, and their decision on the patient."""

from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.roles import ASKS_QUESTIONS
from qa.facts.models import Verification
from qa.registry import batches
from qa.registry.columns.settling import SETTLES_OWN
from qa.registry.models import Batch, Decision, Row
from qa.registry.screening.candidates import Candidate, Group, candidates_of
from qa.registry.screening.verdicts import OPTIONS, PERSON, Verdict
from qa.review import verifications
from qa.review.flags import typed_text

Outcome = Decision.Outcome


def may_settle(actor: Actor, verdict: Verdict) -> bool:
    """A team screens together, so one may change another's verdict. Both are kept, and the other is told."""
    if not (verdict.fact and actor.person.has_role(SETTLES_OWN)):
        return False
    return not verifications.obstacle(actor.person, verdict.fact, anew=True)


def settle(
    actor: Actor, screen: Batch, patient_id: UUID, criterion: int, value: str, state: str, note: str = ""
) -> None:
    """`criterion` is its id, and `state` is that of the answer which was shown."""
    access.require_role(actor, SETTLES_OWN, "verify", patient_id)
    (candidate,) = candidates_of(screen, [batches.open_row(actor, screen, patient_id, "view_candidate")])
    verdict = next((each for each in candidate.verdicts if each.criterion.pk == criterion), None)
    if verdict is None or verdict.fact is None:
        raise Refusal(_("Nothing was saved: this answer has changed since it was shown. Read it again."))
    if value not in OPTIONS:
        raise Refusal(_("Give the right answer."))
    said_before = verdict.fact.verification.comment if verdict.fact.verification else ""
    if (verdict.source, verdict.value) == (PERSON, value) and note.split() in ([], said_before.split()):
        return  # a form that was sent twice, or a colleague's same word
    # Any wrong verdict can change who is offered a trial.
    said = verifications.Decision(OPTIONS[value], Verification.Significance.SIGNIFICANT, comment=note, state=state)
    job_id = verdict.fact.job.public_id
    verifications.verify_on_the_spot(actor, patient_id, job_id, said, confirms=False, roles=SETTLES_OWN, anew=True)


def obstacle(candidate: Candidate) -> str:
    """Why no decision can be recorded, if none can. A patient whom the model failed on can still be decided on."""
    if candidate.row.is_pending:
        return _("The patient is still being screened.")
    return (
        _("The record has changed since these answers. Screen it again before deciding.") if candidate.outdated else ""
    )


def decide(actor: Actor, screen: Batch, patient_id: UUID, outcome: str, reason: str, fingerprint: str) -> Decision:
    """`fingerprint` is that of the candidate as they were shown."""
    access.require_role(actor, ASKS_QUESTIONS, "decide_candidate", patient_id)
    row = batches.open_row(actor, screen, patient_id, "view_candidate")
    reason = typed_text(reason, _("A reason takes at most %(most)s characters."))
    if outcome not in Outcome.values:
        raise Refusal(_("Choose a decision."))
    with transaction.atomic():
        row = Row.objects.select_for_update().get(pk=row.pk)  # two people take turns
        (candidate,) = candidates_of(screen, [row])
        if why_not := obstacle(candidate):
            raise Refusal(why_not)
        if fingerprint != candidate.fingerprint:
            last = candidate.decision
            if last and (last.user, last.outcome, last.reason) == (actor.user, outcome, reason):
                return last  # a form that was sent twice
            raise Refusal(_("Nothing was recorded: an answer or the decision has changed meanwhile. Read it again."))
        if not (reason or _follows(candidate, outcome)):
            raise Refusal(_("The answers do not settle this by themselves. Give the reason."))
        audit.record(actor, "decide_candidate", patient_id, subject=screen.subject)
        fields = {"outcome": outcome, "reason": reason, "verdicts": candidate.as_decided}
        return row.decisions.create(user=actor.person, version=row.patient.current_version(), **fields)


def _follows(candidate: Candidate, outcome: str) -> bool:
    if outcome == Outcome.ELIGIBLE:
        return candidate.group == Group.LIKELY and not candidate.missing
    return candidate.group == Group.RULED_OUT if outcome == Outcome.NOT_ELIGIBLE else bool(candidate.missing)
