"""The page on which a question is typed into a table, tried on a few patients, adjusted and run."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from ccqa_core.errors import Refusal
from patients.audit import Actor
from qa.answers.queue import jobs
from qa.catalog import data
from qa.catalog.data import CatalogError
from qa.registry import batches
from qa.registry.columns import editing, trials
from qa.registry.columns.forms import ColumnForm, SetForm
from qa.registry.models import Batch, Column
from qa.registry.views.columns import column_page

# Of a small integer column.
_LARGEST_NUMBER = 32_767


@require_http_methods(["GET", "POST"])
def edit(request: HttpRequest, batch_id: UUID, column_number: int = 0) -> HttpResponse:
    actor, table = _opened(request, batch_id, "try_column")
    saved = _numbered(table, column_number) if column_number else None
    draft = saved if saved and saved.draft else None
    if "X-Shown" in request.headers:
        context = _trial(actor, draft, request.headers["X-Shown"])
        return render(request, "registry/_trial.html", context) if context else HttpResponse(status=204)
    form = ColumnForm(request.POST or None, initial=ColumnForm.initial_of(saved) if saved else None)
    message = ""
    if form.is_valid():
        try:
            if "run" in request.POST:
                editing.run(actor, table, form.column(), column_number)
                return redirect(table)
            tried = editing.try_out(actor, table, form.column(), column_number, "others" in request.POST)
            return redirect("edit-column", batch_id, tried.number)
        except Refusal as refusal:
            message = str(refusal)
    context = {
        "batch": table,
        "form": form,
        "message": message,
        "is_new": not table.columns.filter(number=column_number, draft=False).exists(),
        "patient_count": table.rows.count(),
    }
    return render(request, "registry/own_question.html", context | _trial(actor, draft), status=422 if message else 200)


@require_POST
def remove(request: HttpRequest, batch_id: UUID, column_number: int) -> HttpResponse:
    actor, table = _opened(request, batch_id, "remove_column")
    editing.remove(actor, table, min(column_number, _LARGEST_NUMBER), draft_only="draft" in request.POST)
    return redirect(table)


@require_POST
def save_to_set(request: HttpRequest, batch_id: UUID, column_number: int) -> HttpResponse:
    actor, table = _opened(request, batch_id, "change_question_set")
    column, form = _numbered(table, column_number, draft=False), SetForm(actor, request.POST)
    context: dict[str, Any] = {"set_form": form}
    if form.is_valid():
        try:
            version, key = editing.save_to_set(actor, column, **form.cleaned_data)
            context = {"saved_in": version.question_set, "saved_as": key}
        except (Refusal, CatalogError) as refusal:
            context["message"] = str(refusal)
    return column_page(request, table, column.key, context)


def _opened(request: HttpRequest, batch_id: UUID, action: str) -> tuple[Actor, Batch]:
    actor = Actor.of(request)
    table = batches.open_batch(actor, Batch.Kind.TABLE, batch_id, action)
    batches.refuse_unless_may_change(actor, table, action)
    return actor, table


def _numbered(table: Batch, number: int, **only: bool) -> Column:
    """Its draft, if it has one."""
    if column := table.columns.filter(number=min(number, _LARGEST_NUMBER), **only).order_by("draft").last():
        return column
    raise Http404


def _trial(actor: Actor, draft: Column | None, shown: str = "") -> dict[str, Any]:
    """Empty if it is as it was `shown`, so that waiting does not fill the log."""
    if draft is None:
        return {}
    jobs.sweep()
    cells = trials.cells_of(actor, draft)
    waiting = any(cell.state == "waiting" for cell in cells)
    no_worker = waiting and not jobs.live_workers().exists()
    if (stamp := data.fingerprint([no_worker, [(cell.row.pk, cell.state) for cell in cells]])) == shown:
        return {}
    trials.note_seen(actor, draft, cells)
    trial = {"cells": cells, "waiting": waiting, "no_worker": no_worker, "stamp": stamp}
    return {"batch": draft.batch, "draft": draft} | trial
