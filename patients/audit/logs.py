"""What a privacy officer reads of the audit log. Reading it is logged, for each patient that it shows."""

import datetime as dt
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count, Max, Min, Q, QuerySet
from django.utils import timezone

from patients import access, audit
from patients.audit import Actor, Basis
from patients.importers.rows import FHIR_ID
from patients.models import Alias, AuditEvent, EmergencyAccess, Patient
from patients.privacy.erased import erased_ids
from patients.roles import OVERSEES

VIEW, EXPORT = "view_audit_log", "export_audit_log"
# In the log of the patient who is kept. The subject is the other's opaque id.
MERGE, UNMERGE = "merge_patients", "unmerge_patients"
# Whatever changes who can reach a record.
ACCESS_CHANGES = (
    *("add_user", "enable_user", "disable_user", "reset_password", "reset_second_factor", "unlock_user"),
    *("give_role", "take_role", "change_roles", "join_unit", "leave_unit", "change_units"),
    *("add_unit", "rename_unit", "add_to_unit", "remove_from_unit", "revoke_task"),
    *(MERGE, UNMERGE, "settle_widening"),
    *("bind_identity", "unbind_identity", "sync_user"),
    *("add_service_account", "create_token", "approve_token", "revoke_token"),
    *("backup", "restore", "reset_audit_head", "readmit_patient", "confirm_emergency", "end_recovery_codes"),
    *("new_backup_key", "show_backup_key", "confirm_backup_key"),
)


@dataclass(frozen=True)
class Period:
    """Whole days in the site's time zone, both ends included."""

    since: dt.date | None = None
    until: dt.date | None = None

    def of(self, events: QuerySet[AuditEvent]) -> QuerySet[AuditEvent]:
        zone = timezone.get_current_timezone()
        # At the ends of the calendar, a change of zone would overflow.
        if self.since and self.since.year > dt.MINYEAR:
            events = events.filter(at__gte=dt.datetime.combine(self.since, dt.time.min, zone))
        if self.until and self.until.year < dt.MAXYEAR:
            events = events.filter(at__lte=dt.datetime.combine(max(self.until, dt.date(2, 1, 1)), dt.time.max, zone))
        return events

    def __str__(self) -> str:
        return f"{self.since or ''}..{self.until or ''}" if self.since or self.until else ""


def find_patients(actor: Actor, identifier: str, source: str | None = None) -> dict[UUID, Patient | None]:
    """Everyone who has had the identifier, in any unit. Of an erased patient there is only the opaque id."""
    access.require_role(actor, OVERSEES, "find_patient_log")
    identifier = identifier.strip()
    aliases = Alias.objects.filter(value=identifier).exclude(issuer=FHIR_ID)
    living = Patient.objects.filter(Q(identifier=identifier) | Q(pk__in=aliases.values("patient"))).order_by("pk")
    kept = (each.merged_into or each for each in (living.filter(source=source) if source else living))
    found: dict[UUID, Patient | None] = {each.public_id: each for each in kept}
    found |= dict.fromkeys(erased_ids(identifier, source))
    audit.record(actor, "find_patient_log")
    audit.record_each(actor, "find_patient_log", found, basis=Basis.OVERSIGHT)
    return found


def of_patient(actor: Actor, patient_id: UUID, period: Period, action: str) -> QuerySet[AuditEvent]:
    """With the rows of those who were merged into the patient."""
    access.require_role(actor, OVERSEES, action, patient_id)
    events = AuditEvent.objects.filter(patient_id__in=_with_merged(patient_id))
    if not events.exists() and not Patient.objects.filter(public_id=patient_id).exists():
        access.refuse(actor, action)
    audit.record(actor, action, patient_id, subject=period, basis=Basis.OVERSIGHT)
    return period.of(events)


def of_user(actor: Actor, username: str, period: Period, action: str) -> QuerySet[AuditEvent]:
    return _read(actor, Q(username=username), period, action, f"{username[:70]} {period}")


def refusals(actor: Actor, period: Period, action: str) -> QuerySet[AuditEvent]:
    return _read(actor, Q(allowed=False), period, action, f"refusals {period}")


def access_changes(actor: Actor, period: Period, action: str) -> QuerySet[AuditEvent]:
    return _read(actor, Q(action__in=ACCESS_CHANGES), period, action, f"changes {period}")


def during(emergency: EmergencyAccess) -> QuerySet[AuditEvent]:
    """What its holder did with the patient while it was in force."""
    own = AuditEvent.objects.filter(patient_id=emergency.patient_public_id, user_id=emergency.user_id)
    # A request that was let in at the last moment writes its row just after the end.
    return own.filter(at__range=(emergency.opened_at, emergency.ends_at + dt.timedelta(seconds=5))).order_by("at", "pk")


def readers(events: QuerySet[AuditEvent]) -> list[dict[str, object]]:
    """Who is in a patient's log, and on what basis."""
    grouped = events.values("username", "basis", "allowed").annotate(count=Count("pk"), first=Min("at"), last=Max("at"))
    return [dict(row) for row in grouped.order_by("-last")]


def _with_merged(patient_id: UUID) -> list[UUID]:
    """Read from the log itself, which outlives an erasure."""
    merges = AuditEvent.objects.filter(patient_id=patient_id, action__in=(MERGE, UNMERGE), allowed=True)
    latest = dict(merges.order_by("pk").values_list("subject", "action"))
    return [
        patient_id,
        *(each for other, action in latest.items() if action == MERGE for each in _with_merged(UUID(other))),
    ]


def _read(actor: Actor, which: Q, period: Period, action: str, subject: str) -> QuerySet[AuditEvent]:
    """The patients in these rows are logged when `entries` names them."""
    access.require_role(actor, OVERSEES, action)
    audit.record(actor, action, subject=subject.strip())
    return period.of(AuditEvent.objects.filter(which))
