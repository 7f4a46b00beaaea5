"""The page on which patients are picked: for a new table, a new clinic list, or any batch that exists."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django import forms
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.records import patient_picker
from patients.roles import ASKS_QUESTIONS
from qa.answers.sets import current_set, set_names
from qa.catalog.data import CatalogError
from qa.catalog.questions import DEFAULT_SET
from qa.facts.set_choice import OfferedSets
from qa.registry import batches
from qa.registry.forms import BY_TUMOURS, NO_SET, ClinicForm, PickForm, TableForm
from qa.registry.models import Batch
from qa.registry.screening import watching

PAGE_SIZE = 25


def new_table(request: HttpRequest) -> HttpResponse:
    first_set = NO_SET if "own" in request.GET else DEFAULT_SET
    actor, form = _asker(request), TableForm(request.POST or None, initial={"question_set": first_set})
    chosen, keys = request.POST.get("question_set", ""), request.POST.getlist("keys")

    def start(pick: PickForm) -> Batch | str:
        name, patients, queues = form.cleaned_data["name"], pick.patients(), not form.cleaned_data["settled_here"]
        if chosen == NO_SET:
            return reverse("new-column", args=[batches.start_table(actor, name, patients, "").public_id])
        if chosen == BY_TUMOURS:
            if not (most := OfferedSets().for_most(patients)):
                raise Refusal(_("No tumour of these patients is known yet. Choose a question set."))
            return batches.start_table(actor, name, patients, most.name, queues_doubts=queues)
        if not keys:
            raise Refusal(_("Tick at least one question."))
        return batches.start_table(actor, name, patients, chosen, keys, queues_doubts=queues)

    shown = chosen if chosen in (*set_names(), BY_TUMOURS, NO_SET) else first_set
    questions = _questions(shown, keys if request.POST else None)
    return _picker(request, "registry/new_table.html", form, start, "tick", questions)


def new_clinic(request: HttpRequest) -> HttpResponse:
    actor, form = _asker(request), ClinicForm(request.POST or None)

    def start(pick: PickForm) -> Batch:
        return batches.start_clinic(actor, form.cleaned_data["name"], pick.patients(), form.cleaned_data["day"])

    return _picker(request, "registry/new_clinic.html", form, start, "list", {})


def add_patients(request: HttpRequest, kind: str, batch_id: UUID) -> HttpResponse:
    actor = _asker(request)
    batch = batches.open_batch(actor, kind, batch_id, f"add_to_{kind}")

    def add(pick: PickForm) -> Batch:
        batches.add_patients(actor, batch, pick.patients())
        if kind == Batch.Kind.SCREEN and pick.cleaned_data["way"] == "filter":
            watching.follow(actor, batch, pick.filter_form.filters())
        return batch

    first_way = "filter" if kind == Batch.Kind.SCREEN else "tick"
    return _picker(request, "registry/add.html", forms.Form(request.POST), add, first_way, {"batch": batch})


@require_POST
def candidates(request: HttpRequest) -> HttpResponse:
    pick = PickForm(_asker(request), request.POST)
    return render(request, "registry/_candidates.html", _candidates(pick))


@require_GET
def questions(request: HttpRequest) -> HttpResponse:
    _asker(request)
    if (name := request.GET.get("question_set", "")) not in (*set_names(), BY_TUMOURS, NO_SET):
        raise Http404
    return render(request, "registry/_questions.html", _questions(name, None))


def _asker(request: HttpRequest) -> Actor:
    actor = Actor.of(request)
    access.require_role(actor, ASKS_QUESTIONS, "pick_patients")
    return actor


def _picker(
    request: HttpRequest,
    template: str,
    form: forms.Form,
    finish: Callable[[PickForm], Batch | str],
    first_way: str,
    context: dict[str, Any],
) -> HttpResponse:
    pick = PickForm(Actor.of(request), request.POST or QueryDict(f"way={first_way}"), request.FILES)
    message = ""
    if request.method == "POST" and form.is_valid() and pick.is_valid():
        try:
            return redirect(finish(pick))
        except (Refusal, CatalogError) as refusal:
            message = str(refusal)
    return render(request, template, context | _candidates(pick) | {"form": form, "pick": pick, "message": message})


def _candidates(pick: PickForm) -> dict[str, Any]:
    """No patient is listed beside a pasted list, so none is logged as seen."""
    context: dict[str, Any] = {"way": pick.data.get("way"), "ticked": set(pick.ticked), "elsewhere": pick.ticked}
    if context["way"] == "list":
        return context
    try:
        found = patient_picker.matching(pick.actor, pick.filter_form.filters())
    except Refusal as refusal:
        return context | {"filter_error": str(refusal)}
    page = Paginator(found, PAGE_SIZE).get_page(pick.data.get("page"))
    listed = {patient.public_id for patient in page}
    audit.record_each(pick.actor, "search", listed)
    if context["way"] == "tick":
        context["elsewhere"] = [each for each in pick.ticked if each not in listed]
    return context | {"page": page}


def _questions(set_name: str, keys: list[str] | None) -> dict[str, Any]:
    if set_name in (BY_TUMOURS, NO_SET):
        return {"no_set": set_name == NO_SET}
    chosen = current_set(set_name)
    return {"set": chosen, "questions": chosen.questions.values(), "keys": chosen.questions if keys is None else keys}
