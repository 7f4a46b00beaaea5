from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils.translation import gettext_lazy as _

from patients.models import (
    Alias,
    AuditEvent,
    Document,
    DocumentChange,
    EmergencyAccess,
    Grant,
    ImportRun,
    Listing,
    Original,
    Patient,
    RecordVersion,
)
from patients.privacy.mentions import ERASED
from patients.privacy.models import Fingerprint, PrivacyRequest
from patients.privacy.register import PersonalData, register, register_typed, register_unexported
from patients.records import originals
from patients.search.models import IndexedDocument, Word
from patients.signals import patient_erasing


def _file_names(found: QuerySet[Original]) -> dict[int, dict[str, str]]:
    types = found.values_list("pk", "media_type")
    return {pk: {"file": f"originals/{pk}.{originals.extension(media_type)}"} for pk, media_type in types}


register(
    PersonalData(
        "patient",
        _("Patient"),
        Patient,
        lambda patient: Patient.objects.filter(pk=patient.pk),
        {"name": _("Name"), "other_names": _("Other names"), "birth_date": _("Birth date"), "source": _("Source")},
        omit=["search_text"],
    ),
    PersonalData(
        "aliases", _("Other identifiers"), Alias, "patient", {"value": _("Identifier"), "source": _("Source")}
    ),
    PersonalData("care_units", _("Care units"), Patient.units.through, "patient", {"careunit__name": _("Name")}),
    PersonalData("record_versions", _("Versions of the record"), RecordVersion, "patient"),
    PersonalData("documents", _("Documents"), Document, "patient"),
    PersonalData(
        "originals",
        _("Original files"),
        Original,
        "patient",
        {"file": _("File")},
        omit=["data", "words"],
        derived=_file_names,
    ),
    PersonalData("listings", _("Documents' sources"), Listing, "document__patient"),
    PersonalData(
        "document_changes",
        _("Documents taken out or put back"),
        DocumentChange,
        "document__patient",
        {"at": _("When"), "action": _("What happened"), "reason": _("Reason"), "document__text": _("Text")},
    ),
    PersonalData("grants", _("Access for assigned tasks"), Grant, "patient"),
    PersonalData(
        "emergency_access", _("Reasons given for emergency access"), EmergencyAccess, "patient", {"reason": _("Reason")}
    ),
)
register_unexported(IndexedDocument, "It is made from the documents.")
register_unexported(Word, "A word that no other patient's documents hold goes with the patient.")
register_unexported(ImportRun, "It is about many patients. Erasure strikes this one's entries from it.")
register_unexported(AuditEvent, "The access log has an export of its own, and outlives the patient.")
register_unexported(PrivacyRequest, "It names no one, and outlives the patient.")
register_unexported(Fingerprint, "It exists only after an erasure.")
register_typed(DocumentChange, "reason")
register_typed(EmergencyAccess, "reason", "review_note")
register_typed(PrivacyRequest, "reason")


@receiver(patient_erasing)
def _blank_emergencies(patient: Patient, **kwargs: Any) -> None:
    """The rows stay, so that an erasure takes no emergency access off the list for review."""
    emergencies = EmergencyAccess.objects.filter(patient=patient)
    emergencies.update(reason=ERASED)
    emergencies.exclude(review_note="").update(review_note=ERASED)
