import datetime as dt
from dataclasses import asdict
from typing import Annotated, Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import File, Form, Query, UploadedFile
from pydantic import BaseModel, Field

from ccqa_core.errors import Refusal
from ccqa_site.api.errors import ApiError
from ccqa_site.api.routing import Routes, actor_of
from ccqa_site.api.scopes import TokenScope
from ccqa_site.api.shapes import Given, Key, Note, Page, Paging, SetName, Source, TumourId, refuse_stray_fields
from patients import access, audit
from patients.audit import Actor
from patients.imports.uploads import uploaded
from patients.roles import EVALUATES
from qa.answers.sets import current_set
from qa.catalog.questions import DEFAULT_SET
from qa.review.gold import label_target, set_gold
from qa.review.labels import import_labels
from qa.review.models import GoldLabel

routes = Routes(tags=["Labels"])


class Label(BaseModel):
    patient: UUID
    record_version: int
    question_set: str
    key: str
    tumour: int = Field(description="Its id, or 0 for a label about the whole record.")
    answer: str
    origin: str = Field(description=f"{', '.join(GoldLabel.Origin.values)}.")
    created_by: str | None
    created_at: dt.datetime


class LabelPage(Page):
    items: list[Label]


class LabelFilter(Paging):
    question_set: SetName | None = None
    key: Key | None = None


class Labelling(Given):
    key: Key
    answer: Annotated[str, Field(min_length=1, max_length=500, examples=["Left"])]
    tumour: TumourId | None = None
    question_set: SetName = DEFAULT_SET


class LabelTable(BaseModel):
    question_set: SetName = DEFAULT_SET
    source: Source | None = Field(None, description="Needed where several sources have the same identifiers.")


class LabelReport(BaseModel):
    patients: int
    added: int
    unchanged: int
    rejected: list[Note]


@routes.route("GET /labels", "List gold labels", TokenScope.LABELS_READ, LabelPage)
def list_labels(request: HttpRequest, wanted: Query[LabelFilter]) -> dict[str, Any]:
    """The labels that stand, for each version of a record. Patients whom the user is annotating are left out."""
    actor = _curator(request, "view_labels")

    def audited(found: QuerySet[GoldLabel]) -> list[dict[str, Any]]:
        labels = list(map(_described, found))
        audit.record_each(actor, "view_labels", {label["patient"] for label in labels})
        return labels

    return wanted.page(_standing(wanted).filter(version__patient__in=access.visible_patients(actor)), audited)


@routes.route("POST /labels", "Import a table of gold labels", TokenScope.LABELS_WRITE, LabelReport)
def import_label_table(request: HttpRequest, file: File[UploadedFile], table: Form[LabelTable]) -> dict[str, Any]:
    """The columns are patient_id, question and answer. If no label at all could be taken, the status is 422."""
    actor = _curator(request, "import_labels")
    refuse_stray_fields(request, LabelTable, "file")
    if len(request.FILES.getlist("file")) > 1:
        raise Refusal("Send one table at a time.")
    result = import_labels(actor, uploaded(file), table.question_set, table.source)
    if not (result.added or result.unchanged):
        raise ApiError(422, f"No label was imported. {result.rejected[0]['reason']}", result.rejected)
    return asdict(result)


@routes.route("GET /patients/{uuid:patient_id}/labels", "List a patient's labels", TokenScope.LABELS_READ, LabelPage)
def list_patient_labels(request: HttpRequest, patient_id: UUID, wanted: Query[LabelFilter]) -> dict[str, Any]:
    patient = access.open_patient(_curator(request, "view_labels", patient_id), patient_id, "view_labels")
    return wanted.page(_standing(wanted).filter(version__patient=patient), lambda found: list(map(_described, found)))


@routes.route("POST /patients/{uuid:patient_id}/labels", "Set a gold label", TokenScope.LABELS_WRITE, Label)
def set_label(request: HttpRequest, patient_id: UUID, body: Labelling) -> dict[str, Any]:
    """It goes to the record as it is now. One that differs replaces the earlier, which is kept."""
    actor = _curator(request, "import_labels", patient_id)
    version = access.open_patient(actor, patient_id, "import_labels").current_version()
    questions = current_set(body.question_set)
    question, value = questions.question(body.key), questions.option_meant(body.key, body.answer)
    with transaction.atomic():
        target = label_target(version, body.question_set, question, body.tumour or 0)
        set_gold(actor, target, value, GoldLabel.Origin.IMPORT)
        return _described(target.labels.get(current=True, from_review=False))


def _curator(request: HttpRequest, action: str, patient_id: UUID | None = None) -> Actor:
    actor = actor_of(request)
    access.require_role(actor, EVALUATES, action, patient_id)
    return actor


def _standing(wanted: LabelFilter) -> QuerySet[GoldLabel]:
    narrowed = {"question_set": wanted.question_set, "key": wanted.key and wanted.key.upper()}
    labels = GoldLabel.objects.filter(current=True, **{name: value for name, value in narrowed.items() if value})
    return labels.select_related("version__patient", "created_by")


def _described(label: GoldLabel) -> dict[str, Any]:
    return vars(label) | {
        "patient": label.version.patient.public_id,
        "record_version": label.version.number,
        "answer": label.value,
        "created_by": label.created_by.username if label.created_by else None,
    }
