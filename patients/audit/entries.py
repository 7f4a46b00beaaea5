"""Rows of the audit log, made fit to show or to export."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Max, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.spreadsheets import csv_chunks
from patients import audit
from patients.audit import Actor, Basis, Channel
from patients.audit.actions import NAMES
from patients.models import AuditEvent, EmergencyAccess, Patient

COLUMNS = (
    *("at", "username", "address", "channel", "token", "action", "allowed", "basis", "subject"),
    *("patient_id", "identifier", "emergency_reason", "position", "description"),
)
_ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class Entry:
    event: AuditEvent
    # Empty where the patient has been erased.
    identifier: str
    emergency_reason: str

    @property
    def what(self) -> str:
        return str(NAMES.get(self.event.action, self.event.action))

    @property
    def why(self) -> str:
        return basis_name(self.event.basis)

    @property
    def channel(self) -> str:
        return str(dict(Channel.choices).get(self.event.channel, ""))

    def as_dict(self) -> dict[str, Any]:
        own = {"identifier": self.identifier, "emergency_reason": self.emergency_reason}
        own["description"] = self.what if self.event.allowed else _("Refused: %(action)s") % {"action": self.what}
        own["at"] = timezone.localtime(self.event.at).isoformat(timespec="milliseconds")
        return {name: own[name] if name in own else getattr(self.event, name) for name in COLUMNS}


def basis_name(basis: object) -> str:
    return str(dict(Basis.choices).get(str(basis), ""))


class Reading:
    """One look at the log. Each patient whom it names gets a row, once, before they are named."""

    def __init__(self, actor: Actor, action: str, already_logged: Iterable[UUID] = ()) -> None:
        self._actor, self._action, self._logged = actor, action, set(already_logged)

    def entries(self, events: Sequence[AuditEvent]) -> list[Entry]:
        ids = {event.patient_id for event in events if event.patient_id}
        identifiers = dict(Patient.objects.filter(public_id__in=ids).values_list("public_id", "identifier"))
        audit.record_each(self._actor, self._action, identifiers.keys() - self._logged, basis=Basis.OVERSIGHT)
        self._logged |= ids
        emergencies = list(EmergencyAccess.objects.filter(patient_public_id__in=ids).order_by("-opened_at"))
        return [
            Entry(event, identifiers.get(event.patient_id, "") if event.patient_id else "", _reason(event, emergencies))
            for event in events
        ]

    def oldest_first(self, events: QuerySet[AuditEvent]) -> Iterator[Entry]:
        """Without the rows that are written meanwhile, its own among them."""
        ordered = events.filter(pk__lte=AuditEvent.objects.aggregate(last=Max("pk"))["last"] or 0).order_by("at", "pk")
        some = list(ordered[:_ROWS_AT_ONCE])
        while some:
            yield from self.entries(some)
            last = some[-1]
            some = list(ordered.filter(Q(at__gt=last.at) | Q(pk__gt=last.pk), at__gte=last.at)[:_ROWS_AT_ONCE])

    def csv(self, events: QuerySet[AuditEvent]) -> Iterator[bytes]:
        return csv_chunks(COLUMNS, (list(entry.as_dict().values()) for entry in self.oldest_first(events)))


def _reason(event: AuditEvent, newest_first: list[EmergencyAccess]) -> str:
    if event.basis == Basis.EMERGENCY:
        for each in newest_first:
            if (each.user_id, each.patient_public_id) == (
                event.user_id,
                event.patient_id,
            ) and each.opened_at <= event.at:
                return each.reason
    return ""
