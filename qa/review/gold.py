from django.db import transaction
from django.db.models import QuerySet

from patients.audit import Actor
from patients.models import RecordVersion
from qa.answers.pipeline.storage import lock_answers
from qa.review.models import GoldLabel


@transaction.atomic
def set_gold(actor: Actor, version: RecordVersion, set_name: str, key: str, value: str, origin: str) -> bool:
    """Whether it changed anything. The label that it replaces is kept."""
    lock_answers(version.pk)
    line = labels_of(version, set_name, key).filter(from_review=origin == GoldLabel.Origin.REVIEW)
    earlier = line.last()
    if earlier and earlier.current and earlier.value == value:
        return False
    line.update(current=False)
    version.labels.create(
        question_set=set_name,
        key=key,
        value=value,
        origin=origin,
        from_review=origin == GoldLabel.Origin.REVIEW,
        number=earlier.number + 1 if earlier else 1,
        example=bool(earlier and earlier.example),
        created_by=actor.user,
    )
    return True


def labels_of(version: RecordVersion, set_name: str, key: str) -> QuerySet[GoldLabel]:
    return version.labels.filter(question_set=set_name, key=key).order_by("pk")
