"""Lets imports and extracts bring an erased patient again, as when they come back for care."""

from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.privacy import erased, requests
from patients.privacy.mentions import TELLING_LENGTH
from patients.privacy.models import Fingerprint, PrivacyRequest
from patients.roles import OVERSEES
from patients.signals import patient_readmitted


def readmit_patient(actor: Actor, patient_id: UUID, reason: str) -> PrivacyRequest:
    """Nothing that was erased comes back by it. Asked twice, it does nothing more."""
    access.require_role(actor, OVERSEES, "readmit_patient", patient_id)
    if not erased.erasures().filter(patient_id=patient_id).exists():
        access.refuse(actor, "readmit_patient", patient_id)
    reason = requests.plain_reason(reason)
    words = (word.strip(".,;:()'\"") for word in reason.split())
    if any(patient_id in erased.erased_ids(word) for word in words if len(word) >= TELLING_LENGTH):
        raise Refusal(_("The reason is kept after an erasure, so it must not name the patient."))
    with transaction.atomic():
        erasure = erased.erasures().select_for_update().filter(patient_id=patient_id).latest("pk")
        if done := erased.readmissions().filter(patient_id=patient_id).first():
            return done
        for earlier in _earlier_erasures(erasure):
            requests.note(actor, PrivacyRequest.Kind.READMISSION, earlier, reason, {})
        done = requests.note(actor, PrivacyRequest.Kind.READMISSION, patient_id, reason, {})
        patient_readmitted.send(PrivacyRequest, patient_id=patient_id)
    return done


def _earlier_erasures(erasure: PrivacyRequest) -> set[UUID]:
    """Of the same identifier. They would go on barring it."""
    own = set(Fingerprint.objects.filter(erasure=erasure, own=True).values_list("source", "digest"))
    others = erased.barred().filter(own=True, digest__in=[digest for _source, digest in own], erasure__lt=erasure.pk)
    found = others.values_list("erasure__patient_id", "source", "digest")
    return {patient_id for patient_id, source, digest in found if (source, digest) in own}
