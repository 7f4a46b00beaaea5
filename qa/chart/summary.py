"""A patient's summary as it stands now: a row a question, and a column a tumour."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from django.utils.translation import gettext as _

from ccqa_core.tasks import Progress
from patients.audit import Actor
from patients.models import Patient
from patients.records.outline import outline_of
from qa.answers.calibrators import calibrated_otherwise_now
from qa.answers.models import Job, LanguageModel
from qa.answers.queue.lookup import chart_jobs
from qa.answers.sets import current_set
from qa.catalog.questions import NOT_APPLICABLE, UNKNOWN, Question
from qa.chart.formats import confidence
from qa.chart.presenters import Card, Waiting, cards_for, page_language, waiting_for
from qa.facts.fact import Fact, Quote, Status
from qa.facts.models import Tumour
from qa.facts.proposals import last_search
from qa.facts.set_jobs import cells_of
from qa.facts.tumours import tumours_of


@dataclass(frozen=True)
class Cell:
    card: Card | None
    # None where it is about the patient.
    tumour: Tumour | None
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
            if fact.derived:
                return ""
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
    def differing(self) -> list[tuple[str, Quote]]:
        """Each value that a report states, with its passage."""
        return [(self.fact.job.label(each["value"]), each) for each in self.fact.reported] if self.fact else []

    @property
    def inputs(self) -> str:
        return "; ".join(f"{title} {value}" for title, value, _fact in self.card.inputs) if self.card else ""

    @property
    def conflict(self) -> tuple[int, Quote] | None:
        return next(iter(self.card.conflicts), None) if self.card else None

    @property
    def unsupported(self) -> bool:
        return bool(
            self.fact
            and not (self.fact.quotes or self.fact.derived)
            and self.fact.value not in (UNKNOWN, NOT_APPLICABLE)
        )


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    cells: list[Cell]


class SummaryJobs:
    """The jobs that a summary shows, and how far they have come."""

    def __init__(self, patient: Patient, set_name: str) -> None:
        self.questions, self.tumours = current_set(set_name), tumours_of(patient)
        self.version, self.search = patient.current_version(), last_search(patient)
        self.cells = cells_of(self.questions, self.tumours)
        asked = chart_jobs(patient).filter(question_set=set_name).exclude(status=Job.Status.CANCELLED)
        # For each cell, the job on the latest version of the record. A failure does not hide an answer.
        ranked = sorted(asked.select_related("version"), key=_recency)
        self.newest = {(job.asked_of, job.key): job for job in ranked if self._fills_a_cell(job)}

    @cached_property
    def pending(self) -> list[Job]:
        return [job for job in (self.search, *self.newest.values()) if job and job.is_pending]

    @cached_property
    def progress(self) -> Progress:
        """Of the cells. `stopped` are those that have not been asked."""
        waiting = sum(job.is_pending for job in self.newest.values())
        return Progress(done=len(self.newest) - waiting, pending=waiting, stopped=len(self.cells) - len(self.newest))

    @property
    def searched(self) -> bool:
        return bool(self.search and self.search.version == self.version and self.search.status == Job.Status.DONE)

    @property
    def stamp(self) -> str:
        """The table is sent again when this changes."""
        return f"{self.progress.done}-{self.progress.stopped}-{self.searched:d}"

    @property
    def waiting(self) -> Waiting:
        return waiting_for(min(self.pending, key=lambda job: (job.status != Job.Status.RUNNING, job.pk)))

    def _fills_a_cell(self, job: Job) -> bool:
        if (job.asked_of, job.key) not in self.cells or not self.tumours.is_current(job):
            return False
        return job.standard_question.meaning == self.questions.questions[job.key].meaning


class Summary:
    def __init__(self, actor: Actor, patient: Patient, set_name: str) -> None:
        self.patient, self.jobs = patient, SummaryJobs(patient, set_name)
        self.version, self._set, self._language = self.jobs.version, self.jobs.questions, page_language()
        self.tumours = self.jobs.tumours.apart(self._set.summary)
        found = Job.objects.filter(pk__in=[job.pk for job in self.jobs.newest.values()])
        self._cards = {(card.job.asked_of, card.job.key): card for card in cards_for(actor, found, self.version.number)}
        self.title, self.editions = self._translated(self._set.title), ", ".join(self._set.editions)

    @cached_property
    def groups(self) -> list[tuple[str, list[Row]]]:
        return [
            (self._translated(title), [self._row(question) for question in questions])
            for title, questions in self._set.groups.items()
        ]

    @property
    def may_mix(self) -> bool:
        """Whether there seems to be a tumour that has no column: a possible one, or by the answer "Bilateral"."""
        layout, tumours = self._set.summary, self.jobs.tumours
        said = {(key, card.fact.value) for (_scope, key), card in self._cards.items() if card.fact}
        if any(not layout.sites or row.site in layout.sites for row in tumours.possible):
            return len(tumours.listed) + len(tumours.possible) > 1
        return len(self.tumours) < 2 and not said.isdisjoint(layout.both_sides.items())

    @property
    def left_out(self) -> list[Tumour]:
        """Those of other sites than the set's."""
        own = self.jobs.tumours.of_set(self._set.summary)
        return [row for row in self.jobs.tumours.listed if row not in own]

    @cached_property
    def unread(self) -> int:
        return outline_of(self.version).unread

    @property
    def edited(self) -> bool:
        """Whether an answer is to an earlier wording of its question."""
        asked = (card.job.standard_question for card in self._cards.values())
        return any(each.version != self._set.questions[each.key].version for each in asked)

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
        jobs = [self.jobs.search, *(card.job for card in self._cards.values())]
        return list(dict.fromkeys(job.failure for job in jobs if job and job.failure))

    @property
    def parts(self) -> int:
        return max((card.answer.parts for card in self._cards.values() if card.answer), default=0)

    def _row(self, question: Question) -> Row:
        tumours, numbers = self.jobs.tumours, [row.number for row in self.tumours] or [0]
        scopes = (tumours.scope_of(self._set.summary, question.key, number) for number in numbers)
        cells = [
            Cell(self._cards.get((scope, question.key)), tumours.numbered(scope.tumour), len(list(same)))
            for scope, same in groupby(scopes)
        ]
        return Row(question.key, self._translated(question.title), cells)

    def _translated(self, title: str) -> str:
        return self._set.translated(title, self._language)


def _recency(job: Job) -> tuple[int, bool, int]:
    return job.version.number, job.status != Job.Status.FAILED, job.pk
