"""The patients on whom a model is neither measured nor calibrated."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from ccqa_core.stored_messages import localised
from patients.models import Patient
from qa.answers.calibrators import in_use_for
from qa.answers.models import LanguageModel

LEARNT_FROM = "the model was tuned on the patient"
PICKED = "the patient was picked for labelling because a model was unsure"

T = TypeVar("T")


def barred_by_reason(model: LanguageModel) -> dict[str, QuerySet[Patient]]:
    """The model knows the first by heart, and the others are no random sample."""
    return {
        LEARNT_FROM: same_people(Patient.objects.filter(taught_models__sha256=model.sha256)),
        PICKED: Patient.objects.filter(pick__isnull=False),
    }


def same_people(patients: QuerySet[Patient]) -> QuerySet[Patient]:
    """With those who were merged with them, and those who may be one of them under another identifier or source."""
    kept = patients.values(kept=Coalesce("merged_into", "pk"))
    alike = Q(loose_key=OuterRef("loose_key")) | (Q(name=OuterRef("name")) & ~Q(name=""))
    twin = Exists(patients.filter(alike, birth_date=OuterRef("birth_date")))
    born_alike = Q(birth_date__in=patients.exclude(birth_date=None).values("birth_date"))
    return Patient.objects.filter(Q(pk__in=kept) | Q(merged_into__in=kept) | (born_alike & Q(twin)))


def barred_patients(model: LanguageModel) -> dict[int, str]:
    """By a patient's primary key, the first reason that holds."""
    reasons = reversed(barred_by_reason(model).items())
    return {pk: reason for reason, patients in reasons for pk in patients.values_list("pk", flat=True)}


def without_barred(
    model: LanguageModel, items: Iterable[T], patient_of: Callable[[T], int]
) -> tuple[list[T], Counter[str]]:
    """The items that stay, and the others counted by reason. It refuses to leave none."""
    barred = barred_patients(model)
    reasons = [(item, barred.get(patient_of(item))) for item in items]
    kept = [item for item, reason in reasons if not reason]
    left_out = Counter(reason for _item, reason in reasons if reason)
    if left_out and not kept:
        raise Refusal(nothing_left(model, left_out))
    return kept, left_out


def nothing_left(model: LanguageModel, left_out: Mapping[str, int]) -> str:
    message = _("Nothing is left to measure or calibrate %(model)s on. Left out: %(reasons)s. Label other patients.")
    because = _("%(count)s because %(reason)s")
    reasons = "; ".join(because % {"count": n, "reason": localised(reason)} for reason, n in left_out.items())
    message %= {"model": model.name, "reasons": reasons}
    if LEARNT_FROM in left_out and in_use_for(model.sha256):
        message += " " + _("It is calibrated already, so it only remains to evaluate it on those.")
    return message
