import re
from uuid import UUID

from django.conf import settings
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from ccqa_core.errors import Refusal
from ccqa_core.stored_messages import localised
from patients import access
from patients.audit import Actor
from patients.importers.limits import MAX_FILE_BYTES, MEGABYTE
from patients.importers.preview import preview_of
from patients.importers.tables.layout import REPEATABLE
from patients.imports import near_matches, queue, runs, undo
from patients.imports.models import ImportNote, NearMatch
from patients.imports.pages import presenters
from patients.imports.pages.forms import USES, ReadingForm, UndoForm, UploadForm
from patients.imports.summaries import open_run, runs_of
from patients.models import DEFAULT_SOURCE
from patients.roles import IMPORTS_RECORDS

RUNS_A_PAGE = 15


def upload(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    own = runs_of(actor)
    form = UploadForm(actor, *((request.POST, request.FILES) if request.method == "POST" else ()))
    if form.is_valid():
        chosen = form.cleaned_data
        try:
            run = runs.queue_files(actor, form.input_files(), chosen["source"], chosen["unit"], form.choices())
        except runs.ImportStopped as stopped:
            # Without the request, whose context would ask the database.
            context = {"title": _("The import stopped"), "message": localised(stopped)}
            return HttpResponse(render_to_string("site/outage.html", context), status=503)
        return redirect("import-result", run.public_id)
    queue.sweep()
    listed = own.order_by("-pk").annotate(
        undecided=Exists(NearMatch.objects.filter(run=OuterRef("pk"))),
        amiss=Exists(ImportNote.objects.filter(run=OuterRef("pk"))),
    )
    page = presenters.page_of(listed, request.GET.get("page"), RUNS_A_PAGE)
    limits = {"limit": MAX_FILE_BYTES // MEGABYTE, "most_files": settings.DATA_UPLOAD_MAX_NUMBER_FILES}
    return render(request, "imports/upload.html", {"form": form, "page": page, **limits})


@require_POST
def preview(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, IMPORTS_RECORDS, "import")
    form = ReadingForm(request.POST, request.FILES)
    context = {"form": form, "uses": [(use, label, use not in REPEATABLE) for use, label in USES.items()]}
    if form.is_valid():
        shown = preview_of(form.input_files(), form.options(), request.POST.getlist("cut"))
        people = presenters.foreseen(actor, shown.people.values(), form.cleaned_data["source"] or DEFAULT_SOURCE)
        context |= {"preview": shown, "people": people}
    return render(request, "imports/_preview.html", context)


def result(request: HttpRequest, run_id: UUID, refusal: Refusal | None = None) -> HttpResponse:
    actor = Actor.of(request)
    queue.sweep()
    run = open_run(actor, run_id)
    context = {"run": run, "counts": presenters.counts(run), "form": UndoForm(), "message": refusal}
    report = {} if run.is_pending else presenters.report(actor, run, request.GET.get("page"))
    return render(request, "imports/result.html", context | report)


def progress(request: HttpRequest, run_id: UUID) -> HttpResponse:
    queue.sweep()
    run = open_run(Actor.of(request), run_id)
    if not run.is_pending:
        return HttpResponseClientRefresh()
    return render(request, "imports/_progress.html", {"run": run, "counts": presenters.counts(run)})


@require_POST
def cancel(request: HttpRequest, run_id: UUID) -> HttpResponse:
    runs.cancel(Actor.of(request), run_id)
    return redirect("import-result", run_id)


@require_POST
def decide(request: HttpRequest, run_id: UUID) -> HttpResponse:
    decisions = {
        int(named[1]): choice
        for name, choice in request.POST.items()
        if (named := re.fullmatch(r"match-([0-9]{1,17})", name)) and choice in NearMatch.Decision.values
    }
    try:
        near_matches.decide(Actor.of(request), run_id, decisions)
    except Refusal as refusal:
        return result(request, run_id, refusal)
    return redirect("import-result", run_id)


@require_POST
def undo_import(request: HttpRequest, run_id: UUID) -> HttpResponse:
    try:
        undo.ask(Actor.of(request), run_id, request.POST.get("reason", ""))
    except Refusal as refusal:
        return result(request, run_id, refusal)
    return redirect("import-result", run_id)
