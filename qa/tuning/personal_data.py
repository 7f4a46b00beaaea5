from typing import Any

from django.db import transaction
from django.db.models.functions import Now
from django.dispatch import receiver
from django.utils.translation import gettext_lazy as _

from patients.models import Patient
from patients.privacy.register import PersonalData, register
from patients.signals import patient_erasing
from qa.tuning.claims import clear_away
from qa.tuning.models import Taught, Tuning

PATIENT_ERASED = "One of its patients was erased while it ran. Start it again."

register(PersonalData("taught_labels", _("Labels that a tuned model learnt from"), Taught, "label__version__patient"))


@receiver(patient_erasing)
def _stop_learning_from(patient: Patient, **_kwargs: Any) -> None:
    theirs = Taught.objects.filter(label__version__patient=patient).values("tuning")
    pending = Tuning.objects.filter(pk__in=theirs, status__in=Tuning.PENDING)
    pending.update(status=Tuning.Status.FAILED, failure=PATIENT_ERASED, finished_at=Now())
    transaction.on_commit(clear_away)
