from uuid import UUID

from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET
from django_htmx.http import retarget

from patients import audit
from patients.audit import Actor
from qa.chart.board.sheets import sheets_of
from qa.chart.overview.lists import glances_for
from qa.registry import batches
from qa.registry.models import Batch, record_is_newer
from qa.registry.views.batches import heading_context, progress_context, stamp_of


@require_GET
def clinic(request: HttpRequest, batch_id: UUID) -> HttpResponse:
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
    glances = glances_for(actor, [row.patient for row in rows])
    context |= heading_context(actor, batch) | {
        "rows": [(row, glances.get(row.patient)) for row in rows],
        "has_lines": any(each.line for each in glances.values()),
    }
    if "X-Shown" in request.headers:
        return retarget(render(request, "registry/_clinic.html", context), "#live")
    return render(request, "registry/clinic.html", context)


@require_GET
def sheets(request: HttpRequest, batch_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    batch = batches.open_batch(actor, Batch.Kind.CLINIC, batch_id, "view_board_sheet")
    listed = [row.patient for row in batches.visible_rows(actor, batch)]
    patients = [each for each in listed if not each.merged_into_id]
    audit.record_each(actor, "view_board_sheet", (each.public_id for each in patients), subject=batch.subject)
    made = sheets_of(actor, patients)
    context = {
        "batch": batch,
        "sheets": made,
        "left_out": batches.left_out(actor, batch),
        "merged": len(listed) - len(patients),
        "unready": sum(each.working.job is None or each.working.outdated for each in made),
    }
    return render(request, "registry/sheets.html", context)
