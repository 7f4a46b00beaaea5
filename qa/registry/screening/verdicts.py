"""Met, not met or not documented, for one criterion and one patient, as things stand today."""

import datetime as dt
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from django.utils import timezone

from qa.answers.models import Job
from qa.facts.course import Course, courses_by_patient, site_vocabulary
from qa.facts.fact import Fact, Quote
from qa.facts.resolver import resolve
from qa.inference.course.events import Event
from qa.inference.criteria.computing import compute, needs_course
from qa.inference.criteria.measured import Measured
from qa.inference.criteria.results import Facts, Result, combined
from qa.pipeline.typed_jobs import Typed
from qa.registry.models import Criterion
from qa.registry.models.screens import VERDICT_NAMES
from qa.review.verifications import state_of

MET, NOT_MET, NOT_DOCUMENTED, UNANSWERED = VERDICT_NAMES
PERSON, COMPUTED, PERSON_EARLIER, MODEL = "person", "computed", "person_earlier", "model"
# As a job's answer spells each.
OPTIONS = {MET: "Yes", NOT_MET: "No", NOT_DOCUMENTED: "Unknown"}
BY_OPTION = {option: value for value, option in OPTIONS.items()}
_BY_HOLDING = {True: MET, False: NOT_MET, None: NOT_DOCUMENTED}


@dataclass(frozen=True)
class Verdict:
    """Met means that the criterion's words are true of the patient, also where it is an exclusion."""

    criterion: Criterion
    job: Job | None = None
    fact: Fact | None = None
    facts: Facts | None = None

    @cached_property
    def results(self) -> list[Result]:
        return compute(self.criterion.computation, self.facts) if self.facts else []

    @cached_property
    def source(self) -> str:
        """A person's word goes first, then what can be computed, and then the model's reading."""
        if self.fact is None:
            return ""
        if self.fact.verification and self.fact.verified_here and not self._overtaken:
            return PERSON
        if self.criterion.way != Criterion.Way.READ and self._computed[0] is not None:
            return COMPUTED
        return PERSON_EARLIER if self.fact.verification else MODEL

    @property
    def value(self) -> str:
        if self.fact is None:
            return UNANSWERED
        if self.source == COMPUTED:
            return _BY_HOLDING[self._computed[0]]
        return BY_OPTION.get(self.fact.value, NOT_DOCUMENTED)

    @property
    def name(self) -> str:
        return str(VERDICT_NAMES[self.value])

    @property
    def sure(self) -> bool:
        """No reading of a model's is, and nothing is once the record has changed or someone disputes it."""
        if self.fact is None or self.fact.outdated or self.fact.disputes:
            return False
        if self.source == COMPUTED:
            return self._computed[1] and self.criterion.way == Criterion.Way.COMPUTED
        return self.source == PERSON

    @property
    def rests_on_course(self) -> bool:
        return bool(self.results) and needs_course(self.criterion.computation)

    @property
    def against(self) -> bool:
        return self.value == (MET if self.criterion.exclusion else NOT_MET)

    @property
    def missing(self) -> bool:
        return self.value == NOT_DOCUMENTED

    @property
    def lacking(self) -> list[str]:
        """Of a criterion with several tests, those that the record leaves open, if it settles others."""
        subjects = [each.test.subject for each in self.results if each.holds is None]
        is_computed = self.criterion.way != Criterion.Way.READ
        return list(dict.fromkeys(subjects)) if is_computed and len(subjects) < len(self.results) else []

    @property
    def ground(self) -> str:
        """The fact by which a computed verdict speaks against."""
        results = self.results if self.source == COMPUTED else []
        return next((each.account for each in results if each.holds is self.criterion.exclusion), "")

    @property
    def tone(self) -> str:
        return self.value if self.value in (NOT_DOCUMENTED, UNANSWERED) else "against" if self.against else "favours"

    @property
    def own_quotes(self) -> list[Quote]:
        """The model's passage, or the one that a person marked."""
        if self.fact is None or self.source == COMPUTED:
            return []
        of_figures = self.fact.answer.quotes[self.fact.answer.scores.get("own_quotes", 0) :]
        own = self.fact.answer.quotes[: self.fact.answer.scores.get("own_quotes", 0)]
        return [each for each in self.fact.quotes if each in own or each not in of_figures][:1]

    @property
    def conflicts(self) -> list[Quote]:
        return self.fact.conflicts if self.fact and self.source == MODEL else []

    @property
    def quotes(self) -> list[Quote]:
        """All that its card can open."""
        return [*self.own_quotes, *self.conflicts, *(quote for each in self.results for quote in each.quotes)]

    @property
    def state(self) -> str:
        """What stood when it was shown, which a person's word on it must bring along."""
        return state_of(self.fact) if self.fact else ""

    @property
    def earlier_word(self) -> str:
        """What a person said that no longer holds."""
        if not (self.fact and self.fact.history) or self.source == PERSON:
            return ""
        return str(VERDICT_NAMES[BY_OPTION.get(self.fact.history[-1].value, NOT_DOCUMENTED)])

    @cached_property
    def _computed(self) -> tuple[bool | None, bool]:
        return combined(self.results, self.criterion.computation.any_of)

    @property
    def _overtaken(self) -> bool:
        """A washout ends, and a birthday comes, whatever a person said before."""
        if not (self.fact and self.fact.verification and self.facts) or self.criterion.way == Criterion.Way.READ:
            return False
        then = replace(self.facts, today=timezone.localdate(self.fact.verification.created_at))
        held = combined(compute(self.criterion.computation, then), self.criterion.computation.any_of)[0]
        return self._computed[0] not in (held, None)


def verdicts_of(
    asked: Mapping[int, Sequence[Criterion]], jobs: Sequence[Job], fresh_days: int, as_answered: bool = False
) -> dict[int, list[Verdict]]:
    """By patient, in a fixed number of queries. `jobs` are those that `ask_criteria` gave, with answer and version.

    `as_answered` leaves out what people have said of the criteria, for a measurement.
    """
    own: dict[int, dict[str, Job]] = defaultdict(dict)
    for job in jobs:
        own[job.version.patient_id][Typed.of(job).key if job.expects else job.purpose] = job
    facts = {
        fact.job: fact for fact in resolve([j.answer for j in jobs if j.expects and hasattr(j, "answer")]).values()
    }
    if as_answered:
        facts = {job: replace(fact, history=(), disputes=()) for job, fact in facts.items()}
    wanted = [patient for patient, each in asked.items() if any(needs_course(c.computation) for c in each)]
    courses = courses_by_patient(wanted) if wanted else {}
    events, today = {patient: _events(course) for patient, course in courses.items()}, timezone.localdate()

    def verdict(patient: int, criterion: Criterion) -> Verdict:
        job, course = own[patient].get(criterion.typed.key), own[patient].get(Job.Purpose.COURSE)
        waits = criterion.way != Criterion.Way.READ and needs_course(criterion.computation)
        if job and waits and not (course and course.status == Job.Status.DONE):
            return Verdict(criterion, course)
        if job is None or (fact := facts.get(job)) is None:
            return Verdict(criterion, job)
        return Verdict(criterion, job, fact, _facts(fact, events.get(patient, []), today, fresh_days))

    return {patient: [verdict(patient, each) for each in criteria] for patient, criteria in asked.items()}


def _facts(fact: Fact, events: Sequence[Event], today: dt.date, fresh_days: int) -> Facts:
    answer = fact.answer
    figures = zip(answer.scores.get("figures", ()), answer.quotes[answer.scores.get("own_quotes", 0) :], strict=True)
    measured = {Measured(**each): quote for each, quote in figures if quote["document"] not in fact.removed}
    return Facts(today, site_vocabulary(), fact.job.version.birth_date, measured, events, fresh_days)


def _events(course: Course) -> list[Event]:
    """A drug that was never said to stop, and that a later line has replaced, may have gone on until that."""
    never_stopped = {row.number for row in course.rows if row.event.ongoing}
    return [
        replace(each, last_seen=course.last_entry) if each.number in never_stopped and not each.ongoing else each
        for each in course.events
    ]
