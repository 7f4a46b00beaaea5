"""A patient's summary as it stands now: a row a question, and a column a cancer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _

from patients.audit import Actor
from patients.models import Patient
from qa.answers.abstraction.cancers import differing_statements
from qa.answers.abstraction.summaries import SummaryPlan
from qa.answers.calibrators import calibrated_otherwise_now
from qa.answers.models import Answer, Job, LanguageModel
from qa.answers.queue.submission import chart_jobs
from qa.answers.scope import Scope
from qa.catalog.questions import Question
from qa.chart.formats import confidence
from qa.chart.presenters import Card, Waiting, cards_for, page_language, waiting_for


@dataclass(frozen=True)
class Cell:
    scope: Scope
    card: Card | None
    # Each is a value that a report states, with its passage as a quote.
    differing: list[tuple[str, dict[str, Any]]]
    # The title of the question whose answer means that this one does not apply.
    excluded_by: str = ""
    columns: int = 1

    @property
    def answered(self) -> bool:
        return bool(self.card and self.card.answer)

    @property
    def value(self) -> str:
        if self.excluded_by:
            return _("Does not apply")
        if self.card is None:
            return _("Not asked")
        if self.card.answer is None:
            return _("Waiting") if self.card.job.is_pending else _("Failed: no answer")
        return self.card.verified or self.card.answer.shown

    @property
    def certainty(self) -> str:
        """The model's figure is not for a value that a person gave, and a raw score is no confidence."""
        card = self.card
        if self.excluded_by or not card or not card.answer or card.verified or card.answer.confidence is None:
            return ""
        if card.evidence_gone:
            return ""
        if card.unvouched:
            return _("few cases like it")
        return confidence(card.answer.confidence) if card.answer.calibrated else _("not calibrated")

    @property
    def review(self) -> tuple[str, str] | None:
        """Its state of review, and that state's tone."""
        standing = self.card and self.card.standing
        if self.excluded_by or not standing:
            return None
        if standing.doubts:
            return _("Disputed"), "bad"
        if self.card and self.card.evidence_gone and self.card.outdated:
            return _("Its document was removed"), "bad"
        if standing.needs_review:
            return _("Needs review"), "warn"
        if standing.verified_earlier:
            return _("Verified on an earlier record"), ""
        return (_("Verified"), "good") if standing.verification else (_("Not verified"), "")

    @property
    def quote(self) -> tuple[int, dict[str, Any]] | None:
        """Its first passage, with that one's number."""
        return next(iter(self.card.quotes), None) if self.card and not self.excluded_by else None

    @property
    def conflict(self) -> tuple[int, dict[str, Any]] | None:
        return next(iter(self.card.conflicts), None) if self.card and not self.excluded_by else None

    @property
    def unsupported(self) -> bool:
        card = self.card
        if self.excluded_by or not card or not card.answer or self.quote:
            return False
        return card.state != Answer.Outcome.NOT_DOCUMENTED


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
        cancers = self.plan.cancers
        scopes = [self.plan.scope_of(question.key, cancer) for cancer in cancers]
        cells: list[Cell] = []
        for scope, cancer in zip(scopes, cancers, strict=True):
            if cells and cells[-1].scope == scope:
                excluded = cells[-1].excluded_by and self._excluded_by(question, cancer)
                cells[-1] = replace(cells[-1], columns=cells[-1].columns + 1, excluded_by=excluded)
            else:
                card = self._cards.get((scope, question.key))
                stands = card and card.standing and (card.standing.verification or card.standing.doubts)
                excluded = "" if stands else self._excluded_by(question, cancer)
                cells.append(Cell(scope, card, list(self._differing(question, scope)), excluded))
        return Row(question.key, self._translated(question.title), cells)

    def _excluded_by(self, question: Question, cancer: Scope) -> str:
        """A doubtful answer never hides others: "DCIS", wrongly, would hide the nodes and the receptors."""
        cards = {key: self._cards.get((self.plan.scope_of(key, cancer), key)) for key in question.not_when}
        settled = {
            key: card.standing.value
            for key, card in cards.items()
            if card and card.standing and not card.standing.needs_review and not card.outdated
        }
        key = self._set.excluded_by(question.key, settled)
        return self._translated(self._set.questions[key].title) if key else ""

    def _differing(self, question: Question, scope: Scope) -> Iterator[tuple[str, dict[str, Any]]]:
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
