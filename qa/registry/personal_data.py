from typing import Any

from django.dispatch import receiver
from django.utils.translation import gettext_lazy as _

from patients.duplicates.signals import copies_erasing
from patients.models import Document
from patients.privacy.register import PersonalData, register, register_typed, register_unexported
from qa.registry.models import Batch, Column, Criterion, Decision, Row, SampledCell, SignOff, Standing

register(
    PersonalData(
        "registry_rows",
        _("Places in registry tables and clinic lists"),
        Row,
        "patient",
        {"batch__name": _("Name")},
        # Copies of answers that are exported.
        omit=["cells"],
    ),
    PersonalData("sign_offs", _("Sign-offs"), SignOff, "row__patient"),
    PersonalData("sampled_cells", _("Answers drawn to check a table's column"), SampledCell, "row__patient"),
    PersonalData("screen_standings", _("Places in the rankings of trial screens"), Standing, "row__patient"),
    PersonalData(
        "screen_decisions",
        _("Decisions in trial screens"),
        Decision,
        "row__patient",
        {"created_at": _("When"), "row__batch__name": _("Name"), "outcome": _("Outcome"), "reason": _("Reason")},
    ),
)
register_unexported(Row.jobs.through, "It only joins rows and questions that are exported.")
register_typed(Batch, "name")
register_typed(Column, "text", "title")
register_typed(Criterion, "text")
register_typed(Decision, "reason")


@receiver(copies_erasing)
def _forget_cells(documents: list[Document], **kwargs: Any) -> None:
    """They may repeat an answer that was drawn from those documents."""
    Row.objects.filter(patient__in={each.patient_id for each in documents}).update(cells={}, indexed_at=None)
