from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.dispatch import Signal

from patients.models import RecordVersion
from qa.answers.models import Answer, Job

# Sent inside the transaction that saves an answer.
answer_saved = Signal()


def lock_answers(version_id: int) -> None:
    """Whoever writes answers, cases or verifications of one record takes this first, and so they take turns."""
    RecordVersion.objects.select_for_update(no_key=True).filter(pk=version_id).first()


@transaction.atomic
def save_answer(answer: Answer, unfinished: QuerySet[Job]) -> None:
    """Only if its job is still among `unfinished`, so that a job gets one answer at most."""
    lock_answers(answer.job.version_id)
    if unfinished.filter(pk=answer.job_id).update(status=Job.Status.DONE, finished_at=Now()):
        answer.save()
        answer_saved.send(Answer, answer=answer)
