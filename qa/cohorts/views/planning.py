"""The plan's form: building a plan from nothing, editing one, and running it."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.roles import ASKS_COHORTS
from qa.cohorts import concept_changes, inquiries, presenters
from qa.cohorts.errors import Declined
from qa.cohorts.generation.composing.describing import describe
from qa.cohorts.plan_forms import PlanForm
from qa.cohorts.planning.building import build
from qa.cohorts.planning.outline import Outline, Row
from qa.cohorts.views.shared import form_context, go_to, shows_refusals, wants_patients


def plan_context(form: PlanForm, title: str, patient_level: bool) -> dict[str, Any]:
    context = {"plan": form, "plan_title": title, "over_own": patient_level}
    try:
        return context | {"plan_reading": describe(build(form.outline)), "biases": presenters.biases(form.outline)}
    except Declined as error:
        return context | {"plan_problem": str(error)}


@require_GET
def new(request: HttpRequest) -> HttpResponse:
    access.require_role(actor := Actor.of(request), ASKS_COHORTS, "view_cohorts")
    context = plan_context(PlanForm(Outline(rows=[Row()])), "", False)
    return render(request, "cohorts/plan.html", form_context(actor) | context)


@require_POST
def edit(request: HttpRequest) -> HttpResponse:
    """Gives the form anew. It stores nothing, and reads no patient."""
    access.require_role(actor := Actor.of(request), ASKS_COHORTS, "view_cohorts")
    form = PlanForm.sent(request.POST)
    if "add" in request.POST and not form.is_full:
        form.outline.rows.append(Row())
    if (removed := request.POST.get("removed", "")) in map(str, range(len(form.outline.rows))):
        form.outline.remove(int(removed))
    context = plan_context(form, request.POST.get("title", ""), wants_patients(request))
    return render(request, "cohorts/_plan.html", form_context(actor) | context)


@require_POST
@shows_refusals
def concepts(request: HttpRequest, number: int) -> HttpResponse:
    """By POST, since a URL is logged."""
    access.require_role(Actor.of(request), ASKS_COHORTS, "search_concepts")
    prefix = f"row{number}"
    text, domain = request.POST.get(f"{prefix}-search", ""), request.POST.get(f"{prefix}-kind", "").split(" ")[0]
    ticked = {each.partition("|")[0] for each in request.POST.getlist(f"{prefix}-concepts")}
    found = [each for each in concept_changes.search(text, domain) if str(each.id) not in ticked] if text else None
    return render(request, "cohorts/_plan_concepts.html", {"found": found, "prefix": prefix, "searched": bool(text)})


@require_POST
@shows_refusals
def run(request: HttpRequest) -> HttpResponse:
    inquiries.require_rights(actor := Actor.of(request), own := wants_patients(request), "cohort_query")
    if (form := PlanForm.sent(request.POST)).problems:
        raise Refusal(form.problems[0])
    title = inquiries.clean_question(request.POST.get("title", ""))
    return go_to(inquiries.submit_plan(actor, form.outline, patient_level=own, question=title))
