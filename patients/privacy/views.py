from uuid import UUID

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.importers.limits import MAX_IDENTIFIER, MAX_SOURCE
from patients.privacy import requests, secure_delete
from patients.privacy.data_export import export_patient
from patients.privacy.erased import erased_ids, erasures, readmissions
from patients.privacy.erasure import erase_patient
from patients.privacy.models import MAX_REASON
from patients.privacy.readmission import readmit_patient
from patients.privacy.register import registered
from patients.privacy.withholding import doubted_ids
from patients.roles import OVERSEES

PAGE_SIZE = 50
_UNREMEMBERED = {"autocomplete": "off"}


class FindForm(forms.Form):
    identifier = forms.CharField(
        label=_("Patient's identifier"), max_length=MAX_IDENTIFIER, widget=forms.TextInput(_UNREMEMBERED)
    )
    source = forms.CharField(
        label=_("Source"),
        max_length=MAX_SOURCE,
        required=False,
        help_text=_("Needed only where several sources have the same identifiers."),
    )


class ReasonForm(forms.Form):
    reason = forms.CharField(
        label=_("Reason"),
        max_length=MAX_REASON,
        help_text=_("Such as the request's case number. Do not name the patient."),
    )


class ExportForm(ReasonForm):
    prefix = "export"
    with_withdrawn = forms.BooleanField(
        label=_("Include withdrawn documents"),
        required=False,
        help_text=_("They are left out otherwise, as a misfiled one is about someone else."),
    )


class ReadmitForm(ReasonForm):
    prefix = "readmit"


class EraseForm(ReasonForm):
    prefix = "erase"
    identifier = forms.CharField(
        label=_("To confirm, type the patient's identifier"), widget=forms.TextInput(_UNREMEMBERED)
    )


@require_http_methods(["GET", "POST"])
def start(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    history = requests.history(actor)
    form = FindForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return redirect("privacy-patient", requests.identify(actor, **form.cleaned_data))
        except access.UnknownPatient:
            if gone := erased_ids(**form.cleaned_data):
                return redirect("privacy-erased", gone[-1])
            form.add_error("identifier", _("No patient has exactly that identifier."))
        except Refusal:
            form.add_error("source", _("Several patients have that identifier. Give the source, or the record number."))
    page = Paginator(history, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "privacy/start.html", {"form": form, "page": page})


@require_GET
def patient_page(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    if Actor.of(request).person.has_role(OVERSEES) and erasures().filter(patient_id=patient_id).exists():
        return redirect("privacy-erased", patient_id)
    return _holdings_page(request, patient_id)


@require_POST
def export(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    form = ExportForm(request.POST)
    if form.is_valid():
        try:
            done, packed = export_patient(Actor.of(request), patient_id, **form.cleaned_data)
            disposition = f'attachment; filename="patient-export-{done.pk}.zip"'
            return HttpResponse(packed, content_type="application/zip", headers={"Content-Disposition": disposition})
        except Refusal as refusal:
            form.add_error("reason", str(refusal))
    return _holdings_page(request, patient_id, export_form=form)


@require_POST
def erase(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    actor, form = Actor.of(request), EraseForm(request.POST)
    patient = requests.reach(actor, patient_id, "erase_patient")
    if form.is_valid() and form.cleaned_data["identifier"] != patient.identifier:
        form.add_error("identifier", _("That is not this patient's identifier. Nothing was erased."))
    if form.is_valid():
        try:
            erase_patient(actor, patient_id, form.cleaned_data["reason"])
            return redirect("privacy-erased", patient_id)
        except Refusal as refusal:
            form.add_error("reason", str(refusal))
    return _holdings_page(request, patient_id, erase_form=form)


@require_http_methods(["GET", "POST"])
def erased(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    """A POST tries again to clear the database's files."""
    access.require_role(Actor.of(request), OVERSEES, "view_privacy_requests", patient_id)
    erasure = get_object_or_404(erasures(), patient_id=patient_id)
    if request.method == "POST":
        if not erasure.wiped:
            secure_delete.wipe()
        return redirect("privacy-erased", patient_id)
    return _erased_page(request, patient_id, ReadmitForm())


@require_POST
def readmit(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    actor, form = Actor.of(request), ReadmitForm(request.POST)
    access.require_role(actor, OVERSEES, "readmit_patient", patient_id)
    if form.is_valid():
        try:
            readmit_patient(actor, patient_id, form.cleaned_data["reason"])
            return redirect("privacy-erased", patient_id)
        except Refusal as refusal:
            form.add_error("reason", str(refusal))
    return _erased_page(request, patient_id, form)


def _erased_page(request: HttpRequest, patient_id: UUID, form: ReadmitForm) -> HttpResponse:
    erasure = get_object_or_404(erasures(), patient_id=patient_id)
    readmission = readmissions().filter(patient_id=patient_id).first()
    context = {"erasure": erasure, "counts": _titled(erasure.counts), "readmission": readmission, "form": form}
    return render(request, "privacy/erased.html", context)


def _holdings_page(request: HttpRequest, patient_id: UUID, **filled: forms.Form) -> HttpResponse:
    patient, counts = requests.open_summary(Actor.of(request), patient_id)
    export_form = filled.pop("export_form", ExportForm())
    if not doubted_ids(patient):
        del export_form.fields["with_withdrawn"]
    context = {
        "patient": patient,
        "counts": _titled(counts),
        "export_form": export_form,
        "erase_form": EraseForm(),
    }
    return render(request, "privacy/patient.html", context | filled)


def _titled(counts: dict[str, int]) -> list[tuple[object, int]]:
    return [(kind.title, counts[name]) for name, kind in registered.items() if name in counts]
