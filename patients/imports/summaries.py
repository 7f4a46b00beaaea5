"""Who may see an import, and what is said of it."""

from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from patients import access
from patients.audit import Actor
from patients.imports.models import ImportNote
from patients.imports.notes import rejections_by_reason
from patients.models import ImportRun
from patients.roles import IMPORTS_RECORDS, Role


def runs_of(actor: Actor) -> QuerySet[ImportRun]:
    """One's own, and for a curator those that the watched folder made for their care units."""
    access.require_role(actor, IMPORTS_RECORDS, "import")
    if actor.user is None:
        return ImportRun.objects.all()
    own = Q(user=actor.user)
    fed = Q(from_feed=True, unit__in=actor.user.units.all())
    return ImportRun.objects.filter(own | fed if actor.user.has_role([Role.CURATOR]) else own)


def open_run(actor: Actor, run_id: UUID, action: str = "view_import", *, lock: bool = False) -> ImportRun:
    runs = runs_of(actor).filter(public_id=run_id)
    return (runs.select_for_update() if lock else runs).first() or access.refuse(actor, action, subject=run_id)


def summary_of(run: ImportRun) -> dict[str, Any]:
    """For commands and the API."""
    amiss = run.notes.filter(kind__in=[ImportNote.Kind.REJECTED, ImportNote.Kind.UNREAD])
    plain = ("created_at", "status", "finished", "patients", "added", "unchanged", "superseded", "withdrawn")
    return {name: getattr(run, name) for name in plain} | {
        "id": run.public_id,
        "complete": run.finished and not amiss.exists(),
        "undone": run.is_undone,
        "new_patients": run.imported.filter(new=True).count(),
        "documents_added": run.documents,
        "rejected_by_reason": [{"reason": first.reason, "count": count} for first, count in rejections_by_reason(run)],
    }
