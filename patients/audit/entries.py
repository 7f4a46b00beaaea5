"""Rows of the audit log, made fit to show or to export."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Max, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ccqa_core.spreadsheets import csv_chunks
from patients import audit
from patients.audit import Actor, Basis, Channel
from patients.models import AuditEvent, EmergencyAccess, Patient

COLUMNS = (
    *("at", "username", "address", "channel", "token", "action", "allowed", "basis", "subject"),
    *("patient_id", "identifier", "emergency_reason", "position"),
)
_ROWS_AT_ONCE = 500
# The commonest. The rest are shown as they are stored.
_ACTIONS = {
    "view_record": _("Read the record"),
    "view_document": _("Read a document"),
    "view_summary": _("Read the summary"),
    "view_tumours": _("Read the list of tumours"),
    "find_tumours": _("Had the tumours looked for"),
    "confirm_tumour": _("Confirmed a tumour"),
    "correct_tumour": _("Corrected a tumour"),
    "reject_tumour": _("Rejected a tumour"),
    "merge_tumour": _("Merged two tumours"),
    "add_tumour": _("Added a tumour"),
    "view_answer": _("Read an answer"),
    "view_quote": _("Read a quoted passage"),
    "ask": _("Asked a question"),
    "wait": _("Waited for an answer"),
    "watch_record": _("Had the chart open"),
    "verify": _("Confirmed or corrected an answer"),
    "flag": _("Flagged an answer"),
    "list": _("Saw in a list"),
    "search": _("Found by a search"),
    "search_record": _("Searched the record"),
    "import": _("Imported records"),
    "preview_import": _("Matched in an import's preview"),
    "view_import": _("Saw in an import's result"),
    "decide_near_match": _("Decided on a near match"),
    "cancel_import": _("Cancelled an import"),
    "undo_import": _("Undid an import"),
    "annotate": _("Opened to annotate"),
    "save_label": _("Saved a label"),
    "export_table": _("Exported a table"),
    "open_emergency": _("Opened emergency access"),
    "end_emergency": _("Ended emergency access"),
    "view_audit_log": _("Read the access log"),
    "export_audit_log": _("Exported the access log"),
    "search_records": _("Found by a search"),
    "find_patient": _("Looked up the identifier"),
    "find_patient_log": _("Looked up the identifier"),
    "view_emergencies": _("Saw in a list"),
    "view_emergency": _("Looked into emergency access"),
    "emergency_justified": _("Found it justified"),
    "emergency_not_justified": _("Found it not justified"),
    "export_patient": _("Exported the patient's data"),
    "erase_patient": _("Erased the patient's data"),
    "add_user": _("Added a user"),
    "disable_user": _("Disabled a user"),
    "enable_user": _("Enabled a user"),
    "reset_password": _("Replaced a password"),
    "reset_second_factor": _("Removed a second factor"),
    "give_role": _("Gave a role"),
    "take_role": _("Took a role away"),
    "join_unit": _("Added a member"),
    "leave_unit": _("Removed a member"),
    "add_to_unit": _("Added to a care unit"),
    "remove_from_unit": _("Removed from a care unit"),
    "date_document": _("Gave a document a date"),
    "reread": _("Read the originals again"),
    "settle_widening": _("Decided on access that an import gave"),
    "view_widenings": _("Saw in a list"),
    "compare_patients": _("Compared with another patient"),
    "view_merge": _("Looked into a merge"),
    "merge_patients": _("Merged another patient into this one"),
    "merged_away": _("Merged this patient into another"),
    "unmerge_patients": _("Undid a merge"),
    "unmerged": _("Undid a merge"),
    "sign_in": _("Signed in"),
    "sign_out": _("Signed out"),
}


@dataclass(frozen=True)
class Entry:
    event: AuditEvent
    # Empty where the patient has been erased.
    identifier: str
    emergency_reason: str

    @property
    def what(self) -> object:
        """None for a refusal, as these say that it was done."""
        return _ACTIONS.get(self.event.action) if self.event.allowed else None

    @property
    def why(self) -> str:
        return basis_name(self.event.basis)

    @property
    def channel(self) -> str:
        return str(dict(Channel.choices).get(self.event.channel, ""))

    def as_dict(self) -> dict[str, Any]:
        own = {"identifier": self.identifier, "emergency_reason": self.emergency_reason}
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
