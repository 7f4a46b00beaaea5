from collections.abc import Sequence
from uuid import UUID

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import content_disposition_header, urlencode
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET
from django_htmx.http import retarget

from ccqa_core.errors import Refusal
from patients.audit import Actor
from qa.catalog.questions import Question
from qa.registry import batches, exports, row_index
from qa.registry.columns.arranging import Arrangement
from qa.registry.lines import shown_lines
from qa.registry.models import Batch
from qa.registry.row_filters import GROUPS, is_settled_in_table, sift
from qa.registry.views.batches import PAGE_SIZE, heading_context, progress_context, refused, stamp_of

# In the session: what text filters look for, by the names that stand for it in addresses.
FILTER_WORDS = "filter_words"


@require_GET
def table(request: HttpRequest, batch_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    batch = batches.open_batch(actor, Batch.Kind.TABLE, batch_id, "view_table")
    context = progress_context(actor, batch)
    visible, questions = batches.visible_rows(actor, batch), batch.questions
    group = _group_of(request)
    arrangement, in_table = arrangement_of(request, questions), is_settled_in_table(batch)
    behind = row_index.refresh(batch) if arrangement or in_table else 0
    groups = sift(batch, visible)
    page = Paginator(arrangement.arrange(visible, groups[group]), PAGE_SIZE).get_page(request.GET.get("page"))
    loaded = visible.in_bulk(page.object_list)
    rows = [loaded[pk] for pk in page.object_list if pk in loaded]
    stamp, titles = stamp_of(context["progress"], rows), GROUPS | ({"review": _("Unsure")} if in_table else {})
    context |= {
        "stamp": stamp,
        "group": group,
        "tabs": [(name, title, len(groups[name])) for name, title in titles.items()],
    }
    if request.headers.get("X-Shown") == stamp:
        return render(request, "registry/_table_progress.html", context | {"out_of_band": True})
    now = timezone.now()
    lines = shown_lines(actor, batch, rows, "view_table")
    if arrangement or in_table:
        row_index.store(lines, now)
    context |= heading_context(actor, batch) | {
        "page": page,
        "lines": lines,
        "questions": questions,
        "drafts": batch.columns.filter(draft=True).order_by("number"),
        "arrangement": arrangement,
        "arranged": urlencode(arrangement.query, doseq=True),
        "filters": [(each, [o.code for o in arrangement.filters if o is not each]) for each in arrangement.filters],
        "behind": behind,
    }
    if "X-Shown" in request.headers:
        return retarget(render(request, "registry/_table.html", context), "#live")
    return render(request, "registry/table.html", context)


def arrangement_of(request: HttpRequest, questions: Sequence[Question]) -> Arrangement:
    words = request.session.get(FILTER_WORDS, {})
    return Arrangement.of(request.GET.get("sort", ""), request.GET.getlist("only"), questions, words)


@require_GET
def export(request: HttpRequest, batch_id: UUID) -> HttpResponse | StreamingHttpResponse:
    actor = Actor.of(request)
    batch = batches.open_batch(actor, Batch.Kind.TABLE, batch_id, "export_table")
    if (name := request.GET.get("format", "")) not in exports.FORMATS:
        raise Http404
    try:
        chosen, only = exports.FORMATS[name], _filtered(request, batch) if "filtered" in request.GET else None
    except Refusal as refusal:
        return refused(request, batch, refusal)
    response = StreamingHttpResponse(
        exports.export(actor, batch, name, "signed" in request.GET, only), content_type=chosen.media_type
    )
    # Not the table's name, which may name a patient.
    file_name = f"ccqa-table-{batch.pk}-{timezone.localdate()}{chosen.suffix}"
    response["Content-Disposition"] = str(content_disposition_header(True, file_name))
    return response


def _filtered(request: HttpRequest, table: Batch) -> set[int]:
    """A file cannot say, as the page does, that a filter was left out or that some rows are behind."""
    arrangement, visible = arrangement_of(request, table.questions), batches.visible_rows(Actor.of(request), table)
    if arrangement.fault:
        raise Refusal(arrangement.fault)
    if row_index.refresh(table) or batches.progress_of(visible).pending:
        raise Refusal(_("The filters have yet to reach every patient. Export again once the table has finished."))
    return set(arrangement.arrange(visible, sift(table, visible)[_group_of(request)]))


def _group_of(request: HttpRequest) -> str:
    return show if (show := request.GET.get("show", "")) in GROUPS else "all"
