from typing import Any
from uuid import UUID

from django.http import HttpRequest
from pydantic import BaseModel, Field

from ccqa_site.api.routing import Routes, actor_of
from ccqa_site.api.scopes import TokenScope
from ccqa_site.api.v1.questions import Quote
from patients import access
from qa.answers.models import Job
from qa.answers.queue import jobs
from qa.chart import mcode
from qa.chart.course_json import course_json
from qa.facts.course import course_of
from qa.facts.course.proposals import request_course
from qa.facts.proposals import last_search
from qa.inference.course.events import EventKind, Status
from qa.inference.course.lines import Gap

routes = Routes(tags=["Course of the disease"])

_COURSE = "/patients/{uuid:patient_id}/course"
_PARTIAL = "An ISO date, month or year."


class Event(BaseModel):
    id: int | None = Field(description="Its number among the patient's. A diagnosis has a `tumour` instead.")
    tumour: int | None
    kind: str = Field(description=f"One of {', '.join(EventKind)}.")
    name: str
    start: str | None = Field(description=_PARTIAL)
    start_inferred: bool = Field(description="No passage dates it. The start is that of its plan, or of its entry.")
    end: str | None = Field(description=_PARTIAL)
    status: str = Field(description=f"One of {', '.join(Status)}.")
    ongoing: bool
    value: str | None = Field(description="A result, a side effect's grade, or a tumour's place.")
    score: float | None = Field(description="The model's raw score. It is not calibrated, and no confidence.")
    unsure: bool
    needs_review: bool = Field(description="Until a person has confirmed it.")
    quotes: list[Quote]


class TherapyLine(BaseModel):
    number: int | None = Field(description="Only lines for metastatic disease are numbered.")
    intent: str | None
    drugs: list[str]
    start: str | None = Field(description=_PARTIAL)
    end: str | None = Field(description=_PARTIAL)
    end_inferred: bool = Field(description="The next line's start stands in for it.")
    ongoing: bool
    held: bool
    reason: str | None = Field(description="Why it ended or is held.")
    events: list[int] = Field(description="What it is derived from.")
    incomplete: list[str] = Field(description=f"What those lack: any of {', '.join(Gap)}.")


class CumulativeDose(BaseModel):
    name: str
    total: float | None = Field(description="Null unless every dose is stated.")
    unit: str | None
    as_planned: bool = Field(description="It holds only if the plan's dose was kept to.")
    events: list[int]


class NamedEvent(BaseModel):
    id: int
    name: str
    status: str


class Standing(BaseModel):
    found: list[NamedEvent] = Field(description="Empty if nothing was found, which is not the same as none.")
    as_of: str | None
    unsure: bool


class Course(BaseModel):
    search: str | None = Field(
        description="Of today's record: queued, running, done, failed or cancelled. Null if it has not been asked for. "
        "Until it is done, the rest may be missing or out of date."
    )
    events: list[Event]
    lines: list[TherapyLine]
    cumulative_doses: list[CumulativeDose]
    current_therapy: Standing
    metastases: Standing
    disease_status: Standing
    allergies: Standing


class Bundle(BaseModel):
    """FHIR R4."""

    resourceType: str
    meta: dict[str, Any]
    type: str
    timestamp: str
    entry: list[dict[str, Any]]


@routes.route(f"GET {_COURSE}", "Get the course of a patient's disease", TokenScope.QUESTIONS_READ, Course)
def get_course(request: HttpRequest, patient_id: UUID) -> dict[str, Any]:
    jobs.sweep()
    patient = access.open_patient(actor_of(request), patient_id, "view_course")
    job = last_search(patient, Job.Purpose.COURSE)
    search = job.status if job and job.version == patient.current_version() else None
    return {"search": search} | course_json(course_of(patient))


@routes.route(f"POST {_COURSE}/search", "Have the model work out the course", TokenScope.QUESTIONS_WRITE, Course, 202)
def work_out_course(request: HttpRequest, patient_id: UUID) -> dict[str, Any]:
    """Only new entries are read. Get the course until the search has ended."""
    request_course(actor_of(request), patient_id, Job.Priority.SUMMARY)
    return get_course(request, patient_id)


@routes.route(f"GET {_COURSE}/mcode", "Get the course as mCODE FHIR", TokenScope.QUESTIONS_READ, Bundle)
def get_course_as_mcode(request: HttpRequest, patient_id: UUID) -> dict[str, Any]:
    """It gives 422 until the course has been worked out for today's record."""
    return mcode.export_course(actor_of(request), patient_id)
