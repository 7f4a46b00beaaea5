from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.roles import ASKS_QUESTIONS
from qa.answers.models import Job
from qa.answers.queue import jobs
from qa.chart.forms import TumourForm
from qa.chart.presenters import waiting_for
from qa.chart.record_pane import record_context
from qa.facts.models import Tumour
from qa.facts.proposals import last_search, request_search
from qa.facts.tumours import site_choices, tumours_of
from qa.review import tumour_decisions


@require_GET
def tumours(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    return _page(request, patient_id)


@require_POST
def search(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    try:
        request_search(Actor.of(request), patient_id, Job.Priority.WAITING_PERSON)
    except Refusal as refusal:
        return render(request, "components/refusal.html", {"message": str(refusal)})
    return _searching(request, patient_id)


@require_GET
def searching(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    # With every worker dead, nothing else would notice.
    jobs.sweep()
    return _searching(request, patient_id)


@require_POST
def decide(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    try:
        tumour_decisions.decide(actor, patient_id, TumourForm(request.POST).decision())
    except Refusal as refusal:
        return _page(request, patient_id, str(refusal))
    return redirect("tumours", patient_id)


def _searching(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    patient = access.open_patient(Actor.of(request), patient_id, "wait", subject="tumours", repeated=True)
    if (job := last_search(patient)) and job.is_pending:
        return render(request, "chart/_tumour_search.html", {"patient": patient, "waiting": waiting_for(job)})
    return render(request, "chart/_tumours_searched.html", {"patient": patient})


def _page(request: HttpRequest, patient_id: UUID, message: str = "") -> HttpResponse:
    actor = Actor.of(request)
    patient = access.open_patient(actor, patient_id, "view_tumours")
    version, found, job = patient.current_version(), tumours_of(patient), last_search(patient)
    current = job is not None and job.version == version
    set_aside = [row for row in found.rows if row.state in (Tumour.State.REJECTED, Tumour.State.MERGED)]
    context: dict[str, Any] = {
        "patient": patient,
        "tumours": found,
        "shown": [(row, found.quotes(row)) for row in (*found.listed, *found.possible)],
        "set_aside": [(row, found.quotes(row)) for row in set_aside],
        "state": tumour_decisions.state_of(found),
        "search": job,
        "searched": current and job and job.status == Job.Status.DONE,
        "waiting": waiting_for(job) if job and job.is_pending else None,
        "starts": not current,
        "may_ask": actor.person.has_role(ASKS_QUESTIONS),
        "may_decide": tumour_decisions.may_decide(actor, patient),
        "sites": site_choices(),
        "message": message,
        "record_tools": True,
    }
    context |= record_context(version, version.number)
    return render(request, "chart/tumours.html", context, status=422 if message else 200)
