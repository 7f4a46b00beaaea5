"""A search is a POST, which keeps names out of URLs, and so out of logs and the browser's history. See `kept`."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.roles import READS_RECORDS
from patients.search import across_patients, kept
from patients.search.matching import MAX_LENGTH


def search(request: HttpRequest) -> HttpResponse:
    actor, (text, number) = Actor.of(request), kept.search_of(request)
    access.require_role(actor, READS_RECORDS, across_patients.ACTION)
    context: dict[str, Any] = {"search": text, "max_length": MAX_LENGTH, "address": request.path}
    try:
        if text:
            context["results"] = results = across_patients.search_records(actor, text, number)
            context["charts"] = [
                (each, kept.address(request, kept.Search(text), reverse("chart", args=[each.patient.public_id])))
                for each in results.patients
            ]
            context["address"] = kept.address(request, kept.Search(text, number))
    except Refusal as refusal:
        context["message"] = str(refusal)
    template = "search/_hits.html" if request.headers.get("HX-Request") else "search/search.html"
    return render(request, template, context, status=422 if "message" in context else 200)
