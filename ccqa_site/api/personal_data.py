from typing import Any

from django.dispatch import receiver

from ccqa_site.api.models import Launch, Receipt
from patients.models import Patient
from patients.privacy.register import register_unexported
from patients.signals import patient_erasing

register_unexported(Receipt, "It holds only hashes, and the keys of questions that are exported.")
register_unexported(Launch, "It holds only an identifier, for a few minutes.")


@receiver(patient_erasing)
def _end_launches(patient: Patient, **kwargs: Any) -> None:
    Launch.objects.filter(
        identifier__in=[patient.identifier, *patient.aliases.values_list("value", flat=True)]
    ).delete()
