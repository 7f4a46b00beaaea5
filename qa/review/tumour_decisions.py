"""A clinician or a reviewer confirms, corrects, rejects, merges, splits or adds a patient's tumours."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import StrEnum
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.models import Patient
from patients.roles import VERIFIES
from qa.catalog import data
from qa.catalog.sites import Primary, sites
from qa.facts.models import Tumour
from qa.facts.proposals import changing_tumours, save_tumour
from qa.facts.tumours import TumourList
from qa.review.automatic_cases import update_cases

MAX_TUMOURS = 50


class Action(StrEnum):
    CONFIRM = "confirm"
    CORRECT = "correct"
    REJECT = "reject"
    MERGE = "merge"
    # Adds a tumour. With `number`, some of that one's passages go to it.
    ADD = "add"


@dataclass(frozen=True)
class TumourDecision:
    action: Action
    number: int = 0
    primary: Primary | None = None
    into: int = 0
    # Places among the quotes that were shown.
    quotes: Collection[int] = ()
    # What stood when its page was made.
    state: str | None = None


def state_of(tumours: TumourList) -> str:
    return data.fingerprint(
        [[row.state, row.site, row.side, row.diagnosed, tumours.quotes(row)] for row in tumours.rows]
    )


def may_decide(actor: Actor, patient: Patient) -> bool:
    """Not in an emergency."""
    return bool(actor.user and actor.user.has_role(VERIFIES) and access.may_read(actor, patient))


def decide(actor: Actor, patient_id: UUID, decision: TumourDecision) -> None:
    action = f"{decision.action}_tumour"
    access.require_role(actor, VERIFIES, action, patient_id)
    patient = access.open_patient(actor, patient_id, action, subject=f"tumour {decision.number}")
    if not access.may_read(actor, patient):
        access.refuse(actor, action, patient_id)
    with changing_tumours(patient) as tumours:
        row = next((each for each in tumours.rows if each.number == decision.number), None)
        if _is_done(tumours, row, decision):
            return  # a form that was sent twice
        if decision.state not in (None, state_of(tumours)):
            raise Refusal(_("Nothing was saved: the tumours have changed since they were shown. Read them again."))
        for changed in _apply(patient, tumours, row, decision):
            changed.decided_by, changed.decided_at = actor.user, timezone.now()
            save_tumour(changed)
    update_cases(patient.pk)


def _is_done(tumours: TumourList, row: Tumour | None, decision: TumourDecision) -> bool:
    def is_given(each: Tumour | None) -> bool:
        return bool(each and each.confirmed and replace(each.primary, number=0) == decision.primary)

    if decision.action == Action.ADD:
        return decision.state not in (None, state_of(tumours)) and any(map(is_given, tumours.rows[-1:]))
    return (
        row is not None
        and {
            Action.CONFIRM: row.confirmed,
            Action.CORRECT: is_given(row),
            Action.REJECT: row.state == Tumour.State.REJECTED,
            Action.MERGE: row.state == Tumour.State.MERGED and row.merged_into == decision.into,
        }[decision.action]
    )


def _apply(patient: Patient, tumours: TumourList, row: Tumour | None, decision: TumourDecision) -> list[Tumour]:
    if decision.action == Action.ADD:
        return _add(patient, tumours, row, decision)
    if row is None:
        raise Refusal(_("The patient has no tumour %(number)s.") % {"number": decision.number})
    if decision.action == Action.REJECT:
        row.state = Tumour.State.REJECTED
        return [row]
    if decision.action == Action.MERGE:
        if (kept := tumours.numbered(decision.into)) is None or kept == row:
            raise Refusal(_("Choose another of the patient's tumours to merge it with."))
        row.state, row.merged_into, kept.state = Tumour.State.MERGED, kept.number, Tumour.State.CONFIRMED
        return [row, kept]
    if decision.action == Action.CORRECT:
        _describe(row, tumours, decision.primary)
    elif row not in tumours.listed:
        _describe(row, tumours, row.primary)
    if row.set_aside:
        row.unlisted_from, row.unlisted_until = row.decided_at, timezone.now()
    row.state, row.merged_into = Tumour.State.CONFIRMED, 0
    return [row]


def _add(patient: Patient, tumours: TumourList, source: Tumour | None, decision: TumourDecision) -> list[Tumour]:
    if len(tumours.rows) >= MAX_TUMOURS:
        raise Refusal(_("A patient has at most %(most)s tumours.") % {"most": MAX_TUMOURS})
    added = Tumour(patient=patient, number=len(tumours.rows) + 1, state=Tumour.State.CONFIRMED)
    _describe(added, tumours, decision.primary)
    if source is None:
        added.unlisted_until = timezone.now()
        return [added]
    added.quotes = [quote for place, quote in enumerate(tumours.quotes(source)) if place in decision.quotes]
    source.quotes = [quote for quote in source.quotes if quote not in added.quotes]
    source.state, added.since_version = Tumour.State.CONFIRMED, source.since_version
    return [source, added]


def _describe(row: Tumour, tumours: TumourList, primary: Primary | None) -> None:
    if primary is None or primary.site not in sites():
        raise Refusal(_("Choose the tumour's site."))
    row.site, row.side, row.diagnosed = primary.site, primary.side, primary.diagnosed
    # A question names a tumour by its place and year.
    if any(each != row and each.name == row.name for each in tumours.listed):
        raise Refusal(_("Another tumour has that site, side and year, so questions could not tell the two apart."))
