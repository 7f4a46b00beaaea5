"""Which care units had which members and patients when, as far as the log tells."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet

from patients.models import AuditEvent, CareUnit, Patient, User

_ADDED, _REMOVED = "add_to_unit", "remove_from_unit"
# The log cuts a subject to 100 characters, which leaves this much of a unit's name beside a user's.
_NAME_KEPT, _USERNAME_KEPT = 38, 60


@dataclass
class Stay:
    """A patient's time in a unit. One that no row began was begun by an import, at some time after `since`."""

    unit: CareUnit
    logged: bool
    since: dt.datetime | None = None
    until: dt.datetime | None = None
    # Of those that go on, the greater began later.
    order: int | None = None

    def covers(self, at: dt.datetime) -> bool:
        return (self.since is None or self.since <= at) and (self.until is None or at <= self.until)


class History:
    def __init__(self) -> None:
        self._units = CareUnit.objects.in_bulk()
        self._renames = list(_rows("rename_unit").values_list("pk", "subject"))
        self._members = set(User.units.through.objects.values_list("user__username", "careunit"))
        self._moves: dict[tuple[str, int], list[AuditEvent]] = defaultdict(list)
        for event in _rows("join_unit", "leave_unit"):
            username, _, name = event.subject.partition(": ")
            if unit := self._unit_named(name, event):
                self._moves[username, unit.pk].append(event)

    def was_member(self, username: str, unit: CareUnit, at: dt.datetime) -> bool:
        moves = self._moves.get((username[:_USERNAME_KEPT], unit.pk), ())
        following = next((each for each in moves if each.at > at), None)
        return following.action == "leave_unit" if following else (username, unit.pk) in self._members

    def stays(self) -> Iterator[tuple[Patient, list[Stay]]]:
        """Of the patients who have, or have had, more than one stay."""
        placed = Patient.units.through.objects
        in_several = Patient.objects.annotate(count=Count("units")).filter(count__gt=1).values("pk")
        patients = Patient.objects.filter(Q(pk__in=in_several) | Q(public_id__in=_rows(_REMOVED).values("patient_id")))
        changes, present = defaultdict(list), defaultdict(list)
        for event in _rows(_ADDED, _REMOVED).filter(patient_id__in=patients.values("public_id")):
            changes[event.patient_id].append(event)
        for pk, patient_id, unit_id in placed.filter(patient__in=patients).values_list("pk", "patient", "careunit"):
            present[patient_id].append((pk, unit_id))
        for patient in patients.order_by("pk"):
            yield patient, self._stays(changes[patient.public_id], present[patient.pk])

    def _stays(self, changes: list[AuditEvent], present: list[tuple[int, int]]) -> list[Stay]:
        latest: dict[int, Stay] = {}
        stays: list[Stay] = []

        def going_on(unit: CareUnit) -> Stay:
            last = latest.get(unit.pk)
            return last if last and not last.until else begin(Stay(unit, False, last.until if last else None))

        def begin(stay: Stay) -> Stay:
            stays.append(stay)
            latest[stay.unit.pk] = stay
            return stay

        for event in changes:
            if unit := self._unit_named(event.subject, event):
                if event.action == _ADDED:
                    begin(Stay(unit, True, event.at))
                else:
                    going_on(unit).until = event.at
        for order, unit_id in present:
            if unit := self._units.get(unit_id):
                going_on(unit).order = order
        return stays

    def _unit_named(self, name: str, event: AuditEvent) -> CareUnit | None:
        """By the name that it had when the row was written."""
        for pk, subject in self._renames:
            if pk > event.pk and subject.startswith(former := f"{name[:48]} → "):
                name = subject.removeprefix(former)
        named = [unit for unit in self._units.values() if unit.name.startswith(name)]
        exact = [unit for unit in named if unit.name == name]
        return next(iter(exact or (named if len(name) >= _NAME_KEPT else ())), None)


def _rows(*actions: str) -> QuerySet[AuditEvent]:
    return AuditEvent.objects.filter(action__in=actions, allowed=True).order_by("pk")
