from uuid import UUID

from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.access import emergencies
from patients.access.forms import ConfirmingForm, EmergencyForm, ReviewForm
from patients.audit import Actor, Basis, logs
from patients.audit.entries import Reading
from patients.models import EmergencyAccess
from patients.roles import OPENS_IN_EMERGENCY

PAGE_SIZE = 50
MOST_ROWS_SHOWN = 200


@require_http_methods(["GET", "POST"])
def emergency(request: HttpRequest) -> HttpResponse:
    actor, confirms = Actor.of(request), request.POST.get("do") == "confirm"
    form = EmergencyForm(None if confirms else request.POST or None)
    confirming = ConfirmingForm(request.POST if confirms else None)
    access.require_role(actor, OPENS_IN_EMERGENCY, emergencies.OPEN)
    if form.is_valid():
        try:
            return redirect("chart", emergencies.open_in_emergency(actor, **form.cleaned_data))
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    if confirming.is_valid():
        try:
            emergencies.confirm(actor, **confirming.cleaned_data)
            return redirect(reverse("emergency") + "?confirmed")
        except Refusal as refusal:
            confirming.add_error(None, str(refusal))
    context = {
        "form": form,
        "confirming": confirming,
        "confirmed": "confirmed" in request.GET,
        "own": emergencies.own_in_force(actor),
        "minutes": settings.CCQA_EMERGENCY_MINUTES,
        "offered": settings.CCQA_EMERGENCIES_A_DAY > 0,
    }
    return render(request, "audit/emergency.html", context)


def in_force(request: HttpRequest) -> EmergencyAccess | None:
    """The emergency access by which this page is open, for its banner."""
    patient_id = request.resolver_match.kwargs.get("patient_id") if request.resolver_match else None
    actor = Actor.of(request)
    found = access.emergencies_in_force(actor).filter(patient_public_id=patient_id).first() if patient_id else None
    return found if found and found.patient and not access.may_read(actor, found.patient) else None


@require_POST
def end(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    emergencies.end_own(Actor.of(request), patient_id)
    return redirect("emergency")


@require_GET
def reviews(request: HttpRequest) -> HttpResponse:
    actor, reviewed = Actor.of(request), "reviewed" in request.GET
    every = emergencies.for_review(actor)
    waiting = every.filter(reviewed_at=None).order_by("pk")
    listed = every.exclude(reviewed_at=None).order_by("-reviewed_at") if reviewed else waiting
    page = Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page"))
    audit.record(actor, "view_emergencies")
    audit.record_each(actor, "view_emergencies", {each.patient_public_id for each in page}, basis=Basis.OVERSIGHT)
    unjustified = emergencies.unjustified_counts()
    rows = [(each, 0 if reviewed else unjustified.get(each.user_id, 0)) for each in page]
    context = {"page": page, "rows": rows, "reviewed": reviewed, "waiting": waiting.count()}
    return render(request, "audit/emergencies.html", context)


@require_http_methods(["GET", "POST"])
def review(request: HttpRequest, emergency_id: int) -> HttpResponse:
    actor, form = Actor.of(request), ReviewForm(request.POST or None)
    opened = emergencies.open_for_review(actor, emergency_id)
    if form.is_valid():
        try:
            emergencies.review(actor, opened, form.cleaned_data["verdict"] == "justified", form.cleaned_data["note"])
            return redirect("emergency-reviews")
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    done = logs.during(opened)
    context = {
        "opened": opened,
        "form": form,
        "own": actor.user in (opened.user, opened.confirmed_by),
        "entries": Reading(actor, "view_emergency", [opened.patient_public_id]).entries(list(done[:MOST_ROWS_SHOWN])),
        "more": done.count() > MOST_ROWS_SHOWN,
    }
    return render(request, "audit/emergency_review.html", context)
