from uuid import UUID

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET
from django_htmx.http import retarget

from patients.audit import Actor
from qa.registry import batches, exports
from qa.registry.lines import shown_lines
from qa.registry.models import Batch
from qa.registry.row_filters import GROUPS, sift
from qa.registry.views.batches import PAGE_SIZE, heading_context, progress_context, stamp_of


@require_GET
def table(request: HttpRequest, batch_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    batch = batches.open_batch(actor, Batch.Kind.TABLE, batch_id, "view_table")
    context = progress_context(actor, batch)
    visible = batches.visible_rows(actor, batch)
    group = show if (show := request.GET.get("show", "")) in GROUPS else "all"
    groups = sift(batch, visible)
    page = Paginator(groups[group], PAGE_SIZE).get_page(request.GET.get("page"))
    rows = list(visible.filter(pk__in=page.object_list))
    stamp = stamp_of(context["progress"], rows)
    context |= {
        "stamp": stamp,
        "group": group,
        "tabs": [(name, title, len(groups[name])) for name, title in GROUPS.items()],
    }
    if request.headers.get("X-Shown") == stamp:
        return render(request, "registry/_table_progress.html", context | {"out_of_band": True})
    context |= heading_context(actor, batch) | {"page": page, "lines": shown_lines(actor, batch, rows, "view_table")}
    if "X-Shown" in request.headers:
        return retarget(render(request, "registry/_table.html", context), "#live")
    return render(request, "registry/table.html", context)


@require_GET
def export(request: HttpRequest, batch_id: UUID) -> StreamingHttpResponse:
    actor = Actor.of(request)
    batch = batches.open_batch(actor, Batch.Kind.TABLE, batch_id, "export_table")
    if (name := request.GET.get("format", "")) not in exports.FORMATS:
        raise Http404
    chosen = exports.FORMATS[name]
    response = StreamingHttpResponse(
        exports.export(actor, batch, name, "signed" in request.GET), content_type=chosen.media_type
    )
    # Not the table's name, which may name a patient.
    file_name = f"ccqa-table-{batch.pk}-{timezone.localdate()}{chosen.suffix}"
    response["Content-Disposition"] = str(content_disposition_header(True, file_name))
    return response
