from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet

from patients.audit import Actor
from patients.models import RecordVersion
from qa.answers.locks import lock_answers
from qa.answers.scope import Scope
from qa.catalog.questions import Question
from qa.facts.tumours import tumours_of
from qa.review.models import GoldLabel


@dataclass(frozen=True)
class LabelTarget:
    """What a gold label is the answer to."""

    version: RecordVersion
    set_name: str
    question: Question
    tumour: int = 0

    @property
    def labels(self) -> QuerySet[GoldLabel]:
        own = self.version.labels.filter(question_set=self.set_name, key=self.question.key, tumour=self.tumour)
        return own.order_by("pk")


def label_target(version: RecordVersion, set_name: str, question: Question, tumour: int) -> LabelTarget:
    """For a tumour's number that a person gave. An only tumour's label is the patient's."""
    if tumour:
        tumour = tumours_of(version.patient_id).put_to_model(Scope(tumour=tumour))[0].tumour
    return LabelTarget(version, set_name, question, tumour)


def before_mending(label: GoldLabel) -> GoldLabel:
    """The last of its line that was made without a model's answer in sight."""
    if label.origin != GoldLabel.Origin.MENDED:
        return label
    same = {name: getattr(label, name) for name in ("version", "question_set", "key", "tumour", "from_review")}
    earlier = GoldLabel.objects.filter(pk__lt=label.pk, **same).exclude(origin=GoldLabel.Origin.MENDED)
    return earlier.order_by("pk").last() or label


@transaction.atomic
def set_gold(actor: Actor, target: LabelTarget, value: str, origin: str) -> bool:
    """Whether it changed anything. The label that it replaces is kept."""
    lock_answers(target.version.pk)
    line, question = target.labels.filter(from_review=origin == GoldLabel.Origin.REVIEW), target.question
    earlier = line.last()
    if earlier and earlier.current and earlier.answers(question) and question.option_named(earlier.value) == value:
        return False
    line.update(current=False)
    target.version.labels.create(
        question_set=target.set_name,
        key=question.key,
        meaning=question.meaning,
        tumour=target.tumour,
        value=value,
        origin=origin,
        from_review=origin == GoldLabel.Origin.REVIEW,
        number=earlier.number + 1 if earlier else 1,
        example=bool(earlier and earlier.example),
        created_by=actor.user,
    )
    return True
