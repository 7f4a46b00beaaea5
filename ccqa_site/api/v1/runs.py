import datetime as dt
from typing import Annotated, Any, Literal
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from ninja import Query
from pydantic import BaseModel, ConfigDict, Field, StrictBool

from ccqa_site.api.errors import ApiError
from ccqa_site.api.idempotency import IdempotencyKey, once
from ccqa_site.api.routing import Routes, actor_of
from ccqa_site.api.scopes import TokenScope
from ccqa_site.api.shapes import STORABLE, Given, Key, Page, Paging, SetName
from patients import access
from patients.audit import Actor
from patients.roles import EVALUATES
from qa.catalog.questions import DEFAULT_SET
from qa.catalog.recipes import Variant
from qa.evaluation import computations, models, runs, stored_reports

routes = Routes(tags=["Evaluation runs"])

MAX_PATIENTS = 20_000
Name = Annotated[str, Field(min_length=1, max_length=100), STORABLE]


class RunPlan(Given):
    model: Name | None = Field(None, description="Default: the model in use.")
    recipe: Name | None = Field(None, description="Default: the model's own.")
    question_set: SetName = DEFAULT_SET
    keys: list[Key] = Field([], max_length=100, description="Default: every question that has labels.")
    patients: Annotated[list[UUID], Field(min_length=1, max_length=MAX_PATIENTS)] | None = Field(
        None, description="Their ids. Default: every labelled patient."
    )
    mode: Literal["choice", "free"] = "choice"
    wording: Literal["both", "1", "2"] = "both"
    scorer: Literal["mean", "sum"] | None = None
    guidance: StrictBool = Field(False, description="Add each question's guidance.")
    example: StrictBool = Field(False, description="Put a worked example first.")
    quotes: StrictBool = Field(False, description="Quote passages. An answer then needs one to be accepted.")
    review_labels: StrictBool = Field(False, description="Also use labels born in review.")


class Run(BaseModel):
    id: int
    state: Literal["running", "finished", "cancelled"]
    model: str
    description: str
    planned: int
    finished: int = Field(description="The failed among them.")
    failed: int
    created_at: dt.datetime


class RunPage(Page):
    items: list[Run]


class RunReport(BaseModel):
    """All that `ccqa evaluate --json` gives, of which these are the main figures. Shares run from 0 to 1."""

    model_config = ConfigDict(extra="allow")

    run: int
    state: str
    n: int
    accuracy: float | None
    ci: list[float | None]
    consistency: float | None
    ece: float | None
    mce: float | None
    bias: float | None
    coverage: float | None
    error_when_accepted: float | None
    model_alone: float | None
    baselines: dict[str, float | None]
    per_question: dict[str, Any]


@routes.route("POST /runs", "Start an evaluation run", TokenScope.RUNS_WRITE, Run, 202)
def start_run(
    request: HttpRequest, response: HttpResponse, body: RunPlan, key: IdempotencyKey = None
) -> dict[str, Any]:
    actor = actor_of(request)
    (number,) = once(request, key, body, lambda: [_start(actor, body).pk])
    response["Location"] = reverse("api:get_run", args=[number])
    return _described(runs.open_run(actor, number))


@routes.route("GET /runs", "List runs", TokenScope.RUNS_READ, RunPage)
def list_runs(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """Those whose patients the user may all see."""
    actor = actor_of(request)
    access.require_role(actor, EVALUATES, "view_evaluation")
    return paging.page(runs.visible_runs(actor), lambda found: list(map(_described, found)))


@routes.route("GET /runs/{int:run_id}", "Poll a run", TokenScope.RUNS_READ, Run)
def get_run(request: HttpRequest, run_id: int) -> dict[str, Any]:
    return _described(runs.open_run(actor_of(request), run_id))


@routes.route("GET /runs/{int:run_id}/report", "Get a run's report", TokenScope.RUNS_READ, RunReport)
def get_run_report(request: HttpRequest, run_id: int, wait: bool = True) -> dict[str, Any]:
    """Of a run that has not finished, the figures so far.

    The first call on a large run waits while they are worked out. With `wait=false` it gets a 503 until then.
    """
    actor = actor_of(request)
    work = stored_reports.RunReport(runs.open_run(actor, run_id).pk)
    task = (computations.waited_for if wait else computations.current)(work)
    if not task.ready:
        raise ApiError(503, task.failure or "The report is being worked out. Try again later.")
    return stored_reports.report_in(task, runs.open_run(actor, run_id, "export_run"))


@routes.route("POST /runs/{int:run_id}/cancel", "Cancel a run", TokenScope.RUNS_WRITE, Run)
def cancel_run(request: HttpRequest, run_id: int) -> dict[str, Any]:
    actor = actor_of(request)
    run = runs.open_run(actor, run_id)
    runs.cancel_run(actor, run)
    return _described(run)


def _start(actor: Actor, body: RunPlan) -> models.Run:
    access.require_role(actor, EVALUATES, "evaluate")
    # A run would pass over them in silence.
    if body.patients and (
        closed := {*body.patients} - {*access.visible_patients(actor).values_list("public_id", flat=True)}
    ):
        access.refuse(actor, "evaluate", min(closed))
    variant = Variant(
        free_text=body.mode == "free",
        wordings=runs.WORDINGS[body.wording],
        guidance=body.guidance,
        scorer=body.scorer,
        quotes=body.quotes,
    )
    chosen = body.model_dump(include={"model", "recipe", "question_set", "keys", "patients", "review_labels"})
    return runs.start_run(actor, runs.RunOptions(**chosen, variant=variant, with_example=body.example))


def _described(run: models.Run) -> dict[str, Any]:
    progress = runs.progress_of(run)
    return {
        "id": run.pk,
        "state": progress.state,
        "model": run.model.name,
        "description": run.description,
        "planned": progress.total,
        "finished": progress.finished,
        "failed": progress.failed,
        "created_at": run.created_at,
    }
