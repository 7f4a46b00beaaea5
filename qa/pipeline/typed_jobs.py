"""A table's own questions, or a trial's criteria, about one patient. What has been asked is not asked again."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db import transaction

from patients.audit import Actor
from patients.models import Patient
from qa.answers.calibrators import calibrated_otherwise_now
from qa.answers.language_models import engines
from qa.answers.language_models.registry import model_named
from qa.answers.models import Job
from qa.answers.queue import jobs
from qa.catalog import data
from qa.pipeline import typed_answers


class Typed(NamedTuple):
    """`expects` is as a job holds it."""

    text: str
    expects: dict[str, Any]

    @classmethod
    def of(cls, job: Job) -> "Typed":
        return cls(job.text, job.expects)

    @property
    def key(self) -> str:
        return data.fingerprint(self)


def ensure_typed(
    actor: Actor,
    patient: Patient,
    questions: Sequence[Typed],
    priority: Job.Priority = Job.Priority.BATCH,
    purpose: Job.Purpose = Job.Purpose.CHART,
) -> list[Job]:
    """A job for each, on today's record and model. The caller has opened the patient.

    They are not listed, and no person waits for them, so a doubtful answer opens no case in the review queue.
    """
    model = model_named()
    with transaction.atomic():
        version = patient.versions.select_for_update().latest("number")  # two askers take turns
        shared = {"model": model, "recipe": model.recipe, "purpose": purpose, "listed": False}
        asked = version.jobs.filter(**shared, key="", text__in=[each.text for each in questions])
        usable = asked.filter(status__in=[*Job.PENDING, Job.Status.DONE]).select_related("answer", "version__patient")
        known = {Typed.of(job).key: job for job in usable.order_by("pk") if not _is_outdated(job)}
        new = {each.key: each for each in questions if each.key not in known}
        created = Job.objects.bulk_create(
            Job(version=version, text=each.text, expects=each.expects, asked_by=actor.user, priority=priority, **shared)
            for each in new.values()
        )
        known |= dict(zip(new, created, strict=True))
        wanted = [known[each.key] for each in questions]
        queued = asked.filter(pk__in=[job.pk for job in wanted], status=Job.Status.QUEUED)
        queued.filter(priority__lt=priority).update(priority=priority)
        if created:
            transaction.on_commit(lambda: jobs.wake_worker(patient=patient))
    return wanted


def _is_outdated(job: Job) -> bool:
    """Whether the prompts, or the calibrators, have changed since it was answered."""
    if not hasattr(job, "answer"):
        return False
    if not job.expects:
        return bool(calibrated_otherwise_now([job.answer]))
    # By the worker's own way of finding passages, which this host may lack.
    method = job.answer.method if job.purpose == Job.Purpose.CHART else engines.method_of(job.model, job.recipe)
    return job.answer.recipe_signature != typed_answers.signature(job, method)
