"""The files and messages that documents were read from."""

import hashlib

from patients.importers import rows
from patients.models import Original, Patient


def keep(patient: Patient, original: rows.Original) -> int:
    """Its id. The same content is kept once for a patient."""
    digest = hashlib.sha256(original.data).hexdigest()
    if kept := patient.originals.filter(sha256=digest).values_list("pk", flat=True).first():
        return kept
    return Original.objects.create(
        patient=patient,
        sha256=digest,
        media_type=original.media_type,
        size=len(original.data),
        words=original.words,
        data=original.data,
    ).pk
