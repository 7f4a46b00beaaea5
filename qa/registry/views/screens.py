"""A screen's patients, the nearest to qualifying first."""

from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import retarget

from patients.audit import Actor
from qa.registry import batches, row_index
from qa.registry.models import Batch, Criterion
from qa.registry.screening import log, standings
from qa.registry.screening.candidates import shown_candidates
from qa.registry.screening.standings import TABS
from qa.registry.views.batches import PAGE_SIZE, heading_context, progress_context, stamp_of


@require_GET
def screen(request: HttpRequest, batch_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    batch = batches.open_batch(actor, Batch.Kind.SCREEN, batch_id, "view_screen")
    context, behind = progress_context(actor, batch), row_index.refresh(batch)
    visible, group = batches.visible_rows(actor, batch), group_of(request)
    page = Paginator(standings.ranked(visible).filter(TABS[group][1]), PAGE_SIZE).get_page(request.GET.get("page"))
    rows, counts = list(page), standings.counts_of(visible)
    stamp = stamp_of(context["progress"], rows)
    tabs = [(name, title, counts[name]) for name, (title, _) in TABS.items() if counts[name] or name in ("all", group)]
    context |= {"stamp": stamp, "group": group, "tabs": tabs}
    if request.headers.get("X-Shown") == stamp:
        return render(request, "registry/_table_progress.html", context | {"out_of_band": True})
    context |= heading_context(actor, batch) | {
        "page": page,
        "candidates": shown_candidates(actor, batch, rows, "view_screen"),
        "criteria": Criterion.in_force(batch),
        "behind": behind,
        "news": standings.news_for(actor).filter(row__batch=batch).count(),
    }
    if "X-Shown" in request.headers:
        return retarget(render(request, "registry/_screen.html", context), "#live")
    return render(request, "registry/screen.html", context)


@require_POST
def mark_seen(request: HttpRequest, batch_id: UUID) -> HttpResponse:
    """Only those that were on the page: one who came since has not been seen."""
    actor = Actor.of(request)
    batch = batches.open_batch(actor, Batch.Kind.SCREEN, batch_id, "view_screen")
    shown = [int(each[:18]) for each in request.POST.getlist("row") if each.isdecimal()]
    standings.mark_seen(actor, batch, shown)
    return redirect(batch)


@require_GET
def export(request: HttpRequest, batch_id: UUID) -> StreamingHttpResponse:
    actor = Actor.of(request)
    batch = batches.open_batch(actor, Batch.Kind.SCREEN, batch_id, "export_screen")
    response = StreamingHttpResponse(log.as_csv(actor, batch), content_type="text/csv; charset=utf-8")
    file_name = f"ccqa-screen-{batch.pk}-{timezone.localdate()}.csv"
    response["Content-Disposition"] = str(content_disposition_header(True, file_name))
    return response


def group_of(request: HttpRequest) -> str:
    return show if (show := request.GET.get("show", "")) in TABS else "all"
