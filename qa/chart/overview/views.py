from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.models import Patient
from patients.roles import ASKS_QUESTIONS
from qa.answers.models import Job
from qa.answers.queue import jobs
from qa.catalog.data import CatalogError
from qa.chart.overview import figures, visits, words
from qa.chart.overview.forms import EventForm, intents, statuses_of
from qa.chart.overview.lists import workings_of
from qa.chart.overview.standard_facts import Details, details_by_patient
from qa.chart.presenters import waiting_for
from qa.chart.record_pane import record_context
from qa.facts.course import Course, course_of, courses_by_patient
from qa.facts.course.proposals import is_by_former_method, request_course
from qa.facts.proposals import last_search
from qa.inference.course.events import Event, EventKind, Status
from qa.review import event_decisions, tumour_decisions


@require_GET
def overview(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    patient = access.open_patient(actor, patient_id, "view_course")
    version, course, job = patient.current_version(), course_of(patient), last_search(patient, Job.Purpose.COURSE)
    is_current = job is not None and job.version == version
    may_ask = actor.person.has_role(ASKS_QUESTIONS)
    # Opening it hurries what a clinic's list has left in the queue.
    hurries = may_ask and job is not None and job.status == Job.Status.QUEUED and job.priority == Job.Priority.BATCH
    is_done = job is not None and is_current and job.status == Job.Status.DONE
    tumour_search = last_search(patient)
    context: dict[str, Any] = {
        "patient": patient,
        "search": job,
        "worked_out": is_done,
        "working": workings_of([patient.pk])[patient.pk],
        "by_former_method": is_done and job and is_by_former_method(job),
        "tumours_searched": tumour_search and tumour_search.status == Job.Status.DONE,
        "left_behind": _left_behind(patient, course),
        "may_export": is_done and access.may_read(actor, patient),
        "waiting": waiting_for(job) if job and job.is_pending and not hurries else None,
        "starts": hurries or not is_current,
        "may_ask": may_ask,
        "may_decide": tumour_decisions.may_decide(actor, patient),
        "news": visits.news_for(actor, visits.note_visit(actor.person, version), patient, version, course),
        "record_tools": True,
    }
    details = details_by_patient(actor, {patient.pk: course.tumours})[patient.pk]
    context |= course_context(course, details) | record_context(version, version.number)
    return render(request, "chart/overview/overview.html", context)


def course_context(course: Course, details: Details) -> dict[str, Any]:
    axis, events = figures.axis_of(course), course.events
    names, specimens = figures.specimens_of(events)
    found = [each for each in events if each.status == Status.PRESENT]
    plots = figures.plots_of(course, axis) if axis else []
    # They may be hundreds, and so are folded.
    plotted = {mark.event.number: mark.event for lane in plots for mark in lane.marks if mark.event.sure}
    listed = [each for each in events if each.number and each.number not in plotted]
    return {
        "course": course,
        "axis": axis,
        "lanes": figures.lanes_of(course, axis) if axis else [],
        "plots": plots,
        "plotted": list(plotted.values()),
        "plot_height": figures.HEIGHT,
        "receptors": names,
        "specimens": specimens,
        "diagnoses": [
            (each, course.tumours.numbered(each.tumour), details.get(each.tumour)) for each in events if each.tumour
        ],
        "genes": sorted((each for each in found if each.group == "gene"), key=lambda each: each.value != "positive"),
        "performance": [each for each in found if each.group == "performance"][-1:],
        "listed": [(kind, name, [each for each in listed if each.kind == kind]) for kind, name in words.KINDS.items()],
        "rejected": [course.event_of(row) for row in course.rows if row.state == row.State.REJECTED],
    }


def _left_behind(patient: Patient, course: Course) -> list[Event]:
    """A merge carries no decision over, and what a person added there is in no document."""
    merged = courses_by_patient(list(patient.merged.values_list("pk", flat=True)))
    known = {row.event.name for row in course.rows}
    confirmed = (each for other in merged.values() for each in other.events if each.confirmed and each.number)
    return [each for each in confirmed if each.name not in known]


@require_POST
def work_out(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    try:
        request_course(Actor.of(request), patient_id, Job.Priority.SUMMARY)
    except (Refusal, CatalogError) as refusal:
        return render(request, "components/refusal.html", {"message": str(refusal)})
    return _working(request, patient_id)


@require_GET
def working(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    # With every worker dead, nothing else would notice.
    jobs.sweep()
    return _working(request, patient_id)


@require_GET
def event(request: HttpRequest, patient_id: UUID, number: int) -> HttpResponse:
    """Its passages and its form. Number 0 is a new one, of the kind that is asked for."""
    actor = Actor.of(request)
    patient = access.open_patient(actor, patient_id, "view_course", subject=f"event {number}")
    return _event(request, patient, number, request.GET.get("kind", ""))


@require_POST
def decide(request: HttpRequest, patient_id: UUID, number: int) -> HttpResponse:
    actor = Actor.of(request)
    try:
        event_decisions.decide(actor, patient_id, EventForm(request.POST).decision())
    except Refusal as refusal:
        patient = access.open_patient(actor, patient_id, "view_course", subject=f"event {number}")
        return _event(request, patient, number, request.POST.get("kind", ""), str(refusal))
    if request.htmx:  # type: ignore[attr-defined]
        return HttpResponse(status=204, headers={"HX-Trigger": "course-changed"})
    return redirect("overview", patient_id)


def _event(request: HttpRequest, patient: Patient, number: int, kind: str, message: str = "") -> HttpResponse:
    course = course_of(patient)
    row = next((each for each in course.rows if each.number == number), None)
    if row is None and (number or kind not in words.KINDS):
        raise Http404
    shown = course.event_of(row) if row else None
    kind = shown.kind if shown else EventKind(kind)
    typed = request.POST if message and "name" in request.POST else None
    context = {
        "patient": patient,
        "number": number,
        "row": row,
        "event": shown,
        "kind": kind,
        "kind_name": words.KINDS[kind],
        "shown": f"{number}:{event_decisions.state_of(row)}" if row else "",
        "fields": typed or shown,
        "is_edited": typed is not None,
        "statuses": [(status, words.STATUSES[status]) for status in statuses_of(kind)],
        "intents": intents(),
        "may_decide": tumour_decisions.may_decide(Actor.of(request), patient),
        "message": message,
    }
    return render(request, "chart/overview/_event.html", context, status=422 if message else 200)


def _working(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    patient = access.open_patient(Actor.of(request), patient_id, "wait", subject="course", repeated=True)
    if (job := last_search(patient, Job.Purpose.COURSE)) and job.is_pending:
        return render(request, "chart/overview/_working.html", {"patient": patient, "waiting": waiting_for(job)})
    return HttpResponse(headers={"HX-Trigger": "course-changed"})
