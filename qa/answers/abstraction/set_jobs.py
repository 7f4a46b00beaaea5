"""A whole question set about one patient, as a summary or a table shows it. What has been asked is not asked again."""

from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from patients import access
from patients.audit import Actor
from patients.models import Patient
from patients.roles import ASKS_QUESTIONS
from qa.answers.calibrators import calibrated_otherwise_now
from qa.answers.language_models.registry import model_named
from qa.answers.models import Job, SetVersion
from qa.answers.queue import jobs
from qa.answers.scope import WHOLE_RECORD, Scope


def standard_jobs(patient: Patient, set_name: str, scope: Scope = WHOLE_RECORD) -> QuerySet[Job]:
    found = Job.objects.filter(version__patient=patient, purpose=Job.Purpose.CHART, question_set=set_name)
    return found.filter(scope=scope.as_dict()).exclude(status=Job.Status.CANCELLED)


def ensure_answers(
    actor: Actor,
    patient_id: UUID,
    questions: SetVersion,
    keys: Sequence[str] = (),
    *,
    scope: Scope = WHOLE_RECORD,
    priority: Job.Priority = Job.Priority.BATCH,
) -> list[Job]:
    """A job for each key, on today's record, model and calibration. One that waits at a lower priority is raised."""
    access.require_role(actor, ASKS_QUESTIONS, "ask", patient_id)
    model = model_named()
    patient = access.open_patient(actor, patient_id, "ask", subject=questions.name)
    wanted = [questions.question_set.question(key) for key in keys or questions.question_set.questions]
    with transaction.atomic():
        version = patient.versions.select_for_update().latest("number")  # two askers take turns
        shared = {"version": version, "model": model, "recipe": model.recipe, "set_digest": questions.digest}
        asked = standard_jobs(patient, questions.name, scope).filter(**shared).exclude(status=Job.Status.FAILED)
        by_key = {job.key: job for job in asked.select_related("answer", "version__patient").order_by("pk")}
        for answer in calibrated_otherwise_now([job.answer for job in by_key.values() if hasattr(job, "answer")]):
            del by_key[answer.job.key]
        asked.filter(status=Job.Status.QUEUED, priority__lt=priority).update(priority=priority)
        new = Job.objects.bulk_create(
            Job(
                key=question.key,
                text=question.wordings[0],
                question_set=questions.name,
                scope=scope.as_dict(),
                listed=False,
                asked_by=actor.user,
                priority=priority,
                **shared,
            )
            for question in wanted
            if question.key not in by_key
        )
        by_key |= {job.key: job for job in new}
        transaction.on_commit(lambda: jobs.wake_worker(patient=patient))
    return [by_key[question.key] for question in wanted]
