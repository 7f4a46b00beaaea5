"""Which questions a patient's summary asks, and of which part of the record. Two cancers are asked about apart."""

from dataclasses import dataclass, replace
from enum import StrEnum
from uuid import UUID

from django.dispatch import Signal

from patients import access
from patients.audit import Actor
from patients.models import Patient
from patients.records.text import Record
from patients.records.versions import load_record
from patients.roles import ASKS_QUESTIONS
from qa.answers.abstraction.cancers import cancers_in
from qa.answers.abstraction.set_jobs import ensure_answers, standard_jobs
from qa.answers.models import Job, SetVersion
from qa.answers.queue import jobs
from qa.answers.scope import WHOLE_RECORD, Scope
from qa.answers.sets import current_version
from qa.catalog.questions import DEFAULT_SET, SummaryLayout

# Asks the review app what a person has verified in the place of `answer`.
verified_value_wanted = Signal()
# Asks which of `jobs` other work is waiting for, as their ids.
shared_jobs_wanted = Signal()


class Split(StrEnum):
    AS_FOUND = ""
    SIDES = "sides"
    NONE = "none"


def scope_in_summary(layout: SummaryLayout, key: str, cancer: Scope) -> Scope:
    """Some questions are about the patient, or about both breasts, whichever cancer's column they stand in."""
    if key in layout.of_patient:
        return WHOLE_RECORD
    return replace(cancer, side="") if key in layout.not_sided else cancer


@dataclass(frozen=True)
class SummaryPlan:
    questions: SetVersion
    record: Record
    cancers: list[Scope]
    kept_as_one: bool = False

    def scope_of(self, key: str, cancer: Scope) -> Scope:
        return scope_in_summary(self.questions.question_set.summary, key, cancer)

    @property
    def keys_by_scope(self) -> dict[Scope, list[str]]:
        asked: dict[Scope, list[str]] = {}
        for key in self.questions.question_set.questions:
            for scope in dict.fromkeys(self.scope_of(key, cancer) for cancer in self.cancers):
                asked.setdefault(scope, []).append(key)
        return asked


def plan_for(patient: Patient, set_name: str = DEFAULT_SET, split: Split = Split.AS_FOUND) -> SummaryPlan:
    questions, record = current_version(set_name), load_record(patient.current_version())
    layout = questions.question_set.summary
    if split == Split.NONE:
        return SummaryPlan(questions, record, [WHOLE_RECORD], kept_as_one=True)
    both_sides = split == Split.SIDES or any(
        _standing_value(patient, set_name, key) == value for key, value in layout.both_sides.items()
    )
    cancers = [each for each in cancers_in(record, layout.cancer, both_sides=both_sides) if each.of(record).entries]
    return SummaryPlan(questions, record, cancers if len(cancers) > 1 else [WHOLE_RECORD])


def ensure_summary(
    actor: Actor,
    patient_id: UUID,
    priority: Job.Priority = Job.Priority.BATCH,
    set_name: str = DEFAULT_SET,
    split: Split = Split.AS_FOUND,
) -> list[Job]:
    access.require_role(actor, ASKS_QUESTIONS, "ask", patient_id)
    plan = plan_for(access.open_patient(actor, patient_id, "summarise", subject=set_name), set_name, split)
    return [
        job
        for scope, keys in plan.keys_by_scope.items()
        for job in ensure_answers(actor, patient_id, plan.questions, keys, scope=scope, priority=priority)
    ]


def cancel_summary(actor: Actor, patient_id: UUID, set_name: str = DEFAULT_SET) -> None:
    """What a table or a clinic's list waits for goes on, as does what was asked by another."""
    access.require_role(actor, ASKS_QUESTIONS, "cancel", patient_id)
    patient = access.open_patient(actor, patient_id, "cancel", subject=set_name)
    own = Job.objects.filter(version__patient=patient, question_set=set_name, asked_by=actor.user)
    shared = [pk for _, ids in shared_jobs_wanted.send(Job, jobs=own) for pk in ids or ()]
    jobs.cancel(own.filter(listed=False, priority=Job.Priority.SUMMARY).exclude(pk__in=shared))


def _standing_value(patient: Patient, set_name: str, key: str) -> str | None:
    job = standard_jobs(patient, set_name).filter(key=key, status=Job.Status.DONE).order_by("pk").last()
    if job is None:
        return None
    verified = (value for _, value in verified_value_wanted.send(Job, answer=job.answer))
    return next(filter(None, verified), job.answer.value)
