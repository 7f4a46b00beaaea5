"""Flags and examples."""

from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from patients.audit import Actor
from qa.cohorts import doubts, examples, inquiries
from qa.cohorts.views.shared import go_to, shows_refusals


@require_POST
@shows_refusals
def flag(request: HttpRequest, inquiry_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    inquiry = inquiries.find(actor, inquiry_id, "flag_cohort_query")
    doubts.raise_doubt(actor, inquiry, request.POST.get("reason", ""))
    return go_to(inquiry)


@require_POST
@shows_refusals
def settle(request: HttpRequest, inquiry_id: UUID, doubt_id: int) -> HttpResponse:
    actor = Actor.of(request)
    inquiry = inquiries.find(actor, inquiry_id, "settle_cohort_flag")
    upheld = request.POST.get("verdict") != "right"
    doubts.settle(actor, inquiry, doubt_id, upheld=upheld, comment=request.POST.get("comment", ""))
    return go_to(inquiry)


@require_POST
@shows_refusals
def save_example(request: HttpRequest, inquiry_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    inquiry = inquiries.find(actor, inquiry_id, "save_cohort_example")
    examples.save_example(actor, inquiry, request.POST.get("question", ""))
    return go_to(inquiry)


@require_GET
def list_examples(request: HttpRequest) -> HttpResponse:
    page = Paginator(examples.saved(Actor.of(request)), 20).get_page(request.GET.get("page"))
    return render(request, "cohorts/examples.html", {"page": page})


@require_POST
def remove_example(request: HttpRequest, example_id: int) -> HttpResponse:
    examples.remove_example(Actor.of(request), example_id)
    return redirect("cohort-examples")
