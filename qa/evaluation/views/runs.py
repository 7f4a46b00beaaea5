from uuid import UUID

from django.conf import settings
from django.core.paginator import Paginator
from django.db.models import F, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import pgettext_lazy
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRefresh

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.importers.rows import UnreadableFile
from patients.imports.uploads import uploaded
from patients.roles import EVALUATES
from qa.answers.models import Calibrator, LanguageModel
from qa.answers.queue import jobs
from qa.catalog.data import CatalogError
from qa.chart.presenters import Card
from qa.chart.record_pane import record_context
from qa.evaluation import adjudication, calibration, computations, exports, follow_ups, runs
from qa.evaluation.forms import CalibrateForm, LabelsForm, RunForm
from qa.evaluation.grading import grade
from qa.evaluation.models import FollowUp, Judgement, Run
from qa.evaluation.run_comparison import check_choice
from qa.evaluation.stored_reports import RunComparison, RunReport, report_in
from qa.review.gold import LabelTarget
from qa.review.labels import import_labels
from qa.review.models import GoldLabel

PAGE_SIZE = 50
MOST_UPHELD_SHOWN = 100
# By a filter's name, the column that must equal its value, or what must hold where it is given.
_EQUALS = {"key": "key", "gold": "truth", "answer": "value"}
_HOLDS = {"wrong": Q(right=False), "accepted": Q(accepted=True), "cleared": Q(cleared=True), "failed": Q(failed=True)}
_FILTERS = {
    "key": pgettext_lazy("filter", "key"),
    "gold": pgettext_lazy("filter", "gold"),
    "answer": pgettext_lazy("filter", "answer"),
    "wrong": pgettext_lazy("filter", "wrong"),
    "accepted": pgettext_lazy("filter", "accepted"),
    "cleared": pgettext_lazy("filter", "false all-clear"),
    "failed": pgettext_lazy("filter", "failed"),
}


def _curator(request: HttpRequest) -> Actor:
    actor = Actor.of(request)
    access.require_role(actor, EVALUATES, "view_evaluation")
    return actor


@require_GET
def run_list(request: HttpRequest, message: str = "") -> HttpResponse:
    actor = _curator(request)
    page = Paginator(runs.visible_runs(actor).order_by("-pk"), PAGE_SIZE).get_page(request.GET.get("page"))
    names = dict(LanguageModel.objects.values_list("sha256", "name"))
    calibrators = Calibrator.objects.defer(*Calibrator.BULKY).order_by("-pk")
    labels = GoldLabel.objects.filter(current=True, version__patient__in=access.visible_patients(actor))
    context = {
        "page": page,
        "runs": [(run, runs.progress_of(run)) for run in page],
        "calibrators": [(each, names.get(each.model_sha256)) for each in calibrators],
        "labels": labels.count(),
        "message": message,
    }
    return render(request, "evaluation/runs.html", context)


def new_run(request: HttpRequest) -> HttpResponse:
    actor = _curator(request)
    form = RunForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        try:
            return redirect("run", runs.start_run(actor, form.plan(actor)).pk)
        except (Refusal, UnreadableFile, CatalogError) as refusal:
            form.add_error(None, str(refusal))
    return render(request, "evaluation/new_run.html", {"form": form})


def upload_labels(request: HttpRequest) -> HttpResponse:
    actor = _curator(request)
    form, result = LabelsForm(request.POST or None, request.FILES or None), None
    if form.is_valid():
        data = form.cleaned_data
        try:
            result = import_labels(actor, uploaded(data["file"]), data["question_set"], data["source"])
        except (Refusal, UnreadableFile) as refusal:
            form.add_error("file", str(refusal))
    return render(request, "evaluation/labels.html", {"form": form, "result": result})


@require_GET
def run_report(request: HttpRequest, run_id: int) -> HttpResponse:
    return _report_page(request, runs.open_run(Actor.of(request), run_id))


@require_GET
def run_progress(request: HttpRequest, run_id: int) -> HttpResponse:
    run = runs.open_run(Actor.of(request), run_id)
    if "steps" in request.GET:
        waiting = run.follow_ups.filter(status__in=FollowUp.PENDING).exclude(asked_by=None).exists()
        return HttpResponse(status=204) if waiting else HttpResponseClientRefresh()
    progress = runs.progress_of(run)
    if not progress.pending:
        return HttpResponseClientRefresh()
    return render(request, "evaluation/_progress.html", {"progress": progress, "workers": jobs.live_workers()})


@require_POST
def change_run(request: HttpRequest, run_id: str, action: str) -> HttpResponse:
    actor = Actor.of(request)
    run = runs.open_run(actor, int(run_id[:30]))
    if action == FollowUp.Step.REGRADE and "confirmed" not in request.POST:
        return render(request, "evaluation/confirm_regrade.html", {"run": run, "back": reverse("run", args=[run.pk])})
    try:
        if action == FollowUp.Step.REGRADE and not runs.is_small([run.pk]):
            follow_ups.order(actor, run, action)
        else:
            runs.CHANGES[action](actor, run)
    except Refusal as refusal:
        return _report_page(request, run, str(refusal))
    return redirect("run", run_id)


@require_POST
def calibrate(request: HttpRequest, run_id: int) -> HttpResponse:
    actor, form = Actor.of(request), CalibrateForm(request.POST)
    run = runs.open_run(actor, run_id)
    if not form.is_valid():
        return _report_page(request, run, _("The accepted error must be from 0.1 to 50 %."))
    max_error = form.cleaned_data["max_error"] / 100
    try:
        if runs.is_small([run.pk]):
            return redirect("calibrator", calibration.calibrate_run(actor, run_id, max_error).pk)
        calibration.check_can_calibrate(run, max_error)
        follow_ups.order(actor, run, FollowUp.Step.CALIBRATE, max_error)
        return redirect("run", run_id)
    except Refusal as refusal:
        return _report_page(request, run, str(refusal))


@require_POST
def adjudicate(request: HttpRequest, run_id: int, judgement_id: UUID | None = None) -> HttpResponse:
    """Starts a run's adjudication, or with a judgement mends the gold label by it."""
    actor = Actor.of(request)
    run = runs.open_run(actor, run_id)
    try:
        if judgement_id:
            adjudication.mend_gold(actor, run_id, judgement_id)
        elif runs.is_small([run.pk]):
            adjudication.adjudicate_run(actor, run_id)
        else:
            follow_ups.order(actor, run, FollowUp.Step.ADJUDICATE)
    except Refusal as refusal:
        return _report_page(request, run, str(refusal))
    return redirect("run", run_id)


@require_GET
def export_run(request: HttpRequest, run_id: str, kind: str) -> HttpResponse:
    actor, number = Actor.of(request), int(run_id[:30])
    run = runs.open_run(actor, number)
    if not computations.current(RunReport(run.pk)).ready:
        return redirect("run", run.pk)
    try:
        content = exports.export(actor, number, kind)
    except Refusal as refusal:
        return _report_page(request, run, str(refusal))
    return HttpResponse(
        content,
        content_type=f"{exports.MEDIA_TYPES[kind]}; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="run-{number}.{kind}"'},
    )


@require_GET
def run_answers(request: HttpRequest, run_id: int) -> HttpResponse:
    actor, wanted = Actor.of(request), request.GET
    run = runs.open_run(actor, run_id)
    task = computations.current(RunReport(run.pk))
    filters = [(title, wanted[name]) for name, title in _FILTERS.items() if name in wanted]
    context = {"run": run, "task": task, "filters": filters}
    if task.ready:
        found = task.graded.filter(
            *(condition for name, condition in _HOLDS.items() if name in wanted),
            **{column: wanted[name].replace("\0", "") for name, column in _EQUALS.items() if name in wanted},
            counted=True,
        )
        listed = found.order_by("pk").prefetch_related("item__job__version__patient")
        context["page"] = page = Paginator(listed, PAGE_SIZE).get_page(wanted.get("page"))
        shown = {each.item.job.version.patient.public_id for each in page}
        audit.record_each(actor, "view_run_answers", shown, subject=f"run {run.pk}")
    return render(request, "evaluation/answers.html", context)


@require_GET
def run_answer(request: HttpRequest, run_id: int, item_id: int) -> HttpResponse:
    actor = Actor.of(request)
    run = runs.open_run(actor, run_id)
    version = get_object_or_404(run.items, pk=item_id).job.version
    patient = access.open_patient(actor, version.patient.public_id, "view_record", subject=f"run {run.pk}")
    try:
        # With its siblings, which may contradict it.
        siblings = grade(run, run.items.filter(job__version=version), track_records=True)
    except Refusal as refusal:
        return _report_page(request, run, str(refusal))
    graded = next((each for each in siblings if each.item.pk == item_id), None)
    if graded is None:
        raise Http404
    quotes = graded.answer.passages if graded.answer else []
    quote = {str(number): each for number, each in enumerate(quotes)}.get(request.GET.get("quote", "0"))
    current = patient.current_version().number
    label = graded.item.label
    target = LabelTarget(version, label.question_set, graded.evidence.question, label.tumour)
    context = {
        "run": run,
        "patient": patient,
        "graded": graded,
        "gold": target.labels.select_related("created_by"),
        "card": Card.as_answered(graded.item.job, graded.answer),
    }
    return render(request, "evaluation/answer.html", context | record_context(version, current, quote))


@require_GET
def compare_runs(request: HttpRequest) -> HttpResponse:
    actor = _curator(request)
    chosen = [runs.open_run(actor, int(each[:30])) for each in request.GET.getlist("run") if each.isdecimal()]
    try:
        check_choice(chosen)
    except Refusal as refusal:
        return run_list(request, str(refusal))
    task = computations.current(RunComparison([run.pk for run in chosen]))
    if not task.ready:
        return render(request, "evaluation/compare.html", {"task": task})
    result = task.figures
    titles = {"as_shown": _("As a clinician sees it"), "model_alone": _("The model alone")}
    measures = [
        (title, zip(chosen, result[name]["runs"], strict=True), result[name]["pairs"]) for name, title in titles.items()
    ]
    return render(request, "evaluation/compare.html", {"result": result, "measures": measures})


def _report_page(request: HttpRequest, run: Run, message: str = "") -> HttpResponse:
    task = computations.current(RunReport(run.pk))
    context = exports.report_context(run, report_in(task, run)) if task.ready else {"run": run}
    context |= {
        "task": task,
        "steps": run.follow_ups.filter(status__in=FollowUp.PENDING).exclude(asked_by=None),
        "progress": runs.progress_of(run),
        "workers": jobs.live_workers(),
        "max_error": f"{settings.CCQA_MAX_ERROR * 100:g}",
        "message": message,
        "linked": True,
        "upheld": _upheld(Actor.of(request), run) if task.ready else [],
        "most_upheld": MOST_UPHELD_SHOWN,
    }
    return render(request, "evaluation/run.html", context)


def _upheld(actor: Actor, run: Run) -> list[Judgement]:
    """Answers graded wrong that the judge called correct. Those whose label can still be mended go first."""
    found = Judgement.objects.filter(adjudication__run=run, graded_wrong=True, verdict=Judgement.Verdict.CORRECT)
    found = found.exclude(answer__job__item=None).select_related(
        "answer__job__item__label", "answer__job__version__patient"
    )
    label = "answer__job__item__label__"
    mendable = Q(**{label + "current": True}) & ~Q(value=F(label + "value")) & ~Q(value="")
    upheld: list[Judgement] = list(found.alias(mendable=mendable).order_by("-mendable", "pk")[:MOST_UPHELD_SHOWN])
    patients = {each.answer.job.version.patient.public_id for each in upheld}
    audit.record_each(actor, "view_run_answers", patients, subject=f"run {run.pk}")
    return upheld
