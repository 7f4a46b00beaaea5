from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from ccqa_core.errors import Refusal
from patients.access import grants
from patients.access.forms import RevokeForm
from patients.audit import Actor


@require_http_methods(["GET", "POST"])
def all_grants(request: HttpRequest) -> HttpResponse:
    actor, form = Actor.of(request), RevokeForm(request.POST or None)
    context: dict[str, Any] = {"tasks": grants.task_grants(actor), "emergencies": grants.emergency_grants(actor)}
    if form.is_valid():
        try:
            if form.cleaned_data["emergency"]:
                grants.revoke_emergency(actor, form.cleaned_data["emergency"])
            else:
                grants.revoke_task(actor, form.cleaned_data["name"], form.cleaned_data["task"])
            return redirect(reverse("grants") + "?saved")
        except Refusal as refusal:
            context["message"] = str(refusal)
    return render(request, "administration/grants.html", context)
