from uuid import UUID

from django.db import IntegrityError, transaction

from patients import access
from patients.audit import Actor
from patients.imports.locks import wait_for_other_imports
from patients.models import Patient
from patients.privacy import requests, secure_delete
from patients.privacy.erased import fingerprints_of
from patients.privacy.import_reports import strike_from_reports
from patients.privacy.mentions import Mentions
from patients.privacy.models import Fingerprint, PrivacyRequest
from patients.privacy.register import typed_fields
from patients.signals import patient_erased, patient_erasing


def erase_patient(actor: Actor, patient_id: UUID, reason: str) -> PrivacyRequest:
    """All or nothing. The audit log stays."""
    patient = requests.reach(actor, patient_id, "erase_patient")
    reason = requests.checked_reason(patient, reason)
    try:
        erasure = erase_rows(actor, patient_id, reason)
    except IntegrityError:
        # On PostgreSQL, a worker may have saved an answer between the finding of the rows and their deletion.
        erasure = erase_rows(actor, patient_id, reason)
    if erasure is None:
        access.refuse(actor, "erase_patient", patient_id)
    transaction.on_commit(secure_delete.wipe)
    erasure.refresh_from_db()
    return erasure


@transaction.atomic
def erase_rows(actor: Actor, patient_id: UUID, reason: str) -> PrivacyRequest | None:
    """The caller has checked the actor's right, and has the files wiped."""
    wait_for_other_imports()  # so that an import finds either the patient or the fingerprints
    if not (patient := Patient.objects.select_for_update().filter(public_id=patient_id).first()):
        return None
    counts, fingerprints, mentions = requests.counts_of(patient), fingerprints_of(patient), Mentions.of(patient)
    merged = list(patient.merged.values_list("public_id", flat=True))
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
    patient_erased.send(Patient, erasure=erasure, merged=merged)
    return erasure
