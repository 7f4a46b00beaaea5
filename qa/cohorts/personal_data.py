import json
from typing import Any

from django.dispatch import receiver
from django.utils.translation import gettext_lazy as _

from patients.models import Patient
from patients.privacy.mentions import Mentions
from patients.privacy.register import PersonalData, register, register_typed
from patients.signals import erased_wiping, patient_erasing
from qa.cohorts import database
from qa.cohorts.models import Doubt, Example, Inquiry

# The result is not exported, as it is about others too. On erasure, `inquiries` discards one that lists patients.
register(
    PersonalData(
        "cohort_results",
        _("Cohort results that rest on the patient"),
        Inquiry.patients.through,
        "patient",
        {"inquiry__created_at": _("When")},
    )
)
register_typed(Doubt, "reason", "comment")
register_typed(Example, "question")


@receiver(patient_erasing)
def _delete_inquiries_that_name(patient: Patient, **kwargs: Any) -> None:
    """With the name struck out, the query would be another one, and its result would still be about the patient."""
    mentions = Mentions.of(patient)
    written = Inquiry.objects.values_list("pk", "question", "sql", "failure", "working")
    naming = [
        pk
        for pk, *texts, working in written.iterator()
        if any(map(mentions.found_in, texts)) or mentions.found_in(_unquoted(working))
    ]
    Inquiry.objects.filter(pk__in=naming).delete()


@receiver(erased_wiping)
def _remove_from_omop(**kwargs: Any) -> None:
    database.remove_erased()


def _unquoted(working: dict[str, Any]) -> str:
    """JSON's own quotes would make every short value look like a quoted identifier."""
    return json.dumps(working, ensure_ascii=False).replace('"', " ")
