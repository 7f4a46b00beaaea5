"""The answers abstracted from the records, as rows of a table. What a person has verified replaces the model's."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from django.db.models import Max, Q, QuerySet

from patients.models import Patient
from qa.answers.models import Answer, Job
from qa.answers.scope import WHOLE_RECORD
from qa.answers.sets import current_set
from qa.catalog.question_sets import QuestionSet, SummaryLayout
from qa.catalog.questions import Question
from qa.facts.fact import Fact
from qa.facts.models import Tumour
from qa.facts.resolver import for_resolving, resolve

VERIFIED, ACCEPTED, NEEDS_REVIEW = "verified", "accepted", "needs_review"
_PATIENTS_AT_ONCE = 200


@dataclass(frozen=True)
class Abstracted:
    fact: Fact
    # As its set has it today.
    asked: Question
    # Asked of one side or period, the question got another answer.
    differs_in_part: bool = False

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
    def value(self) -> str:
        return self.job.standard_question.as_named_in(self.asked, self.fact.value)

    @property
    def state(self) -> str:
        if self.fact.needs_review or self.fact.outdated or self.asked.option_named(self.value) is None:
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
        return {"person_id": person} | describe(self.job.question_set, self.asked, self.value) | trust


def describe(set_name: str, question: Question, value: str) -> dict[str, Any]:
    return {
        "question_set": set_name,
        "question_key": question.key,
        "question_title": question.title,
        "value": value,
        "value_as_number": float(value) if value.isdecimal() else question.number_of(value),
    }


def questions_answered(patients: QuerySet[Patient]) -> list[tuple[str, Question]]:
    """Each with its set's name."""
    whole = _answers().filter(Q(job__scope={}) | Q(job__scope__has_key="tumour"), job__version__patient__in=patients)
    last = whole.values("job__question_set", "job__key").annotate(last=Max("job")).values("last")
    sets = cache(current_set)
    return [
        (job.question_set, _question_in(sets(job.question_set), job))
        for job in Job.objects.filter(pk__in=last).order_by("pk")
    ]


def answers_about(patient_keys: Iterable[int], checkpoint: Callable[[], None] = lambda: None) -> Iterator[Abstracted]:
    """For each standard question that applies to a patient, the latest answer about each tumour or the whole record."""
    keys = sorted(set(patient_keys))
    for start in range(0, len(keys), _PATIENTS_AT_ONCE):
        checkpoint()
        yield from _latest(keys[start : start + _PATIENTS_AT_ONCE])


def _answers() -> QuerySet[Answer]:
    return Answer.objects.filter(job__purpose=Job.Purpose.CHART).exclude(job__key="")


def _question_in(questions: QuestionSet, job: Job) -> Question:
    """One that has left its set stays as it was asked."""
    return questions.questions.get(job.key, job.standard_question)


def _latest(patient_keys: list[int]) -> list[Abstracted]:
    found, sets = _answers().filter(job__version__patient__in=patient_keys), cache(current_set)
    latest = {
        (*_asked(each.job), each.job.asked_of): each
        for each in for_resolving(found.order_by("job__version__number", "pk"))
        if each.job.standard_question.meaning == _question_in(sets(each.job.question_set), each.job).meaning
    }
    facts = resolve(list(latest.values())).values()
    in_parts, by_subject = defaultdict(set), {}
    for fact in sorted(facts, key=_recency):
        questions = sets(fact.job.question_set)
        each = Abstracted(fact, _question_in(questions, fact.job))
        if not fact.job.asked_of.is_part:
            if fact.subject == WHOLE_RECORD or _has_cell(fact, questions.summary):
                by_subject[*_asked(fact.job), fact.subject.tumour] = each
        elif fact.job.scope.keys() & {"side", "since", "until"} and fact.value and not fact.excluded_by:
            in_parts[_asked(fact.job)].add(each.value)
    # An answer from the whole record would blend the tumours, so theirs stand in its place.
    by_tumour = {key[:-1] for key in by_subject if key[-1]}
    return [
        replace(each, differs_in_part=not key[-1] and bool(in_parts[key[:-1]] - {each.value}))
        for key, each in by_subject.items()
        if each.value and not each.fact.excluded_by and (key[-1] or key[:-1] not in by_tumour)
    ]


def _recency(fact: Fact) -> tuple[int, bool, int]:
    """On one record, the answer that the summary shows goes before one that was asked otherwise."""
    return fact.job.version.number, fact.tumours.is_current(fact.job), fact.answer.pk


def _has_cell(fact: Fact, layout: SummaryLayout) -> bool:
    """Whether the summary gives its tumour an answer of its own to the question."""
    tumours = fact.tumours
    return any(fact.subject == tumours.scope_of(layout, fact.job.key, row.number) for row in tumours.apart(layout))


def _asked(job: Job) -> tuple[int, str, str]:
    return job.version.patient_id, job.question_set, job.key
