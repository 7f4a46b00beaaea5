"""When two jobs ask the same thing."""

from typing import NamedTuple

from qa.answers.models import Job
from qa.answers.scope import Scope
from qa.facts.tumours import TumourList


class Identity(NamedTuple):
    patient: int
    subject: Scope
    question: tuple[object, ...]


def identity_of(job: Job, tumours: TumourList) -> Identity:
    """The same whoever asked, with whichever model, and on whichever version of the record."""
    asked = (
        (job.question_set, job.key, job.standard_question.meaning)
        if job.key
        else (job.text.casefold().strip(" ?."), job.follows_id, job.field)
    )
    return Identity(job.version.patient_id, tumours.subject_of(job), asked)
