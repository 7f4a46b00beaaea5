"""The address of a document's original, for whoever may open it."""

from collections.abc import Collection

from django.http import HttpRequest
from django.urls import reverse

from patients import access
from patients.audit import Actor
from patients.models import Document, Patient


def address(request: HttpRequest, patient: Patient, document_id: int, beside: Collection[int] = ()) -> str:
    """Empty if there is none. A page asks for every entry and quote, so those `beside` it are looked up with it."""
    if not _has_originals_to_open(request, patient):
        return ""
    owners: dict[int, int | None] = vars(request).setdefault("_owners_of_originals", {})
    if document_id not in owners:
        wanted = {document_id, *beside}
        found = Document.objects.filter(pk__in=wanted, original__isnull=False)
        owners |= dict.fromkeys(wanted) | dict(found.values_list("pk", "patient"))
    return reverse("original", args=[patient.public_id, document_id]) if owners[document_id] == patient.pk else ""


def _has_originals_to_open(request: HttpRequest, patient: Patient) -> bool:
    known: dict[int, bool] = vars(request).setdefault("_opens_originals", {})
    if patient.pk not in known:
        actor = Actor.of(request)
        known[patient.pk] = (
            not patient.merged_into_id
            and patient.originals.exists()
            and (access.may_read(actor, patient) or access.emergencies_in_force(actor).filter(patient=patient).exists())
        )
    return known[patient.pk]
