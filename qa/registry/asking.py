"""What each kind of batch asks about one patient."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from patients import access
from patients.audit import Actor
from patients.models import Patient, RecordVersion
from patients.roles import ASKS_QUESTIONS
from qa.answers.language_models import lockers
from qa.answers.models import Job
from qa.facts.course.proposals import ensure_course, request_course
from qa.facts.set_jobs import ensure_answers, ensure_summaries
from qa.facts.tumours import TumourList, tumours_of
from qa.inference.criteria.computing import needs_course
from qa.pipeline import read_ahead
from qa.pipeline.typed_jobs import ensure_typed
from qa.registry.models import Batch, Criterion


@dataclass(frozen=True)
class Work:
    jobs: list[Job]
    version: RecordVersion
    tumours: TumourList
    # Of the tumours that are asked about one by one.
    numbers: list[int] = field(default_factory=list)


def ask_about(actor: Actor, batch: Batch, patient_id: UUID) -> Work:
    if batch.kind == Batch.Kind.CLINIC:
        work = ensure_summaries(actor, patient_id)
        lockers.keep_for_a_while(work.search.version.patient_id)
        if work.questions and not any(job.is_pending for job in work.questions):
            read_ahead.request_for_clinic(work.search.version.patient_id)
        # Behind the summary's questions, so that a long or a failed course does not keep those from being asked.
        course = [request_course(actor, patient_id, Job.Priority.BATCH)] if work.questions else []
        return Work([work.search, *work.questions, *course], work.search.version, work.tumours)
    typed = [column.typed for column in batch.running_columns]
    if batch.set_version:
        work = ensure_answers(actor, patient_id, batch.set_version, batch.keys)
        own = ensure_typed(actor, work.search.version.patient, typed) if typed else []
        numbers = [each.number for each in work.tumours.apart(batch.question_set.summary)]
        return Work([work.search, *work.questions, *own], work.search.version, work.tumours, numbers)
    patient = open_to_ask(actor, batch, patient_id)
    # Read first: if the record changes meanwhile, the row is then seen to be behind it.
    version, tumours = patient.current_version(), tumours_of(patient)
    if batch.kind == Batch.Kind.SCREEN:
        return Work(ask_criteria(actor, patient, Criterion.in_force(batch)), version, tumours)
    return Work(ensure_typed(actor, patient, typed), version, tumours)


def open_to_ask(actor: Actor, batch: Batch, patient_id: UUID) -> Patient:
    access.require_role(actor, ASKS_QUESTIONS, "ask", patient_id)
    return access.open_patient(actor, patient_id, "ask", subject=batch.subject)


def ask_criteria(
    actor: Actor, patient: Patient, criteria: Sequence[Criterion], purpose: Job.Purpose = Job.Purpose.CHART
) -> list[Job]:
    """A job for each, and then those of the course, if any is computed from that."""
    asked = ensure_typed(actor, patient, [each.typed for each in criteria], purpose=purpose)
    if any(needs_course(each.computation) for each in criteria if each.way != Criterion.Way.READ):
        course = ensure_course(actor, patient, Job.Priority.BATCH)
        search = course.version.jobs.filter(purpose=Job.Purpose.TUMOURS).latest("pk")
        asked += [search, course]
    return asked
