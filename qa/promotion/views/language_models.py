from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.roles import EVALUATES, SEES_STATUS
from qa.answers.models import Job, LanguageModel
from qa.engine.errors import EngineError
from qa.engine.gguf_file import parts_of
from qa.evaluation import computations, runs
from qa.evaluation.models import Item, Run
from qa.evaluation.stored_reports import RunReport
from qa.promotion import activation

CHANGES_SHOWN = 20
_SHOWN = ("n", "accuracy", "ci", "synthetic")


@require_GET
def model_list(request: HttpRequest) -> HttpResponse:
    return models_page(request)


@require_POST
def go_back(request: HttpRequest, switch_id: int) -> HttpResponse:
    try:
        activation.go_back(Actor.of(request), switch_id)
    except (Refusal, EngineError) as refusal:
        return models_page(request, str(refusal))
    return redirect("models")


def models_page(request: HttpRequest, message: str = "") -> HttpResponse:
    """An administrator sees that a model was evaluated. The figures are for those who may open the run."""
    actor = Actor.of(request)
    access.require_role(actor, SEES_STATUS, "view_models")
    context = {
        "rows": [_row(actor, model) for model in LanguageModel.objects.order_by("-in_use", "name")],
        "curates": actor.person.has_role(EVALUATES),
        "changes": activation.history()[:CHANGES_SHOWN],
        "last_change": activation.last_standing(),
        "message": message,
    }
    return render(request, "promotion/models.html", context)


def _row(actor: Actor, model: LanguageModel) -> dict[str, Any]:
    parts = parts_of(model.path)
    return {
        "model": model,
        "patients": model.learnt_from.count() + model.erased_patients,
        "parts": len(parts),
        "missing": not all(part.exists() for part in parts),
        "context_used": min(model.context, settings.CCQA_MAX_CONTEXT),
        "test": model.facts.get("self_test"),
        "profile": model.facts.get("profile"),
        "evaluation": _last_evaluation(actor, model),
    }


def _last_evaluation(actor: Actor, model: LanguageModel) -> dict[str, Any] | None:
    items = Item.objects.filter(run=OuterRef("pk"))
    unfinished = items.filter(job__status__in=[*Job.PENDING, Job.Status.CANCELLED])
    run = Run.objects.filter(Exists(items), ~Exists(unfinished), model=model).order_by("pk").last()
    if run is None:
        return None
    if not (actor.person.has_role(EVALUATES) and runs.visible_runs(actor).filter(pk=run.pk).exists()):
        return {"run": run}
    task = computations.current(RunReport(run.pk))
    if not task.ready:
        return {"run": run, "task": task}
    return {"run": run, "task": task} | {name: task.figures["report"][name] for name in _SHOWN}
