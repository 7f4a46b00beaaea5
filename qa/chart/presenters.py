"""Prepares answers and records for the templates, which only lay them out."""

import datetime as dt
import zlib
from dataclasses import dataclass
from typing import Any

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from patients.audit import Actor
from patients.records.documents import removed_ids
from qa.answers.calibrators import NEVER_CALIBRATED
from qa.answers.models import Answer, Job
from qa.answers.queue import jobs
from qa.review.standing import Standing, note_shown, standings_of

RUNNERS_UP = 3
SMALLEST_RUNNER_UP = 0.01
SHOWN_OTHERWISE = ("not_calibrated", "no_passage", "conflict")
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
    answer: Answer | None
    current_version: int
    standing: Standing | None = None
    # Documents that have been superseded or withdrawn. A withdrawn one may be another patient's.
    removed: frozenset[int] = frozenset()

    @property
    def quotes(self) -> list[tuple[int, dict[str, Any]]]:
        """For the value shown, each with its number."""
        return [(n, quote) for n, quote in enumerate(self._all_quotes) if quote["document"] not in self.removed]

    @property
    def items(self) -> list[tuple[str, int, dict[str, Any] | None]]:
        """Of a list or a summary, each with its quote's number and that quote, unless its document has gone."""
        quotes = dict(self.quotes)
        return (
            [(each["text"], each["quote"], quotes.get(each["quote"])) for each in self.answer.items]
            if self.answer
            else []
        )

    @property
    def conflicts(self) -> list[tuple[int, dict[str, Any]]]:
        """Numbered on from the quotes. A person's word settles a conflict."""
        if self.answer is None or self.verified:
            return []
        numbered = enumerate(self.answer.conflicts, len(self.answer.quotes))
        return [(n, quote) for n, quote in numbered if quote["document"] not in self.removed]

    @property
    def conflict_is_later(self) -> bool:
        dates = [[quote["date"] or "" for _, quote in quotes] for quotes in (self.conflicts, self.quotes)]
        return max(dates[0], default="") > max(dates[1], default="") > ""

    @property
    def calibration_note(self) -> str:
        """That nothing is calibrated is said once a page."""
        note = self.answer.calibration_note if self.answer else ""
        return "" if note in NEVER_CALIBRATED.values() else note

    @property
    def evidence_gone(self) -> bool:
        return len(self.quotes) < len(self._all_quotes)

    @property
    def _all_quotes(self) -> list[dict[str, Any]]:
        if self.standing and (verification := self.standing.verification):
            return [verification.quote] if verification.quote else []
        return self.answer.quotes if self.answer else []

    @property
    def verified(self) -> str:
        return self.job.label(self.standing.value) if self.standing and self.standing.verification else ""

    @property
    def state(self) -> str:
        if self.verified:
            return "verified"
        return self.answer.outcome if self.answer else "pending" if self.job.is_pending else self.job.status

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
    def unvouched(self) -> bool:
        """Calibrated, but the labels hold too few such cases for its figure to be called a confidence."""
        return self.answer is not None and any(r["code"] == "unlike_the_labels" for r in self.answer.review_reasons)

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
        reasons = self.answer.review_reasons if self.answer else []
        return [reason["message"] for reason in reasons if reason["code"] not in SHOWN_OTHERWISE]

    @property
    def seconds(self) -> float:
        timings = self.answer.timings if self.answer else {}
        return timings.get("read_seconds", 0.0) + timings.get("answer_seconds", 0.0)


def page_language() -> str:
    return "fi" if get_language() == "fi" else "en"


def cards_for(actor: Actor, found: QuerySet[Job], current_version: int) -> list[Card]:
    """The jobs are all about one patient."""
    loaded = list(found.select_related("answer", "model", "version__patient", "asked_by", "follows"))
    answers = {job: job.answer for job in loaded if hasattr(job, "answer")}
    for job in loaded:
        if job.key and not job.listed:
            _put_in_page_language(job, answers.get(job))
    standings = standings_of(list(answers.values()))
    note_shown(actor, list(standings.values()))
    removed = removed_ids(loaded[0].version.patient) if answers else frozenset()
    return [
        Card(job, answers.get(job), current_version, standings[answers[job]] if job in answers else None, removed)
        for job in loaded
    ]


def _put_in_page_language(job: Job, answer: Answer | None) -> None:
    """No one worded the questions of a summary or a table, so they follow the reader. Nothing is saved."""
    job.language = page_language()
    job.text = job.standard_question.wording_in(job.language)
    if answer:
        answer.language, answer.shown = job.language, job.label(answer.value)


def waiting_for(job: Job) -> Waiting:
    if job.status == Job.Status.RUNNING:
        read, total = job.tokens_read, job.tokens_total
        if not total:
            return Waiting(_("Loading the model"), imminent=True)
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
