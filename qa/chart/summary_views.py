from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import reswap, retarget

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.roles import ASKS_QUESTIONS
from qa.answers.abstraction.summaries import Split, cancel_summary, ensure_summary, plan_for
from qa.answers.models import Job
from qa.answers.queue import jobs
from qa.answers.queue.submission import chart_jobs
from qa.answers.sets import current_set, set_names
from qa.catalog.questions import DEFAULT_SET
from qa.chart.presenters import page_language
from qa.chart.record_pane import record_context
from qa.chart.summary import Progress, Summary, newest_jobs
from qa.chart.summary_text import summary_text


@require_GET
def summary(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    context = _context(request, patient_id)
    version = context["summary"].version
    offered = [each for each in map(current_set, set_names()) if each.offered or each.name == context["set_name"]]
    context["sets"] = [(each.name, each.translated(each.title, page_language())) for each in offered]
    context["record_tools"] = True
    return render(request, "chart/summary.html", context | record_context(version, version.number))


@require_GET
def answers(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    """While `done` answers are still all that there are, only the progress is sent."""
    jobs.sweep()
    if "done" in request.GET:
        set_name, split = _choice(request)
        patient = access.open_patient(Actor.of(request), patient_id, "wait", subject=set_name, repeated=True)
        plan = plan_for(patient, set_name, split)
        progress = Progress(plan, newest_jobs(patient, plan))
        if progress.pending and str(progress.done) == request.GET["done"]:
            return render(request, "chart/_summary_progress.html", {"progress": progress})
    return _table(request, _context(request, patient_id))


@require_POST
def compute(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    try:
        ensure_summary(Actor.of(request), patient_id, Job.Priority.SUMMARY, *_choice(request))
        refused = ""
    except Refusal as refusal:
        refused = str(refusal)
    return _table(request, _context(request, patient_id) | {"refused": refused, "starts": False})


@require_POST
def cancel(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    cancel_summary(Actor.of(request), patient_id, _choice(request)[0])
    return _table(request, _context(request, patient_id) | {"starts": False})


def _choice(request: HttpRequest) -> tuple[str, Split]:
    set_name, split = request.GET.get("set", DEFAULT_SET), request.GET.get("split", "")
    if set_name not in set_names() or split not in list(Split):
        raise Http404
    return set_name, Split(split)


def _context(request: HttpRequest, patient_id: UUID) -> dict[str, Any]:
    actor, (set_name, split) = Actor.of(request), _choice(request)
    patient = access.open_patient(actor, patient_id, "view_summary", subject=set_name)
    shown = Summary(actor, patient, plan_for(patient, set_name, split))
    may_ask = actor.person.has_role(ASKS_QUESTIONS)
    last = chart_jobs(patient).filter(question_set=set_name, listed=False).order_by("pk").last()
    unhurried = any(job.priority == Job.Priority.BATCH and not job.claim for job in shown.progress.pending)
    wanted = unhurried or (shown.progress.missing and not (last and last.status == Job.Status.CANCELLED))
    return {
        "patient": patient,
        "summary": shown,
        "progress": shown.progress,
        "text": summary_text(shown),
        "set_name": set_name,
        "split": split,
        "choice": urlencode({"set": set_name, "split": split}),
        "may_ask": may_ask,
        # Opening a summary is asking for it, unless it was stopped.
        "starts": may_ask and wanted,
    }


def _table(request: HttpRequest, context: dict[str, Any]) -> HttpResponse:
    return reswap(retarget(render(request, "chart/_summary.html", context), "#summary"), "outerHTML")
