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
from qa.chart.tumour_json import tumour_json
from qa.facts.proposals import last_search, request_search
from qa.facts.set_choice import OfferedSets
from qa.facts.tumours import tumours_of

routes = Routes(tags=["Tumours"])

_TUMOURS = "/patients/{uuid:patient_id}/tumours"


class Tumour(BaseModel):
    id: int = Field(description="Its number among the patient's.")
    site: str
    side: str | None
    diagnosed: str | None = Field(description="An ISO date, month or year.")
    confirmed: bool = Field(description="By a person. Otherwise the model has proposed it.")
    question_set: str = Field(description="The set that its site chooses.")
    quotes: list[Quote]


class Tumours(BaseModel):
    search: str | None = Field(
        description="Of today's record: queued, running, done, failed or cancelled. Null if it has not been asked for."
    )
    items: list[Tumour]
    possible: list[Tumour] = Field(description="The model is unsure of these, and nobody has decided yet.")


@routes.route(f"GET {_TUMOURS}", "List a patient's primary tumours", TokenScope.QUESTIONS_READ, Tumours)
def list_tumours(request: HttpRequest, patient_id: UUID) -> dict[str, Any]:
    jobs.sweep()
    patient = access.open_patient(actor_of(request), patient_id, "view_tumours")
    job, tumours, sets = last_search(patient), tumours_of(patient), OfferedSets()
    return {
        "search": job.status if job and job.version == patient.current_version() else None,
        "items": [tumour_json(tumours, row, sets) for row in tumours.listed],
        "possible": [tumour_json(tumours, row, sets) for row in tumours.possible],
    }


@routes.route(f"POST {_TUMOURS}/search", "Have the model look for tumours", TokenScope.QUESTIONS_WRITE, Tumours, 202)
def search_tumours(request: HttpRequest, patient_id: UUID) -> dict[str, Any]:
    """A record is searched once. List the tumours until the search has ended."""
    request_search(actor_of(request), patient_id, Job.Priority.SUMMARY)
    return list_tumours(request, patient_id)
