from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from qa.answers.doubtful_readings import note_doubtful_reading
from qa.answers.locks import lock_answers
from qa.answers.models import Answer, Job
from qa.facts.course.proposals import take_events
from qa.facts.proposals import take_proposals
from qa.review.automatic_cases import queue_related, update_cases
from qa.review.watch import draws


def save_answer(answer: Answer, unfinished: QuerySet[Job]) -> None:
    """Only if its job is still among `unfinished`, so that a job gets one answer at most."""
    note_doubtful_reading(answer)
    _save(answer, unfinished)


@transaction.atomic
def _save(answer: Answer, unfinished: QuerySet[Job]) -> None:
    job = answer.job
    lock_answers(job.version_id)
    if not unfinished.filter(pk=job.pk).update(status=Job.Status.DONE, finished_at=Now()):
        return
    paused = draws.hold_if_paused(answer)
    answer.save()
    if job.purpose == Job.Purpose.CHART:
        draws.reconsider_beside(answer)
        if not paused:
            draws.draw_by_chance(answer)
        queue_related(answer, asked_for=job.listed or job.priority == Job.Priority.WAITING_PERSON)
    elif job.purpose == Job.Purpose.TUMOURS:
        take_proposals(answer)
        update_cases(job.version.patient_id)
    elif job.purpose == Job.Purpose.COURSE:
        take_events(answer)
