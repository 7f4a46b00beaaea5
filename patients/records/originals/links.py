"""The address of a document's original, for whoever may open it."""

from django.db.models import Q
from django.http import HttpRequest
from django.urls import reverse

from patients import access
from patients.audit import Actor
from patients.models import Document, Patient


def address(request: HttpRequest, patient: Patient, document_id: int) -> str:
    """Empty if there is none. A page asks for every entry and quote, so the request remembers."""
    if patient.merged_into_id:
        return ""
    known: dict[int, set[int]] = vars(request).setdefault("_with_originals", {})
    if patient.pk not in known:
        actor = Actor.of(request)
        in_unit = Q(patient__in=access.readable_patients(actor).filter(pk=patient.pk))
        in_emergency = Q(patient__in=access.emergencies_in_force(actor).values("patient"))
        found = Document.objects.filter(in_unit | in_emergency, patient=patient, original__isnull=False)
        known[patient.pk] = set(found.values_list("pk", flat=True))
    return reverse("original", args=[patient.public_id, document_id]) if document_id in known[patient.pk] else ""
