from typing import Any

from django.dispatch import receiver
from django.utils.translation import gettext_lazy as _

from patients.duplicates.signals import copies_erasing
from patients.models import Document
from patients.privacy.register import PersonalData, register, register_typed, register_unexported
from patients.records.models import StoredOutline
from qa.chart.models import BoardQuestion, Pin, SentForm, Visit

register(
    PersonalData(
        "board_questions",
        _("Questions to the tumour board"),
        BoardQuestion,
        "patient",
        {"asked_at": _("When"), "text": _("Question")},
    ),
    PersonalData(
        "pins", _("Pinned answers"), Pin, "job__version__patient", {"pinned_at": _("When"), "job__text": _("Question")}
    ),
)
register_typed(BoardQuestion, "text")
register_unexported(StoredOutline, "It is made from the documents.")
register_unexported(SentForm, "It holds only a digest, by which a form that is sent twice is known.")
register_unexported(Visit, "The audit log has each opening.")


@receiver(copies_erasing)
def _discard_outlines(documents: list[Document], **kwargs: Any) -> None:
    """Their text is blanked with no new version."""
    StoredOutline.objects.filter(patient__in={each.patient_id for each in documents}).delete()
