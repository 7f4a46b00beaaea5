"""A search is a POST, which keeps names out of URLs, and so out of logs and the browser's history."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from patients.audit import Actor
from patients.roles import MERGES_PATIENTS
from patients.search import kept
from patients.search.directory import list_patients
from patients.search.matching import MAX_LENGTH
from qa.chart.overview.lists import glances_for


def patient_list(request: HttpRequest) -> HttpResponse:
    actor, (text, number) = Actor.of(request), kept.search_of(request)
    search = text[:MAX_LENGTH]
    page, rows = list_patients(actor, search, number)
    glances = glances_for(actor, [row.patient for row in rows])
    context = {
        "search": search,
        "page": page,
        "rows": [(*row, glances.get(row.patient)) for row in rows],
        "has_lines": any(each.line for each in glances.values()),
        "max_length": MAX_LENGTH,
        "address": kept.address(request, kept.Search(search, number)),
        "may_merge": actor.person.has_role(MERGES_PATIENTS),
    }
    template = "search/_patients.html" if request.headers.get("HX-Request") else "search/patients.html"
    return render(request, template, context)
