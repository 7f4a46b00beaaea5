from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from patients import access
from patients.audit import Actor
from patients.forms import UploadForm
from patients.importers import MAX_FILE_BYTES
from patients.importing import import_files, uploaded
from patients.models import ImportRun
from patients.roles import IMPORTS_RECORDS


def upload(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, IMPORTS_RECORDS, "import")
    form = UploadForm(actor, *((request.POST, request.FILES) if request.method == "POST" else ()))
    if form.is_valid():
        files = [uploaded(file) for file in form.cleaned_data["uploads"]]
        run = import_files(actor, files, form.cleaned_data["source"], form.cleaned_data["unit"])
        return redirect("import-result", run.public_id)
    runs = ImportRun.objects.filter(user=actor.user).order_by("-pk")[:10]
    return render(request, "patients/upload.html", {"form": form, "runs": runs, "limit": MAX_FILE_BYTES // 2**20})


def import_result(request: HttpRequest, run_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, IMPORTS_RECORDS, "import")
    run = get_object_or_404(ImportRun, public_id=run_id, user=actor.user)
    page = Paginator(run.rejected, 200).get_page(request.GET.get("page"))
    return render(request, "patients/import_result.html", {"run": run, "page": page})
