"""A whole question set about one patient, as a summary or a table shows it. What has been asked is not asked again."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db import transaction

from ccqa_core import tasks
from patients import access
from patients.audit import Actor
from patients.roles import ASKS_QUESTIONS
from qa.answers.calibrators import calibrated_otherwise_now
from qa.answers.models import Job, SetVersion
from qa.answers.queue import jobs
from qa.answers.scope import Scope
from qa.answers.sets import current_version
from qa.catalog.question_sets import QuestionSet
from qa.facts.proposals import ensure_search, request_search
from qa.facts.set_choice import OfferedSets
from qa.facts.tumours import TumourList, tumours_of

Cell = tuple[Scope, str]


@dataclass(frozen=True)
class SetJobs:
    search: Job
    tumours: TumourList
    questions: list[Job]


def cells_of(questions: QuestionSet, tumours: TumourList, keys: Sequence[str] = ()) -> list[Cell]:
    """What is to be asked, and of what. A tumour's questions stand together, so that they share a reading."""
    layout, ordered = questions.summary, questions.to_ask(keys or questions.questions)
    numbers = [row.number for row in tumours.apart(layout)] or [0]
    cells = dict.fromkeys((tumours.scope_of(layout, key, number), key) for number in numbers for key in ordered)
    return sorted(cells, key=lambda cell: cell[0].tumour)


def ensure_answers(
    actor: Actor,
    patient_id: UUID,
    questions: SetVersion,
    keys: Sequence[str] = (),
    priority: Job.Priority = Job.Priority.BATCH,
) -> SetJobs:
    """A job for each cell, on today's record, model and calibration. One that waits at a lower priority is raised.

    The search for tumours goes first. If it finds others than are listed now, this must be called again.
    """
    access.require_role(actor, ASKS_QUESTIONS, "ask", patient_id)
    patient = access.open_patient(actor, patient_id, "ask", subject=questions.name)
    question_set = questions.question_set
    with transaction.atomic():
        search, tumours = ensure_search(actor, patient, priority), tumours_of(patient)
        shared = {"version": search.version, "model": search.model, "recipe": search.model.recipe}
        asked = Job.objects.filter(**shared, purpose=Job.Purpose.CHART, set_digest=questions.digest)
        usable = asked.filter(status__in=[*Job.PENDING, Job.Status.DONE]).select_related("answer", "version__patient")
        known = {(job.asked_of, job.key): job for job in usable.order_by("pk") if tumours.is_current(job)}
        for answer in calibrated_otherwise_now([job.answer for job in known.values() if hasattr(job, "answer")]):
            del known[answer.job.asked_of, answer.job.key]
        cells = cells_of(question_set, tumours, [question_set.question(key).key for key in keys])
        new = Job.objects.bulk_create(
            Job(
                key=key,
                text=question_set.questions[key].wordings[0],
                question_set=questions.name,
                set_digest=questions.digest,
                scope=scope.as_dict(),
                tumours=tumours.as_asked if scope else [],
                listed=False,
                asked_by=actor.user,
                priority=priority,
                **shared,
            )
            for scope, key in cells
            if (scope, key) not in known
        )
        known |= {(job.asked_of, job.key): job for job in new}
        wanted = [known[cell] for cell in cells]
        queued = asked.filter(pk__in=[job.pk for job in wanted], status=Job.Status.QUEUED)
        queued.filter(priority__lt=priority).update(priority=priority)
        transaction.on_commit(lambda: jobs.wake_worker(patient=patient))
    return SetJobs(search, tumours, wanted)


def ensure_summaries(actor: Actor, patient_id: UUID) -> SetJobs:
    """Of the sets that the tumours choose. Until those have been looked for, there is only the search."""
    search = request_search(actor, patient_id, Job.Priority.BATCH)
    patient = search.version.patient
    tumours = tumours_of(patient)
    chosen = OfferedSets().for_patient(patient, tumours)
    asked = [job for each in chosen for job in ensure_answers(actor, patient_id, current_version(each.name)).questions]
    return SetJobs(search, tumours, asked)


def cancel_summary(actor: Actor, patient_id: UUID, set_name: str) -> None:
    """What a table or a clinic's list waits for goes on, as does what was asked by another."""
    access.require_role(actor, ASKS_QUESTIONS, "cancel", patient_id)
    patient = access.open_patient(actor, patient_id, "cancel", subject=set_name)
    own = Job.objects.filter(version__patient=patient, question_set__in=[set_name, ""], asked_by=actor.user)
    tasks.cancel(own.filter(listed=False, in_batch=False, priority=Job.Priority.SUMMARY))
