from typing import Any

from django.db.models import Q
from django.dispatch import receiver
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from ccqa_core.errors import Refusal
from patients.duplicates.models import Merge
from patients.duplicates.signals import copies_erasing
from patients.models import Document, Patient
from patients.privacy.import_reports import strike_from_reports
from patients.privacy.mentions import ERASED
from patients.privacy.register import PersonalData, register, register_typed
from patients.signals import patient_erasing

register(
    PersonalData(
        "merges",
        gettext_lazy("Merges with other patients"),
        Merge,
        lambda patient: Merge.objects.filter(Q(kept=patient) | Q(other=patient)),
        {"at": gettext_lazy("When"), "reason": gettext_lazy("Reason"), "undone_at": gettext_lazy("Undone")},
        # If the merge was wrong, these are about someone else.
        omit=["links", "gained"],
    )
)
register_typed(Merge, "reason", "undo_reason")


@receiver(patient_erasing)
def _erase_merged(patient: Patient, with_kept: bool = False, **kwargs: Any) -> None:
    """Those merged into the patient go by their key, but other apps must hear of each first."""
    if patient.merged_into_id and not with_kept:
        raise Refusal(_("This patient has been merged into another. Erase that one, which erases both."))
    for merged in patient.merged.all():
        patient_erasing.send(Patient, patient=merged, with_kept=True)
        strike_from_reports(merged)
    for merge in Merge.objects.filter(other=patient, undone_at__isnull=False):
        _blank_copies(merge.taken_out)


def _blank_copies(document_ids: list[int]) -> None:
    """A wrong merge left them among someone else's removed documents. The rows stay, for that record's versions."""
    copies = Document.objects.filter(pk__in=document_ids)
    copies_erasing.send(Document, documents=list(copies.only("patient")))
    copies.update(text=ERASED, origin="", lineages=[], results=[])
    for merge in Merge.objects.filter(other__in=copies.values("patient")):
        if further := [link["target"] for link in merge.links if link["copied"] and link["source"] in document_ids]:
            _blank_copies(further)
