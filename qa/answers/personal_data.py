from typing import Any

from django.db import transaction
from django.db.models import F
from django.dispatch import receiver
from django.utils.translation import gettext_lazy as _

from patients.models import Patient
from patients.privacy.register import PersonalData, register, register_typed, register_unexported
from patients.signals import erased_wiping, patient_erasing, record_changed
from qa.answers.language_models import lockers
from qa.answers.models import Calibrator, Job, LanguageModel, ReadState
from qa.answers.queue.erased_records import wake_workers

# Answers are registered by `qa.review`, which knows what people have made of them.
register(
    PersonalData(
        "questions",
        _("Questions"),
        Job,
        "version__patient",
        {"created_at": _("When"), "text": _("Question"), "model__name": _("Model")},
        # A worked example is another patient's.
        omit=["claim", "worker", "lease_until", "paused", "example_version", "example_answer"],
    ),
    PersonalData("calibrators", _("Calibrators fitted on the patient"), Calibrator.patients.through, "patient"),
    PersonalData(
        "tuned_models",
        _("Models that learnt from the patient"),
        LanguageModel.learnt_from.through,
        "patient",
        {"languagemodel__name": _("Model")},
    ),
)
register_unexported(ReadState, "It only tells which worker has read the record, and holds the key of what it kept.")
register_typed(Job, "text")


@receiver(patient_erasing)
def _forget(patient: Patient, **kwargs: Any) -> None:
    LanguageModel.objects.filter(learnt_from=patient).update(erased_patients=F("erased_patients") + 1)
    transaction.on_commit(wake_workers, robust=True)


@receiver(erased_wiping)
def _delete_kept_states(**kwargs: Any) -> None:
    lockers.sweep()


@receiver(record_changed)
def _forget_withdrawn(patient: Patient, **kwargs: Any) -> None:
    lockers.forget_withdrawn(patient)
