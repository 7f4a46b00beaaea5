"""Prepares answers and records for the templates, which only lay them out."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from patients.audit import Actor
from patients.models import RecordVersion
from patients.records import RecordEntry, load_record
from qa.answers import jobs
from qa.answers.models import Answer, Job
from qa.review.standing import Standing, note_shown, standings_of

RUNNERS_UP = 3
SMALLEST_RUNNER_UP = 0.01
# A worker that has just been started takes a moment to say so.
WORKER_GRACE = dt.timedelta(seconds=5)


@dataclass(frozen=True)
class Waiting:
    message: str
    trouble: bool = False
    done: int = 0
    total: int = 0


@dataclass(frozen=True)
class Card:
    job: Job
    answer: Answer | None
    current_version: int
    standing: Standing | None = None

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
        if self.answer is None:
            return []
        others = [(value, share) for value, share in self.answer.probabilities.items() if value != self.answer.value]
        others.sort(key=lambda other: -other[1])
        return [(self.job.label(value), share) for value, share in others[:RUNNERS_UP] if share >= SMALLEST_RUNNER_UP]

    @property
    def disagreement(self) -> list[str]:
        values = self.answer.wording_answers if self.answer else []
        return [self.job.label(value) or "no option" for value in values] if len(set(values)) > 1 else []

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
        """Reasons for review, less the one that the confidence already shows."""
        reasons = self.answer.review_reasons if self.answer else []
        return [reason["message"] for reason in reasons if reason["code"] != "not_calibrated"]

    @property
    def seconds(self) -> float:
        timings = self.answer.timings if self.answer else {}
        return timings.get("read_seconds", 0.0) + timings.get("answer_seconds", 0.0)


def cards_for(actor: Actor, found: QuerySet[Job], current_version: int) -> list[Card]:
    loaded = list(found.select_related("answer", "model", "version__patient", "asked_by", "follows"))
    answers = {job: job.answer for job in loaded if hasattr(job, "answer")}
    standings = standings_of(list(answers.values()))
    note_shown(actor, list(standings.values()))
    return [
        Card(job, answers.get(job), current_version, standings[answers[job]] if job in answers else None)
        for job in loaded
    ]


def waiting_for(job: Job) -> Waiting:
    now = timezone.now()
    if job.status == Job.Status.RUNNING:
        if not job.tokens_total:
            return Waiting("Loading the model")
        if job.tokens_read < job.tokens_total:
            message = f"Reading the record: {job.tokens_read:,} of {job.tokens_total:,} tokens"
            return Waiting(message, done=job.tokens_read, total=job.tokens_total)
        return Waiting("Read the whole record. Working out the answer")
    if now - job.created_at > WORKER_GRACE and not jobs.live_workers().exists():
        return Waiting(
            "No worker is running, so nothing can be answered. The question is kept, and is answered when one "
            "starts. Tell your administrator.",
            trouble=True,
        )
    if job.crashes:
        return Waiting("The worker stopped while answering. Trying once more", trouble=True)
    ahead = jobs.jobs_ahead(job)
    return Waiting(f"Number {ahead + 1} in the queue" if ahead else "Next in the queue")


@dataclass(frozen=True)
class ShownEntry:
    entry: RecordEntry
    before: str
    marked: str = ""
    after: str = ""


def record_context(version: RecordVersion, current_version: int, quote: dict[str, Any] | None = None) -> dict[str, Any]:
    """Newest first. The mark is made here, by offset, so that it cannot drift in a browser."""
    entries: Sequence[RecordEntry] = load_record(version).entries
    shown = []
    for entry in reversed(entries):
        if quote and quote["document"] == entry.document_id:
            start, end = quote["start"], quote["end"]
            shown.append(ShownEntry(entry, entry.text[:start], entry.text[start:end], entry.text[end:]))
        else:
            shown.append(ShownEntry(entry, entry.text))
    dates = [entry.date for entry in entries if entry.date]
    return {
        "entries": shown,
        "version": version,
        "current_version": current_version,
        "period": (dates[0], dates[-1]) if dates else None,
    }
