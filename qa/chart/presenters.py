"""Prepares answers and records for the templates, which only lay them out."""

import datetime as dt
import zlib
from dataclasses import dataclass

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from patients.audit import Actor
from patients.records.documents import removed_ids
from qa.answers.calibrators import NEVER_CALIBRATED
from qa.answers.models import Answer, Job, stored_set
from qa.answers.queue import jobs
from qa.chart.board.preparing import is_pinnable, may_prepare
from qa.facts.fact import DOCUMENT_REMOVED, Fact, Quote, Status
from qa.facts.resolver import note_shown, resolve
from qa.pipeline.standard_answers import outcome_of
from qa.review import verifications

RUNNERS_UP = 3
SMALLEST_RUNNER_UP = 0.01
SHOWN_OTHERWISE = ("not_calibrated", "no_passage", "conflict", DOCUMENT_REMOVED)
LAST_TOKENS = 1024
# A worker that has just been started takes a moment to say so.
WORKER_GRACE = dt.timedelta(seconds=5)


@dataclass(frozen=True)
class Waiting:
    message: str
    trouble: bool = False
    done: int = 0
    total: int = 0
    # Whether the answer may come at any moment. Otherwise asking often would only slow the model down.
    imminent: bool = False
    ahead: int = 0

    @property
    def poll_ms(self) -> int:
        """Those far back ask seldom, or a long queue would swamp the web server and so grow longer."""
        return 120 if self.imminent else min(max(600, 150 * self.ahead), 2500)

    @property
    def token(self) -> str:
        return f"{zlib.crc32(self.message.encode()):x}"


@dataclass(frozen=True)
class Card:
    job: Job
    current_version: int
    fact: Fact | None = None
    # Whether its reader may confirm or correct it on the spot.
    verifiable: bool = False
    # Whether they may pin it to the tumour-board sheet.
    pinnable: bool = False

    @classmethod
    def as_answered(cls, job: Job, answer: Answer | None) -> "Card":
        """For an evaluation, which shows the model's own answer whatever people have said."""
        current, removed = job.version.patient.current_version().number, removed_ids(job.version.patient_id)
        return cls(job, current, Fact(answer, current, removed=removed) if answer else None)

    @property
    def answer(self) -> Answer | None:
        return self.fact.answer if self.fact else None

    @property
    def value(self) -> str:
        """As its asker would read it."""
        if self.fact is None:
            return ""
        return self.fact.answer.shown if self.fact.value == self.fact.answer.value else self.job.label(self.fact.value)

    @property
    def code(self) -> str:
        return self.job.standard_question.codes.get(self.fact.value, "") if self.fact and self.job.key else ""

    @property
    def editions(self) -> str:
        return ", ".join(stored_set(self.job.set_digest).editions) if self.job.key else ""

    @property
    def quotes(self) -> list[tuple[int | None, Quote]]:
        """For the value shown, each with its number. One that a person marked has none."""
        if self.fact is None or self.fact.derived:
            return []
        if marked := self.fact.marked_quote:
            return [(None, marked)]
        return [(n, quote) for n, quote in enumerate(self.fact.answer.quotes) if quote in self.fact.quotes]

    @property
    def inputs(self) -> list[tuple[str, str, Fact]]:
        """Of a derived value, each with its title and its value as they are read."""
        if not (self.fact and self.fact.inputs):
            return []
        questions, language = stored_set(self.job.set_digest), page_language()
        return [
            (
                questions.translated(each.job.standard_question.title, language),
                stored_set(each.job.set_digest).label(each.job.key, each.value, language),
                each,
            )
            for each in self.fact.inputs
        ]

    @property
    def overruled_quotes(self) -> list[tuple[int, Quote]]:
        """What the model now rests on, where it answers otherwise than an earlier verification."""
        if not (self.fact and self.fact.in_conflict):
            return []
        return [(n, q) for n, q in enumerate(self.fact.answer.quotes) if q["document"] not in self.fact.removed]

    @property
    def items(self) -> list[tuple[str, int, Quote | None]]:
        """Of a list or a summary, each with its quote's number and that quote, unless its document has gone."""
        quotes, items = dict(self.quotes), self.answer.items if self.answer else []
        return [(each["text"], each["quote"], quotes.get(each["quote"])) for each in items]

    @property
    def conflicts(self) -> list[tuple[int, Quote]]:
        """Numbered on from the quotes."""
        if self.fact is None:
            return []
        numbered = enumerate(self.fact.answer.conflicts, len(self.fact.answer.quotes))
        return [(n, quote) for n, quote in numbered if quote in self.fact.conflicts]

    @property
    def conflict_is_later(self) -> bool:
        dates = [[quote["date"] or "" for _, quote in quotes] for quotes in (self.conflicts, self.quotes)]
        return max(dates[0], default="") > max(dates[1], default="") > ""

    @property
    def calibration_note(self) -> str:
        """That nothing is calibrated is said once a page."""
        note = self.fact.answer.calibration_note if self.fact and not self.fact.calibrator_withdrawn else ""
        return "" if note in NEVER_CALIBRATED.values() else note

    @property
    def state(self) -> str:
        """Its look. Only a verification that nothing has overtaken is green."""
        if (fact := self.fact) is None:
            return "pending" if self.job.is_pending else self.job.status
        if fact.verification:
            return "verified" if fact.settled else Status.VERIFIED_EARLIER
        if fact.derived:
            return "verified" if fact.settled else outcome_of(fact.value)
        return Status.NOT_APPLICABLE if fact.excluded_by else fact.answer.outcome

    @property
    def fingerprint(self) -> str:
        return verifications.state_of(self.fact) if self.fact else ""

    @property
    def excluded_by(self) -> str:
        """The title of the question whose answer means that this one does not apply."""
        if not (self.fact and self.fact.excluded_by):
            return ""
        questions = stored_set(self.job.set_digest)
        return questions.translated(questions.question(self.fact.excluded_by).title, page_language())

    @property
    def waiting(self) -> Waiting:
        return waiting_for(self.job)

    @property
    def outdated(self) -> bool:
        return self.job.version.number < self.current_version

    @property
    def runners_up(self) -> list[tuple[str, float]]:
        if self.answer is None or not (self.job.key or self.answer.scores.get("yes_no")):
            return []
        others = [(value, share) for value, share in self.answer.probabilities.items() if value != self.answer.value]
        others.sort(key=lambda other: -other[1])
        return [(self.job.label(value), share) for value, share in others[:RUNNERS_UP] if share >= SMALLEST_RUNNER_UP]

    @property
    def disagreement(self) -> list[str]:
        values = self.answer.wording_answers if self.answer else []
        return [self.job.label(value) or _("no option") for value in values] if len(set(values)) > 1 else []

    @property
    def overruled(self) -> str:
        """The option that the model gave under every wording, if calibration chose another."""
        values = set(self.answer.wording_answers) if self.answer else set()
        return (
            self.job.label(values.pop()) if self.answer and len(values) == 1 and self.answer.value not in values else ""
        )

    @property
    def warnings(self) -> list[str]:
        """Reasons for review, less those that the card shows in other ways."""
        reasons = self.fact.reasons if self.fact else []
        return [reason["message"] for reason in reasons if reason["code"] not in SHOWN_OTHERWISE]

    @property
    def seconds(self) -> float:
        timings = self.answer.timings if self.answer else {}
        return timings.get("read_seconds", 0.0) + timings.get("answer_seconds", 0.0)


def page_language() -> str:
    return "fi" if get_language() == "fi" else "en"


def cards_for(actor: Actor, found: QuerySet[Job], current_version: int) -> list[Card]:
    """The jobs are all about one patient."""
    loaded = list(found.select_related("answer", "model", "version__patient", "asked_by", "follows", "pin"))
    answers = {job: job.answer for job in loaded if hasattr(job, "answer")}
    for job in loaded:
        if job.key and not job.listed:
            _put_in_page_language(job, answers.get(job))
    facts = {fact.job: fact for fact in resolve(list(answers.values())).values()}
    note_shown(actor, facts.values())
    verifiable = verifications.open_to(actor, facts.values())
    pins = bool(answers) and may_prepare(actor, loaded[0].version.patient)
    return [Card(job, current_version, facts.get(job), job in verifiable, pins and is_pinnable(job)) for job in loaded]


def _put_in_page_language(job: Job, answer: Answer | None) -> None:
    """No one worded the questions of a summary or a table, so they follow the reader. Nothing is saved."""
    job.language = page_language()
    job.text = job.standard_question.wording_in(job.language)
    if answer:
        answer.language, answer.shown = job.language, job.label(answer.value)


def waiting_for(job: Job) -> Waiting:
    if job.status == Job.Status.RUNNING:
        if job.purpose == Job.Purpose.TUMOURS:
            return Waiting(_("Looking for the tumours in the record"))
        read, total = job.tokens_read, job.tokens_total
        if job.purpose == Job.Purpose.COURSE:
            message = _("Working out the course: %(read)s of %(total)s entries") % {"read": read, "total": total}
            return Waiting(message if total else _("Preparing the model and the record"), done=read, total=total)
        if not total:
            return Waiting(_("Preparing the model and the record"), imminent=True)
        if read < total:
            counts = {"read": intcomma(read), "total": intcomma(total)}
            message = _("Reading the record: %(read)s of %(total)s tokens") % counts
            return Waiting(message, done=read, total=total, imminent=total - read <= LAST_TOKENS)
        return Waiting(_("Read the whole record. Working out the answer"), imminent=True)
    if timezone.now() - job.created_at > WORKER_GRACE and not jobs.live_workers().exists():
        message = _(
            "No worker is running, so nothing can be answered. The question is kept, and is answered when one "
            "starts. Tell your administrator."
        )
        return Waiting(message, trouble=True)
    if job.crashes:
        return Waiting(_("The worker stopped while answering. Trying once more"), trouble=True)
    if ahead := jobs.jobs_ahead(job):
        return Waiting(_("Number %(place)s in the queue") % {"place": ahead + 1}, ahead=ahead)
    return Waiting(_("Next in the queue"), imminent=True)
