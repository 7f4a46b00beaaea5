"""Prepares answers and records for the templates, which only lay them out."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Prefetch, QuerySet
from django.utils import timezone

from patients.models import RecordVersion
from patients.records import RecordEntry, load_record
from qa.answers import jobs
from qa.answers.models import Answer, Job
from qa.catalog.questions import question_set
from qa.review.models import Flag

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

    @property
    def state(self) -> str:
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
        return [(self._label(value), share) for value, share in others[:RUNNERS_UP] if share >= SMALLEST_RUNNER_UP]

    @property
    def disagreement(self) -> list[str]:
        values = self.answer.wording_answers if self.answer else []
        return [self._label(value) or "no option" for value in values] if len(set(values)) > 1 else []

    @property
    def overruled(self) -> str:
        """The option that the model gave under every wording, if calibration chose another."""
        values = set(self.answer.wording_answers) if self.answer else set()
        return self._label(values.pop()) if self.answer and len(values) == 1 and self.answer.value not in values else ""

    @property
    def warnings(self) -> list[str]:
        """Reasons for review, less the one that the confidence already shows."""
        reasons = self.answer.review_reasons if self.answer else []
        return [reason["message"] for reason in reasons if reason["code"] != "not_calibrated"]

    @property
    def seconds(self) -> float:
        timings = self.answer.timings if self.answer else {}
        return timings.get("read_seconds", 0.0) + timings.get("answer_seconds", 0.0)

    def _label(self, value: str) -> str:
        job = self.job
        return question_set(job.question_set).label(job.key, value, job.language) if job.key else value


def cards_for(found: QuerySet[Job], current_version: int) -> list[Card]:
    flags = Prefetch("answer__flags", Flag.objects.exclude(raised_by=None).select_related("raised_by"), "doubts")
    loaded = found.select_related("answer", "model", "version__patient", "asked_by", "follows")
    return [Card(job, getattr(job, "answer", None), current_version) for job in loaded.prefetch_related(flags)]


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
