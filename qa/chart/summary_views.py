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
from patients.models import Patient
from patients.roles import ASKS_QUESTIONS
from qa.answers.models import Job
from qa.answers.queue import jobs
from qa.answers.queue.lookup import chart_jobs
from qa.answers.sets import current_version, set_names
from qa.chart.presenters import waiting_for
from qa.chart.record_pane import record_context
from qa.chart.summary import Summary, SummaryJobs
from qa.chart.summary_text import summary_text
from qa.facts.proposals import last_search, request_search
from qa.facts.set_choice import OfferedSets
from qa.facts.set_jobs import cancel_summary, ensure_answers
from qa.facts.tumours import tumours_of


@require_GET
def summary(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    context = _context(request, patient_id)
    version = context["summary"].version if "summary" in context else context["patient"].current_version()
    context["record_tools"] = True
    return render(request, "chart/summary.html", context | record_context(version, version.number))


@require_GET
def answers(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    """While the table is still as it was `seen`, only the progress is sent."""
    jobs.sweep()
    if "seen" in request.GET:
        patient, set_name = _waited_for(request, patient_id)
        if not set_name:
            if (search := last_search(patient)) and search.is_pending:
                return render(request, "chart/_choosing_progress.html", {"waiting": waiting_for(search)})
        elif (work := SummaryJobs(patient, set_name)).pending and work.stamp == request.GET["seen"]:
            return render(request, "chart/_summary_progress.html", {"work": work})
    return _table(request, _context(request, patient_id))


@require_POST
def compute(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    actor, set_name, refused = Actor.of(request), _set_name(request, patient_id), ""
    try:
        if set_name:
            ensure_answers(actor, patient_id, current_version(set_name), priority=Job.Priority.SUMMARY)
        else:
            request_search(actor, patient_id, Job.Priority.SUMMARY)
    except Refusal as refusal:
        refused = str(refusal)
    context = _context(request, patient_id)
    # A search that ended at once has chosen a set, which is still to be asked.
    starts = context["starts"] and not refused and context["set_name"] != set_name
    return _table(request, context | {"refused": refused, "starts": starts})


@require_POST
def cancel(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    cancel_summary(Actor.of(request), patient_id, _set_name(request, patient_id))
    return _table(request, _context(request, patient_id) | {"starts": False})


def _named_set(request: HttpRequest) -> str:
    if "set" in request.GET and request.GET["set"] not in set_names():
        raise Http404
    return request.GET.get("set", "")


def _set_name(request: HttpRequest, patient_id: UUID) -> str:
    """The one in the address, or else the one that the tumours choose. Empty until those have been looked for."""
    if named := _named_set(request):
        return named
    # A patient who is not found here is refused, and audited, by whatever opens them next.
    patient = access.charted_patients(Actor.of(request)).filter(public_id=patient_id).first()
    chosen = OfferedSets().for_patient(patient, tumours_of(patient)) if patient else []
    return chosen[0].name if chosen else ""


def _waited_for(request: HttpRequest, patient_id: UUID) -> tuple[Patient, str]:
    set_name = _set_name(request, patient_id)
    return access.open_patient(Actor.of(request), patient_id, "wait", subject=set_name, repeated=True), set_name


def _context(request: HttpRequest, patient_id: UUID) -> dict[str, Any]:
    actor, set_name, offered = Actor.of(request), _set_name(request, patient_id), OfferedSets()
    patient = access.open_patient(actor, patient_id, "view_summary", subject=set_name)
    may_ask = actor.person.has_role(ASKS_QUESTIONS)
    context = {"patient": patient, "set_name": set_name, "may_ask": may_ask}
    if not set_name:
        search = last_search(patient)
        return context | {
            "other_sets": offered.all,
            "search": search,
            "waiting": search and search.is_pending and waiting_for(search),
            "starts": may_ask and (search is None or _is_unhurried(search)),
        }
    shown = Summary(actor, patient, set_name)
    work = shown.jobs
    chosen = offered.for_tumours(work.tumours)
    tabs = {each.name: each for each in (*(offered.fitting(work.tumours) if chosen else ()), work.questions)}
    last = chart_jobs(patient).filter(question_set=set_name, listed=False).order_by("pk").last()
    lacking = work.progress.stopped or not (work.search or shown.outdated)
    stopped = last and last.status == Job.Status.CANCELLED
    return context | {
        "summary": shown,
        "work": work,
        "text": summary_text(shown),
        "choice": urlencode({"set": set_name}),
        "sets": list(tabs.values()),
        "other_sets": [each for each in offered.all if each.name not in tabs],
        "elsewhere": [(row, offered.for_site(row.site)) for row in shown.left_out],
        # Opening a summary is asking for it, unless it was stopped.
        "starts": may_ask and (any(map(_is_unhurried, work.pending)) or (lacking and not stopped)),
    }


def _is_unhurried(job: Job) -> bool:
    return job.is_pending and job.priority == Job.Priority.BATCH and not job.claim


def _table(request: HttpRequest, context: dict[str, Any]) -> HttpResponse:
    part = "_choosing" if "summary" not in context else "_chosen" if "choosing" in request.GET else "_summary"
    return reswap(retarget(render(request, f"chart/{part}.html", context), "#summary"), "outerHTML")
