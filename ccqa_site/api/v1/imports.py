import datetime as dt
from typing import Annotated, Any, Literal
from uuid import UUID

from django.http import HttpRequest
from ninja import File, Form, Query, UploadedFile
from pydantic import BaseModel, Field

from ccqa_core.errors import Refusal
from ccqa_site.api.errors import ApiError
from ccqa_site.api.routing import Routes, actor_of
from ccqa_site.api.scopes import TokenScope
from ccqa_site.api.shapes import STORABLE, Identifier, Note, Page, Paging, Source, refuse_stray_fields
from patients import access
from patients.access import unit_names
from patients.audit import Actor
from patients.importers.options import ANY_TABLE, DATE_ORDERS, Options
from patients.importers.tables.headers import column_name
from patients.importers.tables.layout import Use
from patients.imports.choices import Choices
from patients.imports.runs import import_files, queue_files
from patients.imports.summaries import open_run, runs_of, summary_of
from patients.imports.uploads import uploaded
from patients.models import DEFAULT_SOURCE, CareUnit, ImportRun
from patients.roles import IMPORTS_RECORDS

routes = Routes(tags=["Imports"])


class Reading(BaseModel):
    source: Source = Field(DEFAULT_SOURCE, description="The system that the identifiers are from.")
    unit: Annotated[str, Field(max_length=100), STORABLE] | None = Field(
        None, description="The care unit that may see new patients. Needed if the user is in several."
    )
    dates: Literal["day-first", "month-first"] | None = Field(None, description="How to read 01/02/2024.")
    patient: Identifier | None = Field(None, description="The patient of every text, Word and PDF file.")
    patient_from: Literal["folder", "name"] | None = Field(None, description="Or what names a document's patient.")
    column: list[Annotated[str, Field(max_length=300)]] = Field(
        [], description=f"NAME=USE, where USE is one of {', '.join(Use)}."
    )

    share: bool = Field(False, description="Give the unit the records of patients who are stored already, too.")
    near_matches: Literal["same", "different"] | None = Field(
        None, description="Whether an identifier that is nearly a stored patient's is theirs. Else it is rejected."
    )
    background: bool = Field(False, description="Return at once. Poll the import until its status is another.")

    def options(self) -> Options:
        if self.patient and self.patient_from:
            raise Refusal("Give patient or patient_from, and not both.")
        pairs = [each.rpartition("=")[::2] for each in self.column]
        if not all(name and use in list(Use) for name, use in pairs):
            raise Refusal(f"Write a column as NAME=USE, where USE is one of {', '.join(Use)}.")
        return Options(
            {ANY_TABLE: {column_name(name): Use(use) for name, use in pairs}},
            DATE_ORDERS.get(self.dates or ""),
            self.patient_from or "",
            (self.patient or "").strip(),
        )


class ImportSummary(BaseModel):
    id: UUID
    created_at: dt.datetime
    status: Literal["queued", "running", "done", "failed", "cancelled"]
    finished: bool
    undone: bool
    complete: bool = Field(description="It finished, and nothing was rejected or left unread. Check this.")
    patients: int
    new_patients: int
    added: int
    unchanged: int
    documents_added: int
    superseded: int
    withdrawn: int


class Cause(BaseModel):
    reason: str
    count: int


class ImportReport(ImportSummary):
    rejected_by_reason: list[Cause]
    files: list[str]
    rejected: list[Note]
    unread: list[Note]
    kept_apart: list[Note]
    filed_twice: list[Note]


class ImportPage(Page):
    items: list[ImportSummary]


@routes.route("POST /imports", "Import records", TokenScope.IMPORTS_WRITE, ImportReport, 201)
def import_records(request: HttpRequest, files: File[list[UploadedFile]], reading: Form[Reading]) -> dict[str, Any]:
    """Takes every format that the import page does. Sending a file again adds nothing, so a retry is safe.
    If nothing at all could be imported, the status is 422."""
    actor = _importer(request)
    refuse_stray_fields(request, Reading, "files")
    unit = _unit(actor, reading.unit)
    choices = Choices(reading.options(), reading.share, reading.near_matches or "reject")
    begin = queue_files if reading.background else import_files
    report = _report(run := begin(actor, list(map(uploaded, files)), reading.source.strip(), unit, choices))
    if run.finished and report["rejected"] and not run.patients:
        raise ApiError(422, f"Nothing was imported. {report['rejected'][0]['reason']}", report["rejected"])
    return report


@routes.route("GET /imports", "List the user's imports", TokenScope.IMPORTS_WRITE, ImportPage)
def list_imports(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    return paging.page(runs_of(actor_of(request)), lambda runs: list(map(summary_of, runs)))


@routes.route("GET /imports/{uuid:import_id}", "Get an import's report", TokenScope.IMPORTS_WRITE, ImportReport)
def get_import(request: HttpRequest, import_id: UUID) -> dict[str, Any]:
    return _report(open_run(actor_of(request), import_id))


def _importer(request: HttpRequest) -> Actor:
    actor = actor_of(request)
    access.require_role(actor, IMPORTS_RECORDS, "import")
    return actor


def _unit(actor: Actor, name: str | None) -> CareUnit:
    own = list(actor.person.units.order_by("name"))
    if len(chosen := [unit for unit in own if name is None or unit == unit_names.find(name)]) != 1:
        raise Refusal(
            f"Give as unit one of the user's care units: {', '.join(u.name for u in own) or 'there are none'}."
        )
    return chosen[0]


def _report(run: ImportRun) -> dict[str, Any]:
    lists = ("files", "rejected", "unread", "kept_apart", "filed_twice")
    return summary_of(run) | {name: getattr(run, name) for name in lists}
