"""The concept picker, and the list of tables."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from patients import access
from patients.audit import Actor
from patients.roles import ASKS_COHORTS
from qa.cohorts import concept_changes, database, inquiries
from qa.cohorts.errors import CohortError
from qa.cohorts.models import Inquiry
from qa.cohorts.views.shared import go_to, shows_refusals


@require_POST
@shows_refusals
def search(request: HttpRequest, inquiry_id: UUID, number: int) -> HttpResponse:
    """By POST, since a URL is logged."""
    term = _term(inquiries.find(Actor.of(request), inquiry_id, "search_concepts"), number)
    listed = {concept["id"] for concept in (*term["concepts"], *term.get("suggestions", ()))}
    found = concept_changes.search(request.POST.get("search", ""))
    context = {"concepts": [concept for concept in found if concept.id not in listed], "searched": True}
    return render(request, "cohorts/_concepts.html", context)


@require_POST
@shows_refusals
def relink(request: HttpRequest, inquiry_id: UUID, number: int) -> HttpResponse:
    actor = Actor.of(request)
    inquiry = inquiries.find(actor, inquiry_id, "cohort_query")
    ids = [int(each) for each in request.POST.getlist("concept") if each.isdecimal() and len(each) < 19]
    return go_to(
        concept_changes.relink(actor, inquiry, _term(inquiry, number)["term"], ids, "descendants" in request.POST)
    )


@require_GET
def tables(request: HttpRequest) -> HttpResponse:
    access.require_role(Actor.of(request), ASKS_COHORTS, "view_cohorts")
    try:
        with database.open_session() as session:
            schema = session.schema
    except CohortError as error:
        return render(request, "cohorts/tables.html", {"message": str(error)})
    listed = [(name, schema.about(name), columns) for name, columns in sorted(schema.tables.items())]
    return render(request, "cohorts/tables.html", {"schema": schema, "tables": listed})


def _term(inquiry: Inquiry, number: int) -> dict[str, Any]:
    if number >= len(terms := concept_changes.terms_of(inquiry)):
        raise Http404
    return terms[number]
