"""What tables, clinic lists and screens share: their lists, their progress, and the changes to them."""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from ccqa_core.errors import Refusal
from ccqa_core.tasks import Progress
from patients import access
from patients.audit import Actor
from patients.roles import ASKS_QUESTIONS, READS_RECORDS
from qa.answers.queue import jobs
from qa.catalog import data
from qa.registry import batches, scheduler
from qa.registry.models import Batch, Row

PAGE_SIZE = 25
HOMES = {"table": "registry", "clinic": "clinics", "screen": "screening"}
CHANGES: dict[str, Callable[[Actor, Batch], None]] = {
    "cancel": batches.cancel,
    "resume": batches.resume,
    "delete": batches.delete,
}


@require_GET
def index(request: HttpRequest, kind: str) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, READS_RECORDS, f"list_{kind}s")
    found = batches.visible_batches(actor, kind).order_by("-day", "-pk")
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "listed": [(batch, batches.progress_of(batches.visible_rows(actor, batch))) for batch in page],
        "may_ask": actor.person.has_role(ASKS_QUESTIONS),
    }
    return render(request, f"registry/{kind}s.html", context)


@require_POST
def change(request: HttpRequest, kind: str, batch_id: UUID, action: str) -> HttpResponse:
    actor = Actor.of(request)
    batch = batches.open_batch(actor, kind, batch_id, f"{action}_{kind}")
    try:
        CHANGES[action](actor, batch)
    except Refusal as refusal:
        return refused(request, batch, refusal)
    return redirect(HOMES[kind] if action == "delete" else batch)


@require_POST
def remove(request: HttpRequest, kind: str, batch_id: UUID, patient_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    batch = batches.open_batch(actor, kind, batch_id, f"remove_from_{kind}")
    try:
        batches.remove_patient(actor, batch, patient_id)
    except Refusal as refusal:
        return refused(request, batch, refusal)
    return redirect(batch if batches.visible_batches(actor, kind).filter(pk=batch.pk).exists() else HOMES[kind])


def refused(request: HttpRequest, batch: Batch, refusal: Refusal) -> HttpResponse:
    return render(request, "registry/refused.html", {"batch": batch, "message": str(refusal)}, status=422)


def progress_context(actor: Actor, batch: Batch) -> dict[str, Any]:
    # With every worker dead, nothing else would notice.
    jobs.sweep()
    scheduler.settle(batch)
    progress = batches.progress_of(batches.visible_rows(actor, batch))
    return {
        "batch": batch,
        "progress": progress,
        "no_worker": progress.pending and not jobs.live_workers().exists(),
        # A longer table takes longer to count.
        "poll_seconds": 2 + progress.total // 1000,
    }


def heading_context(actor: Actor, batch: Batch) -> dict[str, Any]:
    return {
        "left_out": batches.left_out(actor, batch),
        "may_change": batches.may_change(actor, batch),
        "may_delete": batches.may_delete(actor, batch) and not batches.has_decisions(batch),
        "unfinished": batches.unfinished(batches.visible_rows(actor, batch)).count(),
    }


def stamp_of(progress: Progress, shown: Sequence[Row]) -> str:
    """A poll sends this back, and gets patients again only if it has changed. So waiting does not fill the log."""
    return data.fingerprint([progress.state, [(row.pk, row.is_pending) for row in shown]])
