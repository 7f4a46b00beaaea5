from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect

from ccqa_core.errors import Refusal
from ccqa_core.tasks import Progress
from patients import access
from patients.audit import Actor
from patients.roles import EVALUATES
from qa.answers.models import Job, LanguageModel
from qa.answers.queue import jobs
from qa.answers.sets import current_set, set_choices
from qa.catalog.data import CatalogError, fingerprint
from qa.catalog.question_sets import QuestionSet
from qa.engine.errors import EngineError
from qa.evaluation import computations
from qa.evaluation.calibration import MIN_PATIENTS
from qa.evaluation.models import Computation
from qa.evaluation.runs import open_run, progress_of
from qa.promotion import activation, contests, recalibration
from qa.promotion.computations import Standing
from qa.promotion.concerns import concerns_of
from qa.promotion.contests import Contest, State
from qa.promotion.views.language_models import models_page


@dataclass(frozen=True)
class Pairing:
    actor: Actor
    candidate: LanguageModel
    current: LanguageModel
    questions: QuestionSet

    @property
    def address(self) -> str:
        return reverse("compare-model", args=[self.candidate.pk], query={"set": self.questions.name})

    def contest(self) -> Contest:
        return contests.open_contest(self.actor, self.candidate.name, self.questions.name, self.current.name)

    def standing(self) -> Computation:
        work = Standing(self.actor.person.pk, self.candidate.pk, self.current.pk, self.questions.name)
        return computations.current(work)


@require_GET
def comparison(request: HttpRequest, model_id: int) -> HttpResponse:
    return _with_pairing(request, model_id, lambda pairing: _page(request, pairing))


@require_GET
def progress(request: HttpRequest, model_id: int) -> HttpResponse:
    try:
        pairing = _open(request, model_id)
    except (Refusal, CatalogError):
        return HttpResponseClientRedirect(reverse("models"))
    task = pairing.standing()
    if not task.ready or task.figures["state"] not in (State.RUNNING, State.UNFITTED):
        return HttpResponseClientRedirect(pairing.address)
    return render(request, "promotion/_waiting.html", _waiting(pairing, task.figures))


@require_POST
def start(request: HttpRequest, model_id: int) -> HttpResponse:
    def act(pairing: Pairing) -> HttpResponse:
        if "calibrate" in request.POST:
            recalibration.start_recalibration(pairing.actor, pairing.contest())
        contests.start_missing(pairing.actor, pairing.contest())
        return redirect(pairing.address)

    return _with_pairing(request, model_id, act)


@require_POST
def fit(request: HttpRequest, model_id: int) -> HttpResponse:
    def act(pairing: Pairing) -> HttpResponse:
        by_htmx = "HX-Request" in request.headers
        unfitted = contests.recalibrations(pairing.actor, pairing.candidate).filter(ended=False).first()
        if unfitted and not progress_of(unfitted.run).pending:
            recalibration.finish_recalibration(pairing.actor, unfitted, wait=False)
            if by_htmx and not unfitted.ended:
                return HttpResponse(status=204)
        return (HttpResponseClientRedirect if by_htmx else redirect)(pairing.address)

    return _with_pairing(request, model_id, act)


@require_POST
def promote(request: HttpRequest, model_id: int) -> HttpResponse:
    def act(pairing: Pairing) -> HttpResponse:
        task = pairing.standing()
        figures = task.figures["comparison"] if task.ready else None
        if not figures or request.POST.get("seen") != fingerprint(figures):
            raise Refusal(_("The comparison has changed since you opened it. Read it again."))
        try:
            anyway = "anyway" in request.POST
            activation.promote_on(pairing.actor, pairing.candidate, pairing.current, figures, anyway=anyway)
        except activation.Unconfirmed:
            raise Refusal(_("Tick the box to say that you have read what speaks against it.")) from None
        return redirect("models")

    return _with_pairing(request, model_id, act)


@require_GET
def past_comparison(request: HttpRequest, switch_id: int) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, EVALUATES, "compare_models")
    switch = get_object_or_404(activation.history(), pk=switch_id, comparison__isnull=False)
    figures: Any = switch.comparison
    for run in figures["candidate"]["runs"] + figures["current"]["runs"]:
        open_run(actor, run)
    return render(request, "promotion/past_comparison.html", {"switch": switch, **_figures(figures)})


def _open(request: HttpRequest, model_id: int) -> Pairing:
    actor = Actor.of(request)
    access.require_role(actor, EVALUATES, "compare_models")
    name = get_object_or_404(LanguageModel, pk=model_id).name
    return Pairing(actor, *contests.contenders(actor, name, request.GET.get("set")))


def _with_pairing(request: HttpRequest, model_id: int, act: Callable[[Pairing], HttpResponse]) -> HttpResponse:
    try:
        pairing = _open(request, model_id)
    except (Refusal, CatalogError) as refusal:
        return models_page(request, str(refusal))
    try:
        return act(pairing)
    except (Refusal, EngineError) as refusal:
        return _page(request, pairing, str(refusal))


def _waiting(pairing: Pairing, standing: dict[str, Any]) -> dict[str, Any]:
    runs = [each for each in (standing["calibrating_run"], *standing["runs"]) if each]
    running = standing["state"] == State.RUNNING
    return {
        "contest": pairing,
        "state": standing["state"],
        "runs": runs,
        "progress": Progress.of(Job.objects.filter(item__run__in=runs)) if running else None,
        "workers": jobs.live_workers(),
    }


def _figures(figures: dict[str, Any]) -> dict[str, Any]:
    return {
        "comparison": figures,
        "concerns": concerns_of(figures),
        "left_out": figures["left_out"],
        "questions": current_set(figures["question_set"]),
    }


def _page(request: HttpRequest, pairing: Pairing, message: str = "") -> HttpResponse:
    task = pairing.standing()
    context = {"contest": pairing, "task": task, "message": message, "sets": set_choices()}
    if task.ready:
        standing = task.figures
        last_try = contests.recalibrations(pairing.actor, pairing.candidate).first()
        context |= _waiting(pairing, standing) | {
            "standing": standing,
            **{name: standing[name] for name in ("left_out", "offer", "calibrated", "failures")},
            "calibration_failure": last_try.failure if last_try else "",
            "least_patients": MIN_PATIENTS,
        }
        if figures := standing["comparison"]:
            context |= _figures(figures) | {"seen": fingerprint(figures)}
    return render(request, "promotion/comparison.html", context)
