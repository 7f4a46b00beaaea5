from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db.models import Min
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from ccqa_core.errors import Refusal
from patients.audit import Actor
from patients.models import RecordVersion
from qa.review import annotation
from qa.review.annotation import Sheet
from qa.review.highlights import passage_id, quote_for
from qa.review.models import Project
from qa.review.sheets import Entry, FaultyEntries, count_sheets
from qa.review.views.record_pane import MarkableRecord, wants_pane
from qa.review.views.sheet_rows import entries_in, first_to_do, rows_of


@require_GET
def task_list(request: HttpRequest) -> HttpResponse:
    return _task_list(request)


def _task_list(request: HttpRequest, message: str = "", status: int = 200) -> HttpResponse:
    actor = Actor.of(request)
    projects = Project.objects.filter(pk__in=annotation.own_tasks(actor).values("item__project")).order_by("pk")
    context = {"projects": [_progress(actor, project) for project in projects], "message": message}
    return render(request, "review/tasks.html", context, status=status)


def _progress(actor: Actor, project: Project) -> dict[str, Any]:
    own = annotation.own_tasks(actor).filter(item__project=project)
    total, unsaved = count_sheets(own), own.filter(saved_at=None)
    return {
        "project": project,
        "total": total,
        "done": total - count_sheets(unsaved),
        "waiting": count_sheets(unsaved.filter(opens_at__lte=timezone.now())),
        "next_opens": unsaved.aggregate(first=Min("opens_at"))["first"],
        "last": annotation.amendable_tasks(actor, project).order_by("saved_at").last(),
    }


@require_GET
def next_task(request: HttpRequest, project_id: int) -> HttpResponse:
    """Without `after`, a form that was left half done comes first."""
    waiting = annotation.waiting_tasks(Actor.of(request)).filter(item__project=min(project_id, 2**62))
    after = request.GET.get("after", "")[:18]
    preferred = waiting.filter(item__gt=int(after)) if after.isdecimal() else waiting.filter(draft__isnull=False)
    found = preferred.first() or waiting.first()
    return redirect("task", found.public_id) if found else redirect("annotation")


def task(request: HttpRequest, task_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    if wants_pane(request):
        return MarkableRecord.frozen(annotation.open_sheet(actor, task_id).items[0].version).response(request)
    try:
        if request.method == "POST":
            return _save(request, task_id)
        return _form(request, annotation.open_sheet(actor, task_id), {})
    except Http404:
        if not annotation.own_tasks(actor).filter(public_id=task_id).exists():
            raise
        if request.method == "POST":
            return _task_list(request, _("Nothing was saved: that item is not open to change."))
        return _task_list(request, _("That form is not open to change."), 404)


@require_POST
def draft(request: HttpRequest, task_id: UUID) -> HttpResponse:
    """Replies for each row whose draft was kept."""
    sent = entries_in(request.POST)
    sheet = annotation.keep_draft(Actor.of(request), task_id, sent)
    rows = rows_of(sheet.items, sheet.entries, sheet.given, sent, {})
    return JsonResponse({row.item.key: row.state for row in rows if row.item.key in sent and row.entry.was == row.was})


def _save(request: HttpRequest, task_id: UUID) -> HttpResponse:
    actor, sent = Actor.of(request), entries_in(request.POST)
    try:
        _check_nothing_withdrawn(request, task_id)
        if "value" in request.POST:
            fields = (request.POST.get(name, "") for name in ("value", "passage", "was"))
            last = annotation.save_label(actor, task_id, *fields)
        else:
            last = annotation.save_sheet(actor, task_id, sent)[-1]
    except Refusal as refusal:
        faults = refusal.faults if isinstance(refusal, FaultyEntries) else {}
        return _form(request, annotation.keep_draft(actor, task_id, sent), sent, faults, str(refusal))
    response = redirect("next-task", last.item.project_id)
    response["Location"] += f"?after={last.item_id}"
    return response


def _check_nothing_withdrawn(request: HttpRequest, task_id: UUID) -> None:
    """Labels may rest on a document that was on the screen and has turned out to be another patient's."""
    own = annotation.own_tasks(Actor.of(request)).filter(public_id=task_id).first()
    if own and "withdrawn" in request.POST and request.POST["withdrawn"] != _withdrawn(own.item.version):
        raise Refusal(_("Nothing was saved: a document has been withdrawn or restored. Check your labels and save."))


def _withdrawn(version: RecordVersion) -> str:
    return " ".join(map(str, sorted(MarkableRecord.frozen(version).removed)))


def _form(
    request: HttpRequest,
    sheet: Sheet,
    sent: Mapping[str, Entry],
    faults: Mapping[str, str] | None = None,
    message: str = "",
) -> HttpResponse:
    actor, first, last = Actor.of(request), sheet.tasks[0], sheet.tasks[-1]
    project, version = first.item.project, first.item.version
    record = MarkableRecord.frozen(version)
    rows = rows_of(sheet.items, sheet.entries, sheet.given, sent, faults or {})
    quotes = [_shown_quote(version, row.entry.passage, record.removed) for row in rows]
    rows = [replace(row, entry=replace(row.entry, passage=passage_id(q))) for row, q in zip(rows, quotes, strict=True)]
    current = first_to_do(rows)
    marked = current.entry.passage if current else ""
    saved_at = min((each.saved_at for each in sheet.tasks if each.saved_at), default=None)
    earlier = annotation.amendable_tasks(actor, project).filter(saved_at__lt=saved_at or timezone.now())
    context = {
        "task": first,
        "last": last,
        "project": project,
        "tumour": last.item.about,
        "patient": version.patient,
        **record.context(marked),
        "rows": list(zip(rows, quotes, strict=True)),
        "current": current,
        "marked": marked,
        "saved_at": saved_at,
        "drafted": any(each.draft for each in sheet.tasks),
        "outdated": version != version.patient.current_version(),
        "withdrawn": _withdrawn(version),
        "previous": earlier.order_by("saved_at").last(),
        "waiting": count_sheets(annotation.waiting_tasks(actor).filter(item__project=project)),
        "message": message,
    }
    return render(request, "review/task.html", context)


def _shown_quote(version: RecordVersion, passage: str, removed: Container[int]) -> dict[str, Any] | None:
    try:
        quote = quote_for(version, passage)
    except Refusal:
        return None
    return quote if quote and quote["document"] not in removed else None
