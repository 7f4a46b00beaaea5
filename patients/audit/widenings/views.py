from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from ccqa_core.errors import Refusal
from patients.audit import Actor
from patients.audit.widenings import cases

PAGE_SIZE = 25


class DecisionForm(forms.Form):
    patient_id = forms.UUIDField()
    unit_id = forms.IntegerField()
    remove = forms.BooleanField(required=False)


@require_http_methods(["GET", "POST"])
def widened_access(request: HttpRequest) -> HttpResponse:
    actor, form, message = Actor.of(request), DecisionForm(request.POST or None), ""
    if form.is_valid():
        try:
            cases.settle(actor, **form.cleaned_data)
            return redirect(f"{reverse('widened-access')}?saved")
        except Refusal as refusal:
            message = str(refusal)
    found, decided = cases.all_cases(actor), "decided" in request.GET
    page = Paginator([case for case in found if bool(case.settled) == decided], PAGE_SIZE).get_page(
        request.GET.get("page")
    )
    cases.note_shown(actor, list(page))
    waiting = sum(not case.settled for case in found)
    context = {"page": page, "decided": decided, "found": bool(found), "waiting": waiting, "message": message}
    return render(request, "audit/widened.html", context | {"tab": "widened"})
