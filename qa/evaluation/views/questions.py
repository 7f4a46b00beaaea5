"""Pages for measuring free questions and their evidence."""

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRefresh

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.importers.rows import UnreadableFile
from patients.imports.uploads import uploaded
from patients.roles import EVALUATES
from qa.answers.queue import jobs
from qa.chart.presenters import Card
from qa.chart.record_pane import record_context
from qa.evaluation import question_report, question_runs
from qa.evaluation.forms import QuestionsForm
from qa.evaluation.question_report import Verdict
from qa.evaluation.runs import progress_of

PAGE_SIZE = 50


@require_http_methods(["GET", "POST"])
def run_list(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, EVALUATES, "view_evaluation")
    form = QuestionsForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        data = form.cleaned_data
        try:
            run = question_runs.start(actor, uploaded(data["file"]), data["model"], source=data["source"])
            return redirect("question-run", run.pk)
        except (Refusal, UnreadableFile) as refusal:
            form.add_error("file", str(refusal))
    page = Paginator(question_runs.visible(actor).order_by("-pk"), PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"form": form, "page": page, "runs": [(run, progress_of(run)) for run in page]}
    return render(request, "evaluation/question_runs.html", context)


@require_GET
def report(request: HttpRequest, run_id: int) -> HttpResponse:
    actor = Actor.of(request)
    run = question_runs.open_run(actor, run_id)
    graded = question_report.grade(run)
    faults_only = "faults" in request.GET
    listed = [
        each for each in graded if not faults_only or each.verdict != Verdict.RIGHT or each.evidence_right is False
    ]
    page = Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page"))
    shown = {each.item.job.version.patient.public_id for each in page}
    audit.record_each(actor, "view_run_answers", shown, subject=f"free-question run {run.pk}")
    context = {
        "run": run,
        "report": question_report.build(run, graded),
        "page": page,
        "faults_only": faults_only,
        "progress": progress_of(run),
        "workers": jobs.live_workers(),
    }
    return render(request, "evaluation/question_run.html", context)


@require_GET
def progress(request: HttpRequest, run_id: int) -> HttpResponse:
    state = progress_of(question_runs.open_run(Actor.of(request), run_id))
    if not state.pending:
        return HttpResponseClientRefresh()
    return render(request, "evaluation/_progress.html", {"progress": state, "workers": jobs.live_workers()})


@require_POST
def cancel(request: HttpRequest, run_id: int) -> HttpResponse:
    actor = Actor.of(request)
    run, back = question_runs.open_run(actor, run_id), reverse("question-run", args=[run_id])
    if "confirmed" not in request.POST:
        return render(request, "evaluation/confirm_cancel.html", {"run": run, "back": back})
    question_runs.cancel(actor, run)
    return redirect(back)


@require_GET
def answer(request: HttpRequest, run_id: int, item_id: int) -> HttpResponse:
    actor = Actor.of(request)
    run = question_runs.open_run(actor, run_id)
    if not (found := question_report.grade(run, run.items.filter(pk=item_id))):
        raise Http404
    graded, job = found[0], found[0].item.job
    subject = f"free-question run {run.pk}"
    patient = access.open_patient(actor, job.version.patient.public_id, "view_record", subject=subject)
    quotes = graded.answer.passages if graded.answer else []
    quote = {str(number): each for number, each in enumerate(quotes)}.get(request.GET.get("quote", "0"))
    current = patient.current_version().number
    card = Card.as_answered(job, graded.answer)
    context = {"run": run, "patient": patient, "graded": graded, "card": card}
    return render(request, "evaluation/question_answer.html", context | record_context(job.version, current, quote))
