from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.models import Document
from patients.records import documents, originals
from patients.records.forms import DateForm, RestoreForm, WithdrawForm
from patients.roles import WITHDRAWS_DOCUMENTS

PAGE_SIZE = 50


def document(request: HttpRequest, patient_id: UUID, document_id: int) -> HttpResponse:
    actor = Actor.of(request)
    shown = documents.open_document(actor, patient_id, document_id)
    in_record = shown.until_version is None
    posted = request.POST if request.method == "POST" else None
    # The button says what was meant: someone else may have changed the document since the page was shown.
    restoring = "restore" in request.POST if posted is not None else not in_record
    form = RestoreForm(posted) if restoring else WithdrawForm(shown, posted)
    if form.is_valid():
        reason, correction = form.cleaned_data["reason"], form.cleaned_data.get("correction")
        try:
            if restoring:
                changed = documents.restore(actor, patient_id, document_id, reason)
            else:
                changed = documents.withdraw(actor, patient_id, document_id, reason, correction_id=correction)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            return redirect("document", patient_id, changed.pk)
    return _page(request, shown, form, DateForm(initial={"date": shown.date}))


@require_POST
def date_document(request: HttpRequest, patient_id: UUID, document_id: int) -> HttpResponse:
    actor, form = Actor.of(request), DateForm(request.POST)
    if form.is_valid():
        try:
            dated = documents.set_date(actor, patient_id, document_id, **form.cleaned_data)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            return redirect("document", patient_id, dated.pk)
    shown = documents.open_document(actor, patient_id, document_id)
    return _page(request, shown, WithdrawForm(shown) if shown.until_version is None else RestoreForm(), form)


def _page(request: HttpRequest, shown: Document, form: RestoreForm | WithdrawForm, dating: DateForm) -> HttpResponse:
    actor = Actor.of(request)
    changes = list(shown.changes.select_related("user").order_by("pk"))
    copied = any(change.action in documents.COPIED for change in changes)
    listings = list(shown.listings.order_by("pk"))
    may_change = actor.person.has_role(WITHDRAWS_DOCUMENTS) and access.may_read(actor, shown.patient)
    context = {
        "patient": shown.patient,
        "document": shown,
        "sources": list(dict.fromkeys(listing.source for listing in listings)),
        "time": next((listing.time for listing in listings if listing.time is not None), None),
        "predecessors": shown.predecessors.select_related("user", "document").order_by("pk"),
        "changes": changes,
        "latest": changes[-1] if changes else None,
        "extension": originals.extension(originals.described(shown.original_id).media_type)
        if shown.original_id
        else "",
        "restoring": isinstance(form, RestoreForm),
        "form": form if may_change and not copied else None,
        "dating": dating if may_change and (shown.until_version is None or dating.errors) else None,
    }
    return render(request, "patients/document.html", context)


def removed_documents(request: HttpRequest, patient_id: UUID) -> HttpResponse:
    patient = access.open_record(Actor.of(request), patient_id, "view_removed_documents")
    removed = documents.removed_documents(patient).prefetch_related("changes__user")
    page = Paginator(removed, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "patients/removed_documents.html", {"patient": patient, "page": page})
