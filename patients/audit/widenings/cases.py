"""Only imports put a patient in a unit without a row in the log. The first had to; any other widened access."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor, Basis
from patients.audit.widenings.history import History, Stay
from patients.models import AuditEvent, Patient
from patients.roles import OVERSEES

VIEW, SETTLE = "view_widenings", "settle_widening"
REMOVED, ACCEPTED = "removed", "accepted"


@dataclass
class Reader:
    username: str
    first: dt.datetime
    last: dt.datetime
    rows: int = 0


@dataclass
class Case:
    """If not `certain`, an import did widen access, but this unit may be the one that had the patient first."""

    patient: Patient
    stay: Stay
    certain: bool
    history: History = field(repr=False)
    # The stays by which someone may rightly have had the record open.
    rightful: list[Stay] = field(default_factory=list)
    # The officer's row, whose subject is the decision, whether the case was certain, and the unit's key and name.
    settled: AuditEvent | None = None

    @property
    def decision(self) -> str:
        return self.settled.subject.split()[0] if self.settled else ""

    @cached_property
    def imports(self) -> list[AuditEvent]:
        """Those that can have done it. A command names any unit, and a user one of their own."""
        later = [each for each in _imports(self.patient)[1:] if self.stay.covers(each.at)]
        return [each for each in later if _could_name(each, self.stay, self.history)] or later

    @cached_property
    def readers(self) -> list[Reader]:
        """Those who reached the patient since then, and were in no other unit that had them."""
        rows = AuditEvent.objects.filter(patient_id=self.patient.public_id, allowed=True, user_id__isnull=False)
        rows = rows.filter(basis__in=("", Basis.CARE_UNIT))
        if self.imports:
            rows = rows.filter(pk__gt=self.imports[0].pk)
        readers: dict[str, Reader] = {}
        for username, at in rows.order_by("pk").values_list("username", "at").iterator():
            ways_in = (each for each in (*self.rightful, self.stay) if each.covers(at))
            if next((each for each in ways_in if self.history.was_member(username, each.unit, at)), None) is self.stay:
                reader = readers.setdefault(username, Reader(username, at, at))
                reader.last, reader.rows = at, reader.rows + 1
        return list(readers.values())


def all_cases(actor: Actor) -> list[Case]:
    """The certain first. The caller names their patients only after `note_shown`."""
    access.require_role(actor, OVERSEES, VIEW)
    history = History()
    decisions = AuditEvent.objects.filter(action=SETTLE, allowed=True).order_by("pk")
    settled = {(each.patient_id, int(each.subject.split()[2])): each for each in decisions}
    cases = [case for patient, stays in history.stays() for case in _cases_of(patient, stays, history, settled)]
    return sorted(cases, key=lambda case: not case.certain)


def note_shown(actor: Actor, cases: list[Case]) -> None:
    audit.record(actor, VIEW)
    audit.record_each(actor, VIEW, {case.patient.public_id for case in cases}, basis=Basis.OVERSIGHT)


def settle(actor: Actor, patient_id: UUID, unit_id: int, *, remove: bool) -> None:
    """Takes the patient out of the unit, or accepts what the unit has or has had."""
    access.require_role(actor, OVERSEES, SETTLE, patient_id)
    with transaction.atomic():
        patient = Patient.objects.select_for_update().filter(public_id=patient_id).first()
        own = [case for case in all_cases(actor) if (case.patient, case.stay.unit.pk) == (patient, unit_id)]
        if not (waiting := [case for case in own if not case.settled]):
            if own and own[0].decision == (REMOVED if remove else ACCEPTED):
                return  # sent twice
            raise Refusal(_("That case is not open. Someone may have decided on it already."))
        case, unit = waiting[-1], waiting[-1].stay.unit
        if remove and not case.stay.until:
            if not case.patient.units.exclude(pk=unit.pk).exists():
                raise Refusal(_("That is the patient's only care unit. An administrator must first add another."))
            for each in (case.patient, *case.patient.merged.filter(units=unit)):
                each.units.remove(unit)
                audit.record(actor, "remove_from_unit", each.public_id, subject=unit.name, basis=Basis.OVERSIGHT)
        subject = f"{REMOVED if remove else ACCEPTED} {'certain' if case.certain else 'possible'} {unit.pk} {unit.name}"
        audit.record(actor, SETTLE, patient_id, subject=subject, basis=Basis.OVERSIGHT)


def _cases_of(
    patient: Patient, stays: list[Stay], history: History, settled: dict[tuple[UUID | None, int], AuditEvent]
) -> Iterator[Case]:
    unlogged = [stay for stay in stays if not stay.logged]
    if len(unlogged) < 2:
        return
    cases = [
        Case(patient, stay, True, history, settled=settled.get((patient.public_id, stay.unit.pk))) for stay in unlogged
    ]
    # The order of stays that have ended is lost, and one that follows a removal is not the first.
    oldest = min((stay.order for stay in unlogged if stay.order and not stay.since), default=None)
    firsts = [case for case in cases if not case.stay.since and case.stay.order in (None, oldest)]
    # Removing a unit loses its place in the order, but the decision says what was known.
    firsts = [case for case in firsts if not (case.settled and case.settled.subject.split()[1] == "certain")] or firsts
    if len(firsts) > 1 and (first_import := _imports(patient).first()):
        firsts = [case for case in firsts if _could_name(first_import, case.stay, history)] or firsts
    rightful = [*(stay for stay in stays if stay.logged), *(case.stay for case in firsts)]
    for case in cases:
        case.certain = not any(case is each for each in firsts)
        case.rightful = [stay for stay in rightful if stay is not case.stay]
        if case.certain or len(firsts) > 1:
            yield case


def _imports(patient: Patient) -> QuerySet[AuditEvent]:
    return AuditEvent.objects.filter(patient_id=patient.public_id, action="import", allowed=True).order_by("pk")


def _could_name(event: AuditEvent, stay: Stay, history: History) -> bool:
    return event.user_id is None or history.was_member(event.username, stay.unit, event.at)
