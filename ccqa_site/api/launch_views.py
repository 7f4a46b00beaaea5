from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_GET, require_POST

from ccqa_core.errors import Refusal
from ccqa_site.api import launch_links
from patients import access
from patients.access.forms import EmergencyForm
from patients.audit import Actor
from patients.importers.limits import MAX_IDENTIFIER, MAX_SOURCE
from patients.roles import OPENS_IN_EMERGENCY, READS_RECORDS


class LaunchForm(forms.Form):
    identifier = forms.CharField(max_length=MAX_IDENTIFIER)
    source = forms.CharField(max_length=MAX_SOURCE, required=False)
    username = forms.CharField(max_length=150, required=False)


@login_not_required
@csrf_exempt
@require_POST
def launch_by_form(request: HttpRequest) -> HttpResponse:
    """Another site's POST brings no cookies, and the GET that follows does. A page here would replace them."""
    if request.headers.get("Origin", "").lower() not in settings.CCQA_LAUNCH_ORIGINS:
        return _plain(_("That page may not open charts. An administrator lists it in CCQA_LAUNCH_ORIGINS."), 403)
    if not (form := LaunchForm(request.POST)).is_valid():
        return _plain(_("The field %(name)s is missing, too long or not text.") % {"name": min(form.errors)}, 400)
    try:
        return HttpResponseRedirect(launch_links.create(None, **form.cleaned_data)[1], status=303)
    except launch_links.TooManyLaunches as refusal:
        return _plain(str(refusal), 429)


@require_GET
def launch(request: HttpRequest, secret: str) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, READS_RECORDS, "launch")
    try:
        link = launch_links.take(actor, secret)
    except Refusal as refusal:
        return _not_opened(request, str(refusal), 410)
    # Someone who is annotating the patient still reads the record.
    patients = access.readable_patients(actor) | access.charted_patients(actor)
    try:
        patient_id = access.find_among(actor, patients, link.identifier, link.source, "launch")
    except access.UnknownPatient:
        offered = actor.person.has_role(OPENS_IN_EMERGENCY) and settings.CCQA_EMERGENCIES_A_DAY > 0
        form = EmergencyForm(initial={"identifier": link.identifier, "source": link.source}) if offered else None
        return _not_opened(request, _("No patient of your care units has that identifier."), 404, form)
    except Refusal:
        return _not_opened(
            request, _("Several patients have that identifier. Find yours in the list of patients."), 409
        )
    access.open_record(actor, patient_id, "view_record", subject=link.public_id)
    return redirect("chart", patient_id)


def _not_opened(request: HttpRequest, message: str, status: int, form: EmergencyForm | None = None) -> HttpResponse:
    context = {"message": message, "form": form, "minutes": settings.CCQA_EMERGENCY_MINUTES}
    return render(request, "api/not_opened.html", context, status=status)


def _plain(message: str, status: int) -> HttpResponse:
    return HttpResponse(message, content_type="text/plain; charset=utf-8", status=status)
