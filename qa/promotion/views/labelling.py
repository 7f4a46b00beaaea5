from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.roles import EVALUATES
from qa.answers.queue import jobs
from qa.answers.sets import current_set
from qa.catalog.data import CatalogError
from qa.catalog.questions import DEFAULT_SET
from qa.evaluation import computations
from qa.promotion import charts, curves, unsure
from qa.promotion.computations import Drawing
from qa.promotion.forms import DEFAULT_SHOWN, AdviceForm, PickForm, QueueForm
from qa.promotion.unsure import Pool
from qa.tuning.report import curve_rows


@require_GET
def advice(request: HttpRequest) -> HttpResponse:
    return _with_pool(request, lambda pool: _page(request, pool))


@require_POST
def draw_curve(request: HttpRequest) -> HttpResponse:
    def act(pool: Pool) -> HttpResponse:
        computations.start(_drawing(pool))
        return _back(request)

    return _with_pool(request, act)


@require_POST
def queue_answers(request: HttpRequest) -> HttpResponse:
    def act(pool: Pool) -> HttpResponse:
        if not (form := QueueForm(request.POST)).is_valid():
            return _page(request, pool, queue_form=form)
        unsure.queue_answers(pool, form.cleaned_data["patients"])
        return _back(request, "#unsure")

    return _with_pool(request, act)


@require_POST
def start_project(request: HttpRequest) -> HttpResponse:
    def act(pool: Pool) -> HttpResponse:
        form = PickForm(request.POST)
        try:
            if form.is_valid():
                return redirect("project", unsure.start_project(pool, form.plan()).pk)
            message = str(form.errors["patient"][0]) if "patient" in form.errors else _("The project was not started.")
        except Refusal as refusal:
            message = str(refusal)
        return _page(request, pool, form=form, message=message, ticked=request.POST.getlist("patient"))

    return _with_pool(request, act)


def _drawing(pool: Pool) -> Drawing:
    return Drawing(pool.actor.person.pk, pool.actor.address, pool.model.pk, pool.questions.name)


def _back(request: HttpRequest, anchor: str = "") -> HttpResponse:
    return redirect(f"{reverse('labelling')}?{request.GET.urlencode()}{anchor}")


def _wanted(request: HttpRequest) -> dict[str, Any]:
    form = AdviceForm(request.GET)
    for name, errors in form.errors.items():
        raise Refusal(f"{form.fields[name].label}: {errors[0]}")
    return form.cleaned_data


def _with_pool(request: HttpRequest, act: Callable[[Pool], HttpResponse]) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, EVALUATES, "view_unsure")
    try:
        wanted = _wanted(request)
        questions = current_set(wanted["set"] or DEFAULT_SET)
        pool = unsure.open_pool(actor, questions, wanted["keys"].replace(",", " ").split())
    except (Refusal, CatalogError) as refusal:
        return render(
            request, "promotion/labelling.html", {"message": str(refusal), "filters": AdviceForm(request.GET)}
        )
    try:
        return act(pool)
    except Refusal as refusal:
        return _page(request, pool, message=str(refusal))


def _page(request: HttpRequest, pool: Pool, **more: Any) -> HttpResponse:
    wanted = _wanted(request)
    count = wanted["count"] or DEFAULT_SHOWN
    curve = curves.last_curve(pool.actor, pool.model, pool.questions)
    ranked = curves.by_gain(curve.figures["per_question"]) if curve else []
    ranked = [(key, each) for key, each in ranked if key in pool.keys]
    tuning = curves.own_curve(pool.actor, pool.model)
    context = {
        "pool": pool,
        "filters": AdviceForm(initial={"set": pool.questions.name, "keys": wanted["keys"], "count": count}),
        "query": request.GET.urlencode(),
        "curve": curve,
        "task": _drawing(pool).computations.last(),
        "stale": curve and curves.is_stale(pool.actor, curve),
        "questions": [(key, each, charts.learning_curve(each["points"])) for key, each in ranked],
        "tuning": tuning,
        "tuning_rows": curve_rows(tuning) if tuning else [],
        "counts": pool.counts(),
        "doubts": unsure.least_sure(pool, count),
        "workers": jobs.live_workers(),
        "queue_form": QueueForm(),
        "form": PickForm(initial={"name": _("Least sure patients")}),
    }
    return render(request, "promotion/labelling.html", context | more)
