from typing import Any

from django.dispatch import receiver

from patients.imports.models import ImportedPatient, ImportNote, NearMatch, UploadPiece
from patients.models import ImportRun, Patient
from patients.privacy.register import register_typed, register_unexported
from patients.signals import patient_erasing

register_unexported(ImportedPatient, "It repeats the patient's details, for undoing an import.")
register_unexported(NearMatch, "Its rows may be someone else's. It goes with the patient whom it nearly matches.")
register_unexported(ImportNote, "It names a place in a file. Erasure strikes those that tell of the patient.")
register_unexported(UploadPiece, "It is deleted when its import ends.")
register_typed(ImportRun, "undo_reason")


@receiver(patient_erasing)
def _drop_waiting_rows(patient: Patient, **kwargs: Any) -> None:
    """They may wait as someone else's near match."""
    NearMatch.objects.filter(identifier=patient.identifier, run__source=patient.source).delete()
