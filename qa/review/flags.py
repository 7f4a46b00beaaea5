from typing import Any
from uuid import UUID

from django.dispatch import receiver

from patients.audit import Actor
from patients.errors import Refusal
from qa.answers.asking import open_job
from qa.answers.models import Answer, Job
from qa.answers.worker import answer_saved
from qa.review.models import Flag

PERSON = "person"
MAX_REASON_LENGTH = 1000


def flag_answer(actor: Actor, patient_id: UUID, job_id: UUID, reason: str) -> Job:
    job = open_job(actor, patient_id, job_id, "flag")
    reason = reason.replace("\0", "").replace("\r\n", "\n").strip()
    if job.status != Job.Status.DONE:
        raise Refusal("There is no answer to flag.")
    if not reason:
        raise Refusal("Say what is wrong, so that a reviewer knows where to look.")
    if len(reason) > MAX_REASON_LENGTH:
        raise Refusal(f"A reason takes at most {MAX_REASON_LENGTH:,} characters.")
    Flag.objects.get_or_create(answer=job.answer, raised_by=actor.user, cause=PERSON, reason=reason)
    return job


@receiver(answer_saved)
def _flag_if_doubtful(answer: Answer, **_: Any) -> None:
    if answer.job.purpose == Job.Purpose.CHART:
        for reason in answer.review_reasons:
            Flag.objects.get_or_create(answer=answer, raised_by=None, cause=reason["code"], reason=reason["message"])
