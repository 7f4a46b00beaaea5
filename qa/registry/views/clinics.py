from uuid import UUID

from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET
from django_htmx.http import retarget

from patients import audit
from patients.audit import Actor
from qa.registry import batches
from qa.registry.models import Batch, record_is_newer
from qa.registry.views.batches import heading_context, progress_context, stamp_of


@require_GET
def clinic(request: HttpRequest, batch_id: UUID) -> HttpResponse:
    """It shows no answer: those are read in the summary, with their evidence."""
    actor = Actor.of(request)
    batch = batches.open_batch(actor, Batch.Kind.CLINIC, batch_id, "view_clinic")
    context = progress_context(actor, batch)
    rows = list(
        batches.visible_rows(actor, batch).annotate(
            outdated=record_is_newer(),
            unread=Max("jobs__answer__unread"),
            job_failure=Max("jobs__failure"),
        )
    )
    context["stamp"] = stamp_of(context["progress"], rows)
    if request.headers.get("X-Shown") == context["stamp"]:
        return render(request, "registry/_progress.html", context)
    audit.record_each(actor, "view_clinic", (row.patient.public_id for row in rows), subject=batch.subject)
    context |= heading_context(actor, batch) | {"rows": rows}
    if "X-Shown" in request.headers:
        return retarget(render(request, "registry/_clinic.html", context), "#live")
    return render(request, "registry/clinic.html", context)
