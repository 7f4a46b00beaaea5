from uuid import UUID

from django.db import IntegrityError, transaction

from patients import access
from patients.audit import Actor
from patients.models import Patient
from patients.privacy import requests, secure_delete
from patients.privacy.erased import fingerprints_of
from patients.privacy.import_reports import strike_from_reports
from patients.privacy.mentions import Mentions
from patients.privacy.models import Fingerprint, PrivacyRequest
from patients.privacy.register import typed_fields
from patients.signals import patient_erasing


def erase_patient(actor: Actor, patient_id: UUID, reason: str) -> PrivacyRequest:
    """All or nothing. The audit log stays."""
    patient = requests.reach(actor, patient_id, "erase_patient")
    reason = requests.checked_reason(patient, reason)
    try:
        erasure = _erase(actor, patient_id, reason)
    except IntegrityError:
        # On PostgreSQL, a worker may have saved an answer between the finding of the rows and their deletion.
        erasure = _erase(actor, patient_id, reason)
    if erasure is None:
        access.refuse(actor, "erase_patient", patient_id)
    transaction.on_commit(secure_delete.wipe)
    erasure.refresh_from_db()
    return erasure


@transaction.atomic
def _erase(actor: Actor, patient_id: UUID, reason: str) -> PrivacyRequest | None:
    if not (patient := Patient.objects.select_for_update().filter(public_id=patient_id).first()):
        return None
    counts, fingerprints, mentions = requests.counts_of(patient), fingerprints_of(patient), Mentions.of(patient)
    patient_erasing.send(Patient, patient=patient)
    strike_from_reports(patient)
    patient.delete()
    for model, field in typed_fields:
        mentions.strike(model, field)
    # Last, as in an import: otherwise each could hold the log or the search index, and wait for the other.
    erasure = requests.note(actor, PrivacyRequest.Kind.ERASURE, patient_id, reason, counts)
    for each in fingerprints:
        each.erasure = erasure
    Fingerprint.objects.bulk_create(fingerprints)
    return erasure
