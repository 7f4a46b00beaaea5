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
from qa.answers.models import Job
from qa.answers.queue import jobs
from qa.answers.queue.lookup import chart_jobs
from qa.answers.sets import current_set, current_version, set_names
from qa.catalog.questions import DEFAULT_SET
from qa.chart.presenters import page_language
from qa.chart.record_pane import record_context
from qa.chart.summary import Summary, SummaryJobs
from qa.chart.summary_text import summary_text
from qa.facts.set_jobs import cancel_summary, ensure_answers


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
    """While the table is still as it was `seen`, only the progress is sent."""
    jobs.sweep()
    if "seen" in request.GET:
        set_name = _set_name(request)
        patient = access.open_patient(Actor.of(request), patient_id, "wait", subject=set_name, repeated=True)
        work = SummaryJobs(patient, set_name)
        if work.pending and work.stamp == request.GET["seen"]:
            return render(request, "chart/_summary_progress.html", {"work": work})
    return _table(request, _context(request, patient_id))


@require_POST
def compute(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    try:
        ensure_answers(
            Actor.of(request), patient_id, current_version(_set_name(request)), priority=Job.Priority.SUMMARY
        )
        refused = ""
    except Refusal as refusal:
        refused = str(refusal)
    return _table(request, _context(request, patient_id) | {"refused": refused, "starts": False})


@require_POST
def cancel(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    cancel_summary(Actor.of(request), patient_id, _set_name(request))
    return _table(request, _context(request, patient_id) | {"starts": False})


def _set_name(request: HttpRequest) -> str:
    if (name := request.GET.get("set", DEFAULT_SET)) not in set_names():
        raise Http404
    return name


def _context(request: HttpRequest, patient_id: UUID) -> dict[str, Any]:
    actor, set_name = Actor.of(request), _set_name(request)
    patient = access.open_patient(actor, patient_id, "view_summary", subject=set_name)
    shown, may_ask = Summary(actor, patient, set_name), actor.person.has_role(ASKS_QUESTIONS)
    work = shown.jobs
    last = chart_jobs(patient).filter(question_set=set_name, listed=False).order_by("pk").last()
    unhurried = any(job.priority == Job.Priority.BATCH and not job.claim for job in work.pending)
    lacking = work.progress.stopped or not (work.search or shown.outdated)
    return {
        "patient": patient,
        "summary": shown,
        "work": work,
        "text": summary_text(shown),
        "set_name": set_name,
        "choice": urlencode({"set": set_name}),
        "may_ask": may_ask,
        # Opening a summary is asking for it, unless it was stopped.
        "starts": may_ask and (unhurried or (lacking and not (last and last.status == Job.Status.CANCELLED))),
    }


def _table(request: HttpRequest, context: dict[str, Any]) -> HttpResponse:
    return reswap(retarget(render(request, "chart/_summary.html", context), "#summary"), "outerHTML")
