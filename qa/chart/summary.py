"""A patient's summary as it stands now: a row a question, and a column a cancer."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from django.utils.translation import gettext as _

from patients.audit import Actor
from patients.models import Patient
from qa.answers.abstraction.cancers import differing_statements
from qa.answers.abstraction.summaries import SummaryPlan
from qa.answers.calibrators import calibrated_otherwise_now
from qa.answers.models import Job, LanguageModel
from qa.answers.queue.submission import chart_jobs
from qa.answers.scope import Scope
from qa.catalog.questions import NOT_APPLICABLE, UNKNOWN, Question
from qa.chart.formats import confidence
from qa.chart.presenters import Card, Waiting, cards_for, page_language, waiting_for
from qa.review.facts import Fact, Status
from qa.review.facts.fact import Quote


@dataclass(frozen=True)
class Cell:
    scope: Scope
    card: Card | None
    # Each is a value that a report states, with its passage as a quote.
    differing: list[tuple[str, Quote]]
    columns: int = 1

    @property
    def fact(self) -> Fact | None:
        return self.card.fact if self.card else None

    @property
    def value(self) -> str:
        if self.card is None:
            return _("Not asked")
        if self.card.fact is None:
            return _("Waiting") if self.card.job.is_pending else _("Failed: no answer")
        return self.card.value

    @property
    def certainty(self) -> str:
        fact = self.fact
        if not fact or fact.excluded_by or fact.verification or fact.evidence_gone or fact.answer.confidence is None:
            return ""
        if fact.confidence is None:
            return _("few cases like it") if fact.unvouched else _("not calibrated")
        return confidence(fact.confidence)

    @property
    def review(self) -> tuple[str, str] | None:
        """Its state of review, and that state's tone."""
        if self.fact is None:
            return None
        if self.fact.evidence_gone and not self.fact.disputes:
            return _("Its document was removed"), "bad"
        return {
            Status.DISPUTED: (_("Disputed"), "bad"),
            Status.NEEDS_REVIEW: (_("Needs review"), "warn"),
            Status.VERIFIED_EARLIER: (_("Verified on an earlier record"), ""),
            Status.VERIFIED: (_("Verified"), "good"),
            Status.CORRECTED: (_("Verified"), "good"),
            Status.ACCEPTED: (_("Not verified"), ""),
        }.get(self.fact.status)

    @property
    def quote(self) -> tuple[int | None, Quote] | None:
        """Its first passage, with that one's number."""
        return next(iter(self.card.quotes), None) if self.card else None

    @property
    def conflict(self) -> tuple[int, Quote] | None:
        return next(iter(self.card.conflicts), None) if self.card else None

    @property
    def unsupported(self) -> bool:
        return bool(self.fact and not self.fact.quotes and self.fact.value not in (UNKNOWN, NOT_APPLICABLE))


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    cells: list[Cell]


class Summary:
    def __init__(self, actor: Actor, patient: Patient, plan: SummaryPlan) -> None:
        self.patient, self.plan, self.version = patient, plan, patient.current_version()
        self._set, self._language = plan.questions.question_set, page_language()
        newest = newest_jobs(patient, plan)
        found = Job.objects.filter(pk__in=[job.pk for job in newest.values()])
        self._cards = {(card.job.asked_of, card.job.key): card for card in cards_for(actor, found, self.version.number)}
        self.progress = Progress(plan, newest)
        self.title = self._translated(self._set.title)

    @cached_property
    def groups(self) -> list[tuple[str, list[Row]]]:
        return [
            (self._translated(title), [self._row(question) for question in questions])
            for title, questions in self._set.groups.items()
        ]

    @property
    def split(self) -> bool:
        return len(self.plan.cancers) > 1

    @property
    def can_split(self) -> bool:
        return bool(self._set.summary.both_sides)

    @property
    def outdated(self) -> bool:
        return any(card.outdated for card in self._cards.values())

    @property
    def version_read(self) -> int:
        """The oldest that an answer was made on."""
        read = (card.job.version.number for card in self._cards.values() if card.answer)
        return min(read, default=self.version.number)

    @cached_property
    def models(self) -> list[LanguageModel]:
        return list(dict.fromkeys(card.job.model for card in self._cards.values() if card.answer))

    @property
    def by_another_model(self) -> bool:
        return any(not model.in_use for model in self.models)

    @cached_property
    def recalibrated(self) -> bool:
        return bool(calibrated_otherwise_now([card.answer for card in self._cards.values() if card.answer]))

    @property
    def failures(self) -> list[str]:
        return list(dict.fromkeys(card.job.failure for card in self._cards.values() if card.job.failure))

    @property
    def parts(self) -> int:
        return max((card.answer.parts for card in self._cards.values() if card.answer), default=0)

    def _row(self, question: Question) -> Row:
        scopes = (self.plan.scope_of(question.key, cancer) for cancer in self.plan.cancers)
        cells = [
            Cell(scope, self._cards.get((scope, question.key)), list(self._differing(question, scope)), len(list(same)))
            for scope, same in groupby(scopes)
        ]
        return Row(question.key, self._translated(question.title), cells)

    def _differing(self, question: Question, scope: Scope) -> Iterator[tuple[str, Quote]]:
        if question.key in self._set.summary.compared:
            for each in differing_statements(question, self.plan.record, scope):
                yield self._set.label(question.key, each.value, self._language), each.passage.as_quote()

    def _translated(self, title: str) -> str:
        return self._set.translated(title, self._language)


@dataclass(frozen=True)
class Progress:
    plan: SummaryPlan
    jobs: dict[tuple[Scope, str], Job]

    @property
    def total(self) -> int:
        return sum(map(len, self.plan.keys_by_scope.values()))

    @property
    def missing(self) -> int:
        return self.total - len(self.jobs)

    @cached_property
    def pending(self) -> list[Job]:
        return [job for job in self.jobs.values() if job.is_pending]

    @property
    def done(self) -> int:
        return len(self.jobs) - len(self.pending)

    @property
    def waiting(self) -> Waiting:
        return waiting_for(min(self.pending, key=lambda job: (job.status != Job.Status.RUNNING, job.pk)))


def newest_jobs(patient: Patient, plan: SummaryPlan) -> dict[tuple[Scope, str], Job]:
    """For each cell, the job on the latest version of the record. A failure does not hide an answer."""
    questions = plan.questions.question_set.questions
    wanted = {(scope, key) for scope, keys in plan.keys_by_scope.items() for key in keys}
    asked = chart_jobs(patient).filter(question_set=plan.questions.name).exclude(status=Job.Status.CANCELLED)
    ranked = sorted(
        asked.select_related("version"), key=lambda job: (job.version.number, job.status != Job.Status.FAILED, job.pk)
    )
    return {
        cell: job
        for job in ranked
        if (cell := (job.asked_of, job.key)) in wanted and job.standard_question.meaning == questions[job.key].meaning
    }
