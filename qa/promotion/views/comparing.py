from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.roles import EVALUATES
from qa.answers.models import LanguageModel
from qa.answers.queue import jobs
from qa.answers.sets import current_set, set_choices
from qa.catalog.data import CatalogError, fingerprint
from qa.engine.errors import EngineError
from qa.evaluation.calibration import MIN_PATIENTS
from qa.evaluation.runs import open_run
from qa.promotion import activation, contests, recalibration
from qa.promotion.concerns import concerns_of
from qa.promotion.contests import Contest, State
from qa.promotion.model_comparison import compare_models
from qa.promotion.views.language_models import models_page


@require_GET
def comparison(request: HttpRequest, model_id: int) -> HttpResponse:
    return _with_contest(request, model_id, lambda contest: _page(request, contest))


@require_GET
def progress(request: HttpRequest, model_id: int) -> HttpResponse:
    try:
        contest = _open(request, model_id)
    except (Refusal, CatalogError):
        return HttpResponseClientRedirect(reverse("models"))
    if contest.state not in (State.RUNNING, State.UNFITTED):
        return HttpResponseClientRedirect(_address(contest))
    return render(request, "promotion/_waiting.html", _waiting(contest))


@require_POST
def start(request: HttpRequest, model_id: int) -> HttpResponse:
    def act(contest: Contest) -> HttpResponse:
        actor = Actor.of(request)
        if "calibrate" in request.POST:
            recalibration.start_recalibration(actor, contest)
            contest = _open(request, model_id)
        contests.start_missing(actor, contest)
        return redirect(_address(contest))

    return _with_contest(request, model_id, act)


@require_POST
def fit(request: HttpRequest, model_id: int) -> HttpResponse:
    def act(contest: Contest) -> HttpResponse:
        recalibration.finish_recalibration(Actor.of(request), contest)
        return (HttpResponseClientRedirect if "HX-Request" in request.headers else redirect)(_address(contest))

    return _with_contest(request, model_id, act)


@require_POST
def promote(request: HttpRequest, model_id: int) -> HttpResponse:
    def act(contest: Contest) -> HttpResponse:
        anyway, seen = "anyway" in request.POST, request.POST.get("seen", "")
        try:
            activation.promote(Actor.of(request), contest, anyway=anyway, seen=seen)
        except activation.Unconfirmed:
            raise Refusal(_("Tick the box to say that you have read what speaks against it.")) from None
        return redirect("models")

    return _with_contest(request, model_id, act)


@require_GET
def past_comparison(request: HttpRequest, switch_id: int) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, EVALUATES, "compare_models")
    switch = get_object_or_404(activation.history(), pk=switch_id, comparison__isnull=False)
    figures: Any = switch.comparison
    for run in figures["candidate"]["runs"] + figures["current"]["runs"]:
        open_run(actor, run)
    return render(request, "promotion/past_comparison.html", {"switch": switch, **_figures(figures)})


def _open(request: HttpRequest, model_id: int) -> Contest:
    actor = Actor.of(request)
    access.require_role(actor, EVALUATES, "compare_models")
    return contests.open_contest(actor, get_object_or_404(LanguageModel, pk=model_id).name, request.GET.get("set"))


def _with_contest(request: HttpRequest, model_id: int, act: Callable[[Contest], HttpResponse]) -> HttpResponse:
    try:
        contest = _open(request, model_id)
    except (Refusal, CatalogError) as refusal:
        return models_page(request, str(refusal))
    try:
        return act(contest)
    except (Refusal, EngineError) as refusal:
        return _page(request, contest, str(refusal))


def _address(contest: Contest) -> str:
    return f"{reverse('compare-model', args=[contest.candidate.pk])}?{urlencode({'set': contest.questions.name})}"


def _waiting(contest: Contest) -> dict[str, Any]:
    return {"contest": contest, "state": contest.state, "progress": contest.progress, "workers": jobs.live_workers()}


def _figures(figures: dict[str, Any]) -> dict[str, Any]:
    return {
        "comparison": figures,
        "concerns": concerns_of(figures),
        "left_out": figures["left_out"],
        "questions": current_set(figures["question_set"]),
    }


def _page(request: HttpRequest, contest: Contest, message: str = "") -> HttpResponse:
    context = _waiting(contest)
    last_try = contests.recalibrations(Actor.of(request), contest.candidate).first()
    context |= {
        "message": message,
        "sets": set_choices(),
        "left_out": dict(contest.left_out),
        "offer": recalibration.offer_for(contest),
        "calibrated": bool(contest.calibrated_keys(contest.candidate)),
        "calibration_failure": last_try.failure if last_try else "",
        "least_patients": MIN_PATIENTS,
        "failures": [(model, *each) for model, stored in contest.sides for each in stored.failures().items()],
    }
    if context["state"] == State.READY:
        figures = compare_models(contest)
        context |= _figures(figures) | {"seen": fingerprint(figures)}
    return render(request, "promotion/comparison.html", context)
