import datetime as dt
from typing import Annotated, Any
from uuid import UUID

from django.http import HttpRequest
from django.urls import reverse
from pydantic import BaseModel, Field

from ccqa_site.api import launch_links
from ccqa_site.api.routing import Routes, actor_of
from ccqa_site.api.scopes import TokenScope
from ccqa_site.api.shapes import STORABLE, Given, Identifier, Source
from patients import access
from patients.roles import READS_RECORDS

routes = Routes(tags=["Patients"])


class Naming(Given):
    identifier: Identifier = Field(description="As the source gave it.")
    source: Source | None = Field(None, description="Needed where several sources have that identifier.")


class Launching(Naming):
    username: Annotated[str, Field(min_length=1, max_length=150), STORABLE] | None = Field(
        None, description="If given, only this user can follow the link. Give it on shared workstations."
    )


class Patient(BaseModel):
    id: UUID = Field(description="Opaque, and so fit for URLs.")
    identifier: str
    source: str
    name: str
    birth_date: dt.date | None
    synthetic: bool
    record_version: int
    documents: int
    chart_url: str


class Launch(BaseModel):
    url: str
    path: str = Field(description="For when browsers reach the site by another name than this request did.")
    expires_at: dt.datetime


@routes.route("POST /patients/find", "Find a patient by identifier", TokenScope.PATIENTS_READ, Patient)
def find_patient(request: HttpRequest, body: Naming) -> dict[str, Any]:
    """A POST, so that the identifier is in no URL. An unknown patient and another unit's give the same 404."""
    actor = actor_of(request)
    access.require_role(actor, READS_RECORDS, "find_patient")
    patient_id = access.find_among(actor, access.readable_patients(actor), body.identifier, body.source, "find_patient")
    patient = access.open_record(actor, patient_id, "find_patient")
    return vars(patient) | {
        "id": patient_id,
        "record_version": patient.current_version().number,
        "documents": patient.documents.filter(until_version=None).count(),
        "chart_url": request.build_absolute_uri(reverse("chart", args=[patient_id])),
    }


@routes.route("POST /launches", "Make a link that opens a chart", TokenScope.LAUNCHES_WRITE, Launch, 201)
def create_launch(request: HttpRequest, body: Launching) -> dict[str, Any]:
    """The link is good once, for a few minutes. Whoever follows it signs in, and needs access of their own.
    The reply is the same whether or not there is such a patient."""
    launch, path = launch_links.create(actor_of(request), body.identifier, body.source or "", body.username or "")
    return {"url": request.build_absolute_uri(path), "path": path, "expires_at": launch.expires_at}
