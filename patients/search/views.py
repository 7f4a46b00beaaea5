"""A search is a POST, which keeps names out of URLs, and so out of logs and the browser's history."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from patients.audit import Actor
from patients.search.directory import list_patients
from patients.search.matching import MAX_LENGTH


def patient_list(request: HttpRequest) -> HttpResponse:
    search = _typed(request)[:MAX_LENGTH]
    page, rows = list_patients(Actor.of(request), search, request.POST.get("page"))
    template = "search/_patients.html" if request.headers.get("HX-Request") else "search/patients.html"
    return render(request, template, {"search": search, "page": page, "rows": rows, "max_length": MAX_LENGTH})


def _typed(request: HttpRequest) -> str:
    return request.POST.get("search", "").replace("\0", " ").strip()
