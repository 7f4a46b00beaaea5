from uuid import UUID

from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from patients import access
from patients.audit import Actor
from patients.importers.limits import MAX_FILE_BYTES, MEGABYTE
from patients.importers.preview import preview_of
from patients.importers.tables.layout import REPEATABLE
from patients.imports.forms import USES, ReadingForm, UploadForm
from patients.imports.runs import ImportStopped, import_files
from patients.models import ImportRun
from patients.roles import IMPORTS_RECORDS

NOTES_SHOWN = 200


def upload(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, IMPORTS_RECORDS, "import")
    form = UploadForm(actor, *((request.POST, request.FILES) if request.method == "POST" else ()))
    if form.is_valid():
        chosen = form.cleaned_data
        try:
            run = import_files(actor, form.input_files(), chosen["source"], chosen["unit"], form.options())
        except ImportStopped as stopped:
            # Without the request, whose context would ask the database.
            page = render_to_string("site/outage.html", {"title": _("The import stopped"), "message": stopped})
            return HttpResponse(page, status=503)
        return redirect("import-result", run.public_id)
    context = {
        "form": form,
        "runs": ImportRun.objects.filter(user=actor.user).order_by("-pk")[:10],
        "limit": MAX_FILE_BYTES // MEGABYTE,
        "most_files": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
    }
    return render(request, "patients/upload.html", context)


@require_POST
def preview(request: HttpRequest) -> HttpResponse:
    """Shows the sender their own files, and nothing of any stored record."""
    access.require_role(Actor.of(request), IMPORTS_RECORDS, "import")
    form = ReadingForm(request.POST, request.FILES)
    shown = preview_of(form.input_files(), form.options(), request.POST.getlist("cut")) if form.is_valid() else None
    uses = [(use, label, use not in REPEATABLE) for use, label in USES.items()]
    return render(request, "patients/_preview.html", {"form": form, "preview": shown, "uses": uses})


def import_result(request: HttpRequest, run_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, IMPORTS_RECORDS, "import")
    run = get_object_or_404(ImportRun, public_id=run_id, user=actor.user)
    rejected = {each["where"] for each in run.rejected}
    remarks = [each for each in run.unread if each["where"] not in rejected] + run.kept_apart
    page = Paginator(run.rejected, NOTES_SHOWN).get_page(request.GET.get("page"))
    context = {"run": run, "page": page, "remarks": remarks[:NOTES_SHOWN], "more": max(0, len(remarks) - NOTES_SHOWN)}
    return render(request, "patients/import_result.html", context)
