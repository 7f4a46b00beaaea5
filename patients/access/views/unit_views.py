from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from ccqa_core.errors import Refusal
from patients.access import accounts, units
from patients.access.forms import PlacingForm, UnitForm
from patients.audit import Actor


@require_http_methods(["GET", "POST"])
def care_units(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    listed = units.all_units(actor)
    form = UnitForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return redirect("care-unit", units.add_unit(actor, form.cleaned_data["name"]).pk)
        except Refusal as refusal:
            form.add_error("name", str(refusal))
    context = {"units": listed, "form": form, "in_no_unit": units.patients_in_no_unit(), "twins": units.twins()}
    return render(request, "administration/units.html", context)


@require_http_methods(["GET", "POST"])
def care_unit(request: HttpRequest, unit_id: int) -> HttpResponse:
    actor, wanted = Actor.of(request), request.POST.get("do")
    unit = get_object_or_404(units.all_units(actor), pk=unit_id)
    naming = UnitForm(request.POST if wanted == "rename" else None, initial={"name": unit.name})
    placing = PlacingForm(request.POST if wanted in ("add-patients", "remove-patients") else None)
    context: dict[str, Any] = {"unit": unit, "naming": naming, "placing": placing}
    saved = redirect(reverse("care-unit", args=[unit_id]) + "?saved")
    try:
        if naming.is_valid():
            units.rename_unit(actor, unit, naming.cleaned_data["name"])
            return saved
        if wanted in ("add-member", "remove-member"):
            member = request.POST.get("member", "").replace("\0", "")
            accounts.set_membership(actor, member, unit, wanted == "add-member")
            return saved
        if placing.is_valid():
            lines, source = placing.cleaned_data["identifiers"].splitlines(), placing.cleaned_data["source"]
            context["removed"] = remove = wanted == "remove-patients"
            context["placed"] = units.place_patients(actor, unit, lines, source, remove=remove)
            context["placing"] = PlacingForm(initial={"source": source})
    except Refusal as refusal:
        context["message"] = str(refusal)
    everyone = accounts.all_users(actor)
    context["members"] = everyone.filter(units=unit)
    context["others"] = everyone.filter(is_active=True).exclude(units=unit).exclude(pk=actor.person.pk)
    context["patient_count"] = unit.patients.filter(merged_into=None).count()
    return render(request, "administration/unit.html", context)
