"""The answers abstracted from the records, as rows of a table. What a person has verified replaces the model's."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Max, Q, QuerySet

from patients.models import Patient
from qa.answers.models import Answer, Job
from qa.facts.fact import Fact
from qa.facts.models import Tumour
from qa.facts.resolver import for_resolving, resolve

VERIFIED, ACCEPTED, NEEDS_REVIEW = "verified", "accepted", "needs_review"
_PATIENTS_AT_ONCE = 200


@dataclass(frozen=True)
class Abstracted:
    fact: Fact
    # Asked of one side or period, the question got another answer.
    differs_in_part: bool

    @property
    def job(self) -> Job:
        return self.fact.job

    @property
    def patient_key(self) -> int:
        return self.job.version.patient_id

    @property
    def question(self) -> tuple[str, str]:
        return self.job.question_set, self.job.key

    @property
    def tumour(self) -> Tumour | None:
        return self.fact.tumours.numbered(self.fact.subject.tumour)

    @property
    def state(self) -> str:
        if self.fact.needs_review or self.fact.outdated:
            return NEEDS_REVIEW
        if self.fact.verification or self.fact.settled:
            return VERIFIED
        return NEEDS_REVIEW if self.differs_in_part else ACCEPTED

    @property
    def confidence(self) -> float | None:
        if self.fact.verification or self.fact.settled:
            return 1.0 if self.state == VERIFIED else None
        return self.fact.confidence

    def as_row(self, person: int) -> dict[str, Any]:
        trust = {"confidence": self.confidence, "review_state": self.state, "tumour": self.fact.subject.tumour or None}
        return {"person_id": person} | describe(self.job, self.fact.value) | trust


def describe(job: Job, value: str) -> dict[str, Any]:
    return {
        "question_set": job.question_set,
        "question_key": job.key,
        "question_title": job.standard_question.title,
        "value": value,
        "value_as_number": float(value) if value.isdecimal() else job.standard_question.number_of(value),
    }


def questions_answered(patients: QuerySet[Patient]) -> QuerySet[Job]:
    """For each question, the job that last answered it."""
    whole = _answers().filter(Q(job__scope={}) | Q(job__scope__has_key="tumour"), job__version__patient__in=patients)
    last = whole.values("job__question_set", "job__key")
    return Job.objects.filter(pk__in=last.annotate(last=Max("job")).values("last")).order_by("pk")


def answers_about(patient_keys: Iterable[int], checkpoint: Callable[[], None] = lambda: None) -> Iterator[Abstracted]:
    """For each standard question that applies to a patient, the latest answer about each tumour or the whole record."""
    keys = sorted(set(patient_keys))
    for start in range(0, len(keys), _PATIENTS_AT_ONCE):
        checkpoint()
        yield from _latest(keys[start : start + _PATIENTS_AT_ONCE])


def _answers() -> QuerySet[Answer]:
    return Answer.objects.filter(job__purpose=Job.Purpose.CHART).exclude(job__key="")


def _latest(patient_keys: list[int]) -> list[Abstracted]:
    found = _answers().filter(job__version__patient__in=patient_keys)
    answers = for_resolving(found.order_by("job__version__number", "pk"))
    latest = {(*_asked(each.job), each.job.asked_of): each for each in answers}
    facts = resolve(list(latest.values())).values()
    in_parts, by_subject = defaultdict(set), {}
    for fact in sorted(facts, key=lambda each: (each.job.version.number, each.answer.pk)):
        if not fact.job.asked_of.is_part:
            by_subject[*_asked(fact.job), fact.subject.tumour] = fact
        elif fact.job.scope.keys() & {"side", "since", "until"} and fact.value and not fact.excluded_by:
            in_parts[_asked(fact.job)].add(fact.value)
    listed = {key: fact for key, fact in by_subject.items() if not key[-1] or fact.tumours.numbered(key[-1])}
    # An answer from the whole record would blend the tumours, so theirs stand in its place.
    by_tumour = {key[:-1] for key in listed if key[-1]}
    return [
        Abstracted(fact, not key[-1] and bool(in_parts[key[:-1]] - {fact.value}))
        for key, fact in listed.items()
        if fact.value and not fact.excluded_by and (key[-1] or key[:-1] not in by_tumour)
    ]


def _asked(job: Job) -> tuple[int, str, str]:
    return job.version.patient_id, job.question_set, job.key
