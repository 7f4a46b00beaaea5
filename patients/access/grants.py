"""Access that comes from no care unit, as an administrator sees it: whose and how much, but not to whom."""

from typing import Any

from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from patients import access, audit
from patients.access import accounts, emergencies
from patients.audit import Actor, Basis
from patients.models import EmergencyAccess, Grant
from patients.roles import ADMINISTERS


def task_grants(actor: Actor) -> list[dict[str, Any]]:
    access.require_role(actor, ADMINISTERS, "view_grants")
    counts = Grant.objects.values_list("user__username", "task").annotate(Count("pk"))
    return [{"name": name, "task": task, "patients": count} for name, task, count in sorted(counts)]


def emergency_grants(actor: Actor) -> QuerySet[EmergencyAccess]:
    access.require_role(actor, ADMINISTERS, "view_grants")
    return EmergencyAccess.objects.filter(ends_at__gt=timezone.now()).select_related("user").order_by("-pk")


def revoke_task(actor: Actor, username: str, task: str) -> int:
    """Gives the number of patients that it closed."""
    # One's own would lift one's own blinding.
    user = accounts.to_change(actor, username, "revoke_task")
    with transaction.atomic():
        grants = user.grants.filter(task=task)
        patients = list(grants.values_list("patient__public_id", flat=True))
        grants.delete()
        audit.record_each(
            actor, "revoke_task", patients, subject=f"{username[:60]}: {task}", basis=Basis.ADMINISTRATION
        )
    return len(patients)


def revoke_emergency(actor: Actor, emergency_id: int) -> bool:
    """Whether it was still in force."""
    access.require_role(actor, ADMINISTERS, "end_emergency")
    emergency = EmergencyAccess.objects.filter(pk=emergency_id).first()
    return emergency is not None and emergencies.end(actor, emergency, Basis.ADMINISTRATION)
