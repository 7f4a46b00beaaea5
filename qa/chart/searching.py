"""Looks for a patient's tumours, or works out the course, while a command waits."""

from ccqa_core import tasks
from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.models import Patient
from qa.answers.models import Job
from qa.facts.course.proposals import ensure_course
from qa.facts.proposals import ensure_search
from qa.pipeline import worker


def search_now(patient: Patient) -> None:
    """The caller has opened the patient."""
    _wait_for(ensure_search(SYSTEM, patient, Job.Priority.WAITING_PERSON))


def work_out_now(patient: Patient, priority: Job.Priority = Job.Priority.SUMMARY) -> None:
    """Likewise."""
    search_now(patient)
    _wait_for(ensure_course(SYSTEM, patient, priority))


def _wait_for(job: Job) -> None:
    search = Job.objects.filter(pk=job.pk)
    try:
        worker.run_until_done(search)
    finally:
        tasks.cancel(search.filter(asked_by=None, in_batch=False))
    if (job := search.get()).status != Job.Status.DONE:
        raise Refusal(job.failure or "The search was cancelled.")
