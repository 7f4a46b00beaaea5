from typing import Any

from django.dispatch import receiver

from patients.duplicates.signals import copies_erasing
from patients.models import Document
from patients.privacy.register import register_unexported
from patients.records.models import StoredOutline
from qa.chart.models import SentForm, Visit

register_unexported(StoredOutline, "It is made from the documents.")
register_unexported(SentForm, "It holds only a digest, by which a form that is sent twice is known.")
register_unexported(Visit, "The audit log has each opening.")


@receiver(copies_erasing)
def _discard_outlines(documents: list[Document], **_: Any) -> None:
    """Their text is blanked with no new version."""
    StoredOutline.objects.filter(patient__in={each.patient_id for each in documents}).delete()
