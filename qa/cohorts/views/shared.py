from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from ccqa_core.errors import Refusal
from patients.audit import Actor
from patients.roles import READS_RECORDS
from qa.cohorts import inquiries
from qa.cohorts.errors import CohortError
from qa.cohorts.models import Inquiry

View = Callable[..., HttpResponse]


def shows_refusals(view: View) -> View:
    """For a form that htmx sends: the message lands in the form, and what was typed stays."""

    @wraps(view)
    def refusing(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            return view(request, **arguments)
        except (Refusal, CohortError) as refusal:
            return render(request, "components/refusal.html", {"message": str(refusal)}, status=422)

    return refusing


def go_to(inquiry: Inquiry) -> HttpResponse:
    return HttpResponseClientRedirect(reverse("inquiry", args=[inquiry.public_id]))


def wants_patients(request: HttpRequest) -> bool:
    return request.POST.get("over") == "own"


def form_context(actor: Actor) -> dict[str, Any]:
    return {
        "reads_records": actor.person.has_role(READS_RECORDS),
        "smallest": settings.CCQA_SMALLEST_COUNT,
        "max_length": inquiries.MAX_QUESTION_LENGTH,
    }
