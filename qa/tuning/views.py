import math
from contextlib import suppress

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRefresh

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.importers.rows import UnreadableFile
from patients.roles import EVALUATES
from qa.answers.queue import jobs
from qa.catalog.data import CatalogError
from qa.tuning import claims, lifecycle
from qa.tuning.forms import TuningForm
from qa.tuning.report import curve_rows, describe

PAGE_SIZE = 50


def _curator(request: HttpRequest) -> Actor:
    actor = Actor.of(request)
    access.require_role(actor, EVALUATES, "view_tuning")
    return actor


@require_GET
def tuning_list(request: HttpRequest) -> HttpResponse:
    tunings = lifecycle.visible_tunings(_curator(request)).order_by("-pk")
    page = Paginator(tunings, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "tuning/list.html", {"page": page, "least": lifecycle.MIN_PATIENTS})


def new_tuning(request: HttpRequest) -> HttpResponse:
    actor = _curator(request)
    form = TuningForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        try:
            return redirect("one-tuning", lifecycle.start_tuning(actor, form.plan(actor)).pk)
        except (Refusal, UnreadableFile, CatalogError) as refusal:
            form.add_error(None, str(refusal))
    return render(request, "tuning/new.html", {"form": form})


@require_GET
def tuning_page(request: HttpRequest, number: int) -> HttpResponse:
    tuning, polling = lifecycle.open_tuning(Actor.of(request), number), "HX-Request" in request.headers
    if polling and not tuning.is_pending:
        return HttpResponseClientRefresh()
    context = {
        "tuning": tuning,
        "report": describe(tuning),
        "curve": curve_rows(tuning),
        "unattended": claims.unattended().filter(pk=number).exists(),
        "workers": jobs.live_workers(),
        "minutes_left": math.ceil((tuning.seconds_left or 0) / 60),
        "minutes": math.ceil(tuning.resources.get("seconds", 0) / 60),
    }
    return render(request, "tuning/_state.html" if polling else "tuning/tuning.html", context)


@require_POST
def cancel(request: HttpRequest, number: int) -> HttpResponse:
    actor = Actor.of(request)
    tuning = lifecycle.open_tuning(actor, number)
    if tuning.is_pending and "confirmed" not in request.POST:
        context = {"tuning": tuning, "back": reverse("one-tuning", args=[number])}
        return render(request, "tuning/confirm_cancel.html", context)
    with suppress(Refusal):  # the page shows how it ended
        lifecycle.cancel_tuning(actor, tuning)
    return redirect("one-tuning", number)
