import datetime as dt
import operator
from typing import Annotated, Any, Literal
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from ninja import Query
from pydantic import BaseModel, Field, StrictBool

from ccqa_core.errors import Refusal
from ccqa_site.api.errors import ApiError
from ccqa_site.api.idempotency import IdempotencyKey, once
from ccqa_site.api.routing import Routes, actor_of
from ccqa_site.api.scopes import TokenScope
from ccqa_site.api.shapes import STORABLE, Day, Given, Key, Page, Paging, SetName, Source, TumourId
from patients import access
from patients.audit import Actor
from patients.importers.rows import Kind
from patients.models import Patient
from qa.answers.models import Job
from qa.answers.queue import jobs
from qa.answers.queue.lookup import chart_jobs, open_job
from qa.answers.scope import Scope
from qa.chart.answer_json import answer_json
from qa.chart.presenters import Card, cards_for
from qa.facts.fact import Status
from qa.facts.set_choice import set_with
from qa.pipeline import submission
from qa.review import flags

routes = Routes(tags=["Questions"])

MAX_KEYS = 100
_QUESTIONS = "/patients/{uuid:patient_id}/questions"
_QUESTION = _QUESTIONS + "/{uuid:question_id}"


class RecordScope(Given):
    since: Day | None = None
    until: Day | None = None
    side: Literal["left", "right"] | None = None
    kinds: list[Kind] = Field([], max_length=20)
    sources: list[Source] = Field([], max_length=50, description="As named in the record's headings.")
    tumour: TumourId | None = None

    def checked(self) -> Scope:
        kinds = tuple(kind.value for kind in self.kinds)
        return Scope(self.since, self.until, self.side or "", kinds, tuple(self.sources), self.tumour or 0).checked()


class Asking(Given):
    text: Annotated[str, Field(min_length=1, max_length=submission.MAX_QUESTION_LENGTH), STORABLE] | None = Field(
        None, description="A question in plain words. Give this or keys."
    )
    keys: list[Key] = Field([], max_length=MAX_KEYS, description="Standard questions.")
    question_set: SetName | None = Field(None, description="Default: the set that has the keys.")
    language: Literal["en", "fi"] = Field("en", description="Of standard questions, and of a text that does not tell.")
    scope: RecordScope | None = Field(None, description="The part of the record to read. Default: all of it.")
    follows: UUID | None = Field(None, description="The id of an answered question that this text follows up.")
    insist: StrictBool = Field(False, description="The text is no request for advice: do not decline it.")
    background: StrictBool = Field(False, description="Give way to people who wait. Set it for bulk work.")


class Quote(BaseModel):
    document: int
    start: int = Field(description="In characters, from the start of the document's text.")
    end: int
    text: str
    date: str | None
    ocr: bool = Field(False, description="Given where its document was read from a scan.", exclude_if=operator.not_)
    figure: str = Field("", description="The size or nodes that the model read, in all.", exclude_if=operator.not_)
    gives: str = Field("", description="The class that the figure gives by rule.", exclude_if=operator.not_)
    edition: str = Field("", description="Whose rule that is.", exclude_if=operator.not_)


class Item(BaseModel):
    text: str
    quote: Quote


class ReviewReason(BaseModel):
    code: str
    message: str


class Answer(BaseModel):
    """As `ccqa ask --json` gives it. A value that a person has verified stands in place of the model's."""

    key: str | None
    question: str
    answer: str
    code: str | None = Field(description="The answer's code, such as ICD-O-3's 8140/3, where the set gives one.")
    editions: list[str] = Field(description="Of the classifications that the set's classes and codes follow.")
    outcome: str = Field(description="stated, no, not_documented, not_applicable or declined.")
    status: Status
    confidence: float | None = Field(description="Unless calibrated, a raw score: never show it as a confidence.")
    calibrated: bool
    probabilities: dict[str, float]
    quotes: list[Quote]
    items: list[Item] = Field(description="Of a list or a summary, each item with its passage.")
    conflicts: list[Quote] = Field(description="Passages that give another answer.")
    derived_from: list[str] = Field(description="The keys of the answers that this one is computed from.")
    withheld: int = Field(description="How many things the model said that no passage supports. They are left out.")
    needs_review: bool = Field(description="If true, do not use the answer without a person's check.")
    disputed: bool
    verified_by: str | None
    model_answer: str
    review_reasons: list[ReviewReason]
    wordings_agree: bool | None
    model: str
    record_version: int
    record_tokens: int
    scope: dict[str, Any]
    parts: int
    unread_documents: int
    undated_entries: int
    repeated: bool
    timings: dict[str, Any]


class Question(BaseModel):
    id: UUID
    patient: UUID
    status: Literal["queued", "running", "done", "failed", "cancelled"]
    question_set: str | None
    key: str | None
    text: str
    asked_by: str | None = Field(description="Null for a command.")
    created_at: dt.datetime
    finished_at: dt.datetime | None
    progress: str | None = Field(description="While it is queued or running, what it waits for, in words.")
    failure: str | None
    trial_model: bool = Field(description="The model has passed no check or evaluation. Not for patient care.")
    outdated: bool = Field(description="The record has changed since it was asked.")
    evidence_removed: bool = Field(description="A quoted document has left the record, and its quote is not given.")
    answer: Answer | None


class Questions(BaseModel):
    items: list[Question]


class QuestionPage(Page):
    items: list[Question]


class Flagging(Given):
    reason: Annotated[str, Field(min_length=1, max_length=flags.MAX_TEXT_LENGTH), STORABLE]
    urgent: StrictBool = False


class Flagged(BaseModel):
    question: UUID
    disputed: bool


@routes.route(f"POST {_QUESTIONS}", "Ask about a patient", TokenScope.QUESTIONS_WRITE, Questions, 202)
def ask(
    request: HttpRequest, response: HttpResponse, patient_id: UUID, body: Asking, key: IdempotencyKey = None
) -> dict[str, Any]:
    """Gives one question for a text, or one for each key. Poll each until it is done, failed or cancelled."""
    actor = actor_of(request)
    asked = once(request, key, body, lambda: [job.pk for job in _ask(actor, patient_id, body)], patient_id)
    # An answer that was given before comes at once.
    patient = access.open_patient(actor, patient_id, "view_answer")
    items = _described(actor, patient, chart_jobs(patient).filter(pk__in=asked).order_by("pk"))
    response["Location"] = reverse("api:get_question", args=[patient_id, items[0]["id"]])
    return {"items": items}


@routes.route(f"GET {_QUESTIONS}", "List a patient's questions", TokenScope.QUESTIONS_READ, QuestionPage)
def list_questions(request: HttpRequest, patient_id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    """Those that the chart lists, whoever asked them."""
    actor = actor_of(request)
    patient = access.open_patient(actor, patient_id, "view_answer")
    return paging.page(chart_jobs(patient).filter(listed=True), lambda found: _described(actor, patient, found))


@routes.route(f"GET {_QUESTION}", "Poll a question", TokenScope.QUESTIONS_READ, Question)
def get_question(request: HttpRequest, response: HttpResponse, patient_id: UUID, question_id: UUID) -> dict[str, Any]:
    """While it is queued or running, the header Retry-After says when to ask again."""
    actor = actor_of(request)
    # With every worker dead, nothing else would notice.
    jobs.sweep()
    job = open_job(actor, patient_id, question_id, "wait", repeated=True)
    if job.is_pending:
        response["Retry-After"] = "1"
        return _question(Card(job, job.version.patient.current_version().number))
    return _one(actor, open_job(actor, patient_id, question_id, "view_answer"))


@routes.route(f"POST {_QUESTION}/cancel", "Cancel a question", TokenScope.QUESTIONS_WRITE, Question)
def cancel_question(request: HttpRequest, patient_id: UUID, question_id: UUID) -> dict[str, Any]:
    """Only its asker can. One that has ended stays as it is."""
    actor = actor_of(request)
    job = submission.cancel_question(actor, patient_id, question_id)
    if job.is_pending:
        raise ApiError(403, "Only whoever asked a question can cancel it.")
    if job.status == Job.Status.DONE:
        job = open_job(actor, patient_id, question_id, "view_answer")
    return _one(actor, job)


@routes.route(f"POST {_QUESTION}/flags", "Flag an answer for review", TokenScope.FLAGS_WRITE, Flagged, 201)
def flag_answer(request: HttpRequest, patient_id: UUID, question_id: UUID, body: Flagging) -> dict[str, Any]:
    """The same reason from the same user counts once."""
    job = flags.flag_answer(actor_of(request), patient_id, question_id, body.reason, body.urgent)
    return {"question": job.public_id, "disputed": True}


def _ask(actor: Actor, patient_id: UUID, body: Asking) -> list[Job]:
    if (body.text is None) == (not body.keys):
        raise Refusal("Give either text or keys.")
    if body.follows and body.keys:
        raise Refusal("Only a text can follow up a question.")
    keys = list(dict.fromkeys(key.strip().upper() for key in body.keys))
    # Runs and summaries are not counted: they are held back by their priority.
    pending = Job.objects.filter(asked_by=actor.user, status__in=Job.PENDING, purpose=Job.Purpose.CHART, listed=True)
    if pending.count() + max(len(keys), 1) > settings.CCQA_API_MAX_PENDING:
        raise ApiError(429, f"A user has at most {settings.CCQA_API_MAX_PENDING} questions waiting. Try again later.")
    common: dict[str, Any] = {
        "language": body.language,
        "scope": (body.scope or RecordScope.model_validate({})).checked(),
        "priority": Job.Priority.BATCH if body.background else Job.Priority.WAITING_PERSON,
    }
    if body.text is None:
        return submission.ask_standard(actor, patient_id, keys, set_name=body.question_set or set_with(keys), **common)
    if body.follows:
        # Otherwise "And when?" would be answered as if nothing had come before it.
        patient = access.open_patient(actor, patient_id, "view_answer", subject=body.follows)
        if not chart_jobs(patient).filter(public_id=body.follows, listed=True, status=Job.Status.DONE).exists():
            raise Refusal("This patient has no answered question with the id given in follows.")
    return [submission.ask_free(actor, patient_id, body.text, follows=body.follows, insist=body.insist, **common)]


def _one(actor: Actor, job: Job) -> dict[str, Any]:
    return _described(actor, job.version.patient, Job.objects.filter(pk=job.pk))[0]


def _described(actor: Actor, patient: Patient, found: QuerySet[Job]) -> list[dict[str, Any]]:
    return [_question(card) for card in cards_for(actor, found, patient.current_version().number)]


def _question(card: Card) -> dict[str, Any]:
    job, fact = card.job, card.fact
    return {
        "id": job.public_id,
        "patient": job.version.patient.public_id,
        "status": job.status,
        "question_set": job.question_set or None,
        "key": job.key or None,
        "text": job.text,
        "asked_by": job.asked_by.username if job.asked_by else None,
        "created_at": job.created_at,
        "finished_at": job.finished_at,
        "progress": card.waiting.message if job.is_pending else None,
        "failure": job.failure or None,
        "trial_model": job.model.trial,
        "outdated": card.outdated,
        "evidence_removed": bool(fact and fact.evidence_gone),
        "answer": fact and answer_json(fact),
    }
