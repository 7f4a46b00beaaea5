from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone

from qa.answers.contradictions import mark_contradictions
from qa.answers.models import Answer, Job

# Sent inside the transaction that saves an answer, and again if a later answer contradicts it.
answer_saved = Signal()


@transaction.atomic
def save_answer(answer: Answer, unfinished: QuerySet[Job]) -> None:
    """Only if its job is still among `unfinished`, so that a job gets one answer at most."""
    if unfinished.filter(pk=answer.job_id).update(status=Job.Status.DONE, finished_at=timezone.now()):
        answer.save()
        for each in {answer, *mark_contradictions(answer)}:
            answer_saved.send(Answer, answer=each)
