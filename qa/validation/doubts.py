"""Labels that are probably wrong: those that a calibrator which never saw the patient is sure are something else."""

from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from ccqa_core.tasks import Claim
from patients import access
from patients.audit import Actor
from patients.records.versions import load_record
from qa.answers.locks import lock_answers
from qa.catalog.mentions import options_stated
from qa.catalog.questions import UNKNOWN
from qa.evaluation.models import Computation, Item
from qa.inference.passages import PATIENT_DETAILS, passages_of
from qa.review.gold import LabelTarget, set_gold
from qa.review.models import GoldLabel
from qa.validation.cross_fitting import CalibratorWork, CrossFitted, cross_fitted
from qa.validation.models import LabelCheck

# From here the label has at most a fifth of the probability.
SURE = 0.8


@dataclass(frozen=True)
class DoubtfulLabels(CalibratorWork):
    """The surest first. Mending one changes no answer, so the list stays as it is."""

    def compute(self, claim: Claim[Computation]) -> dict[str, Any]:
        disputed = [each for each in cross_fitted(self.calibrator, self.run) if is_disputed(each)]
        disputed.sort(key=lambda each: -each.confidence)
        return {"doubts": [[each.item.pk, each.value, each.confidence] for each in disputed]}


@dataclass(frozen=True)
class Doubt:
    item: Item
    value: str
    confidence: float
    # The gold label today, if there is one.
    now: GoldLabel | None
    checked: bool

    @property
    def state(self) -> str:
        if self.now is None:
            return "withdrawn"
        if self.now.value != self.item.label.value:
            return "mended"
        return "kept" if self.checked else "open"

    @property
    def target(self) -> LabelTarget:
        label = self.item.label
        return LabelTarget(label.version, label.question_set, self.item.job.standard_question, label.tumour)


def is_disputed(answer: CrossFitted) -> bool:
    return not answer.right and answer.confidence >= SURE


def doubts_in(listed: list[list[Any]]) -> list[Doubt]:
    """With what has been decided on each."""
    items = Item.objects.select_related("label__version__patient", "job").in_bulk([row[0] for row in listed])
    labels = [item.label for item in items.values()]
    now = current_labels(GoldLabel.objects.filter(version__in={label.version_id for label in labels}))
    checked = set(LabelCheck.objects.filter(label__in=labels).values_list("label", flat=True))
    return [
        Doubt(item, value, confidence, now.get(line_of(item.label)), item.label_id in checked)
        for pk, value, confidence in listed
        if (item := items.get(pk))
    ]


def line_of(label: GoldLabel) -> tuple[object, ...]:
    return label.version_id, label.question_set, label.key, label.tumour, label.from_review


def current_labels(among: QuerySet[GoldLabel]) -> dict[tuple[object, ...], GoldLabel]:
    return {line_of(label): label for label in among.filter(current=True)}


def passage_for(doubt: Doubt) -> tuple[dict[str, Any] | None, bool]:
    """One that speaks for the model's answer, and whether the model checked it.

    The model's own is for the answer that it gave at the time, which the calibrator may since have overruled.
    """
    job = doubt.item.job
    if job.answer.value == doubt.value and job.answer.quotes:
        return job.answer.quotes[0], True
    passages = passages_of(load_record(job.version)) if doubt.value != UNKNOWN else []
    own = (each for each in passages if each.entry.document_id != PATIENT_DETAILS)
    found = next((each for each in own if doubt.value in options_stated(job.standard_question, each.text)), None)
    return found.as_quote() if found else None, False


def decide(actor: Actor, doubt: Doubt, typed: str, seen: str) -> None:
    """Keeps or mends the label. `seen` is the gold label that the page showed, so that a stale one undoes nothing."""
    label, run = doubt.item.label, doubt.item.run
    value = run.questions.option_meant(label.key, typed)
    action = "keep_label" if value == doubt.target.question.option_named(label.value) else "mend_label"
    access.open_patient(actor, label.version.patient.public_id, action, subject=f"run {run.pk}")
    with transaction.atomic():
        lock_answers(label.version_id)
        now = doubt.target.labels.filter(current=True, from_review=label.from_review).first()
        if now is None or (str(now.pk) != seen and now.value != value):
            raise Refusal(_("That gold label has been changed meanwhile."))
        set_gold(actor, doubt.target, value, GoldLabel.Origin.REVIEW if label.from_review else GoldLabel.Origin.MENDED)
        LabelCheck.objects.update_or_create(
            label=label, defaults={"checked_by": actor.user, "checked_at": timezone.now()}
        )
