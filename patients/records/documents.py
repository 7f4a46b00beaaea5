"""Takes a document out of a record, or puts it back. Either makes a new version, and earlier ones stay as they were."""

from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.models import Document, DocumentChange, Listing, Patient, RecordVersion
from patients.roles import WITHDRAWS_DOCUMENTS
from patients.signals import record_changed

MAX_REASON = 300


def open_document(actor: Actor, patient_id: UUID, document_id: int, action: str = "view_document") -> Document:
    document = Document.objects.filter(pk=document_id, patient__public_id=patient_id).first()
    if document is None:
        access.refuse(actor, action, patient_id, document_id)
    document.patient = access.open_record(actor, patient_id, action, subject=document_id)
    return document


def removed_documents(patient: Patient) -> QuerySet[Document]:
    removed = patient.documents.filter(until_version__isnull=False)
    return removed.exclude(changes__action=DocumentChange.Action.RESTORED).order_by("-until_version", "-pk")


def removed_ids(*patients: int) -> frozenset[int]:
    """The documents whose text may not be shown. One that was restored is in or out as its copy is."""
    out = set(Document.objects.filter(patient__in=patients, until_version__isnull=False).values_list("pk", flat=True))
    restores = DocumentChange.objects.filter(document__patient__in=patients, action=DocumentChange.Action.RESTORED)
    for original, copy in restores.order_by("-pk").values_list("document", "successor"):
        if copy not in out:
            out.discard(original)
    return frozenset(out)


def withdraw(
    actor: Actor, patient_id: UUID, document_id: int, reason: str, *, correction_id: int | None = None
) -> Document:
    """With `correction_id` the document is superseded by that one. Importing it again does not bring it back."""
    document = _open_to_change(actor, patient_id, document_id, "withdraw_document", reason)
    with transaction.atomic():
        number = _next_version(document)
        if document.until_version is not None:
            raise Refusal(_("This document is already out of the record."))
        others = document.patient.documents.filter(until_version=None).exclude(pk=document.pk)
        if correction_id is not None and not others.filter(pk=correction_id).exists():
            raise Refusal(_("The correction must be another document in this patient's record."))
        document.until_version = number
        document.save(update_fields=["until_version"])
        action = DocumentChange.Action.WITHDRAWN if correction_id is None else DocumentChange.Action.SUPERSEDED
        document.changes.create(action=action, user=actor.user, reason=reason.strip(), successor_id=correction_id)
        _add_version(document.patient, number)
    return document


def restore(actor: Actor, patient_id: UUID, document_id: int, reason: str) -> Document:
    """Gives a copy, since the versions between must go on lacking the original."""
    document = _open_to_change(actor, patient_id, document_id, "restore_document", reason)
    with transaction.atomic():
        number = _next_version(document)
        if not removed_documents(document.patient).filter(pk=document.pk).exists():
            raise Refusal(_("This document is in the record, or has been restored already."))
        copy = Document.objects.get(pk=document.pk)
        copy.pk, copy.until_version = None, None
        copy.save()
        Listing.objects.bulk_create(
            Listing(document=copy, source=listing.source, time=listing.time, since_version=number)
            for listing in document.listings.order_by("pk")
        )
        document.changes.create(
            action=DocumentChange.Action.RESTORED, user=actor.user, reason=reason.strip(), successor=copy
        )
        _add_version(document.patient, number)
    return copy


def _open_to_change(actor: Actor, patient_id: UUID, document_id: int, action: str, reason: str) -> Document:
    access.require_role(actor, WITHDRAWS_DOCUMENTS, action, patient_id)
    if not 0 < len(reason.strip()) <= MAX_REASON or "\0" in reason:
        raise Refusal(_("Give a reason of at most %(limit)d characters.") % {"limit": MAX_REASON})
    return open_document(actor, patient_id, document_id, action)


def _next_version(document: Document) -> int:
    """Locks the patient against imports and other changes, and reads the document afresh."""
    document.patient = Patient.objects.select_for_update().get(pk=document.patient_id)
    document.refresh_from_db(fields=["until_version"])
    return document.patient.current_version().number + 1


def _add_version(patient: Patient, number: int) -> None:
    RecordVersion.objects.create(patient=patient, number=number, birth_date=patient.birth_date)
    record_changed.send(Patient, patient=patient)
