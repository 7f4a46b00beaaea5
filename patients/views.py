from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import Count, Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from patients import access, audit
from patients.audit import Actor
from patients.forms import UploadForm
from patients.importers import MAX_FILE_BYTES
from patients.importing import import_files, uploaded
from patients.models import Document, ImportRun
from patients.roles import IMPORTS_RECORDS, READS_RECORDS

PAGE_SIZE = 50
MAX_SEARCH_LENGTH = 200


def patient_list(request: HttpRequest) -> HttpResponse:
    """A search is a POST, which keeps names out of URLs, and so out of logs and the browser's history."""
    actor = Actor.of(request)
    access.require_role(actor, READS_RECORDS, "list")
    search = request.POST.get("search", "").replace("\0", "").strip()[:MAX_SEARCH_LENGTH]
    patients = access.readable_patients(actor).order_by("pk")
    for word in search.casefold().replace(",", " ").split():
        patients = patients.filter(search_text__contains=word)
    page = Paginator(patients, PAGE_SIZE).get_page(request.POST.get("page"))
    audit.record_each(actor, "search" if search else "list", (patient.public_id for patient in page))
    documents = Document.objects.filter(patient__in=list(page)).values("patient")
    totals = {row["patient"]: row for row in documents.annotate(count=Count("pk"), latest=Max("date"))}
    context = {"search": search, "page": page, "rows": [(p, totals.get(p.pk)) for p in page]}
    template = "patients/_results.html" if request.headers.get("HX-Request") else "patients/list.html"
    return render(request, template, context)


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
