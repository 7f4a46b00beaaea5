"""People take turns, and a long piece of work lets much shorter ones pass.

Nothing here knows how fast the model is. Sizes are in characters, and are only compared with each other.
"""

import datetime as dt
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

from django.db.models import Max, Min, Q, QuerySet, Sum
from django.db.models.functions import Coalesce, Length, Now

from patients.models import Document, RecordVersion
from patients.records.versions import load_record
from qa.answers.models import Job
from qa.answers.scope import Scope

# About what scoring a question and checking its passages cost, as so much more to read.
QUESTION_CHARACTERS = 1000
# Work may pass other work that is so many times its size.
MUCH_LONGER = 4
# For each second that it gave, long work keeps this much before it lets the like pass again.
SECONDS_KEPT = 0.5


def next_in_turn(queued: QuerySet[Job]) -> Job | None:
    """Of the highest priority, the oldest job of the person who has gone longest without being served."""
    first = queued.order_by("-priority", "pk").first()
    if first is None or first.priority == Job.Priority.BATCH:
        return first
    alike = queued.filter(priority=first.priority).order_by()
    people = list(alike.values_list("asked_by").annotate(Min("created_at"), Min("pk")))
    if len(people) < 2:
        return first
    lately = Q(status=Job.Status.RUNNING) | Q(status=Job.Status.DONE, finished_at__gt=min(at for _, at, _ in people))
    taken = Job.objects.filter(lately, priority__gt=Job.Priority.BATCH).exclude(worker="")
    served = dict(taken.order_by().values_list("asked_by").annotate(at=Max(Coalesce("finished_at", Now()))))
    _, oldest = min((max(asked_at, served.get(person, asked_at)), pk) for person, asked_at, pk in people)
    return Job.objects.filter(pk=oldest).first() or first


def count_ahead(job: Job, earlier: QuerySet[Job]) -> int:
    """Each person gets as many turns before this job as its asker needs to come to it."""
    urgent = 0
    records: dict[int | None, Counter[int]] = defaultdict(Counter)
    for priority, person, version in earlier.order_by("pk").values_list("priority", "asked_by", "version"):
        if priority > job.priority:
            urgent += 1
        else:
            records[person][version] += 1
    rounds = [*records[job.asked_by_id], job.version_id].index(job.version_id) + 1
    return urgent + sum(sum(list(own.values())[:rounds]) for own in records.values())


def entries_of(job: Job) -> Scope:
    """Its scope, as far as that chooses what is read."""
    return replace(job.asked_of, side="", tumour=0)


def size_of(jobs: Sequence[Job]) -> int:
    """Of jobs about one record version. Each choice of entries is a reading of its own."""
    version = jobs[0].version
    readings = (_characters(version.pk, version.created_at, scope) for scope in set(map(entries_of, jobs)))
    return sum(readings) + QUESTION_CHARACTERS * len(jobs)


class Passing:
    """Which waiting work may pass one running piece, and when."""

    def __init__(self, running: Sequence[Job]) -> None:
        self._running = running
        self._given = 0.0
        # Sizes that must wait, each until a time on this work's own clock.
        self._holds: list[tuple[float, float]] = []

    def shorter(self, waiting: QuerySet[Job]) -> dict[int, int]:
        """By job, the size of its piece of work. None needs another model, or the reading that this one makes."""
        model = self._running[0].model.reading_model
        people = waiting.filter(Q(model=model) | Q(model__base=model), priority__gt=Job.Priority.BATCH)
        own = {(job.version_id, entries_of(job)) for job in self._running}
        others = (job for job in people.select_related("version") if (job.version_id, entries_of(job)) not in own)
        sizes = [(piece, size_of(piece)) for piece in _pieces(others)]
        most = size_of(self._running) / MUCH_LONGER if sizes else 0
        return {job.pk: size for piece, size in sizes if size <= most for job in piece}

    def limit(self) -> float:
        """From this size on, they must wait a little, so that the running work is not starved."""
        self._holds = [(size, until) for size, until in self._holds if until > self._clock()]
        return min((size for size, _ in self._holds), default=math.inf)

    @contextmanager
    def turn(self, size: int) -> Iterator[None]:
        """Far shorter work need not wait afterwards, so that one long turn does not shut everyone out.

        Nor need anything after a turn that was cut short: more urgent work is waiting.
        """
        started = time.monotonic()
        try:
            yield
        finally:
            self._given += (seconds := time.monotonic() - started)
        if self._running[0].priority > Job.Priority.BATCH:
            self._holds.append((size / MUCH_LONGER, self._clock() + seconds * SECONDS_KEPT))

    def _clock(self) -> float:
        return time.monotonic() - self._given


def _pieces(jobs: Iterable[Job]) -> Iterable[list[Job]]:
    pieces = defaultdict(list)
    for job in jobs:
        pieces[job.version_id, job.priority, entries_of(job)].append(job)
    return pieces.values()


@lru_cache(maxsize=4096)
def _characters(version_id: int, created_at: dt.datetime, scope: Scope) -> int:
    """A version never changes. Its time tells it from one that had its id before a restore."""
    if not (version := RecordVersion.objects.filter(pk=version_id).first()):
        return 0
    if scope:
        return len(scope.of(load_record(version)).body)
    own = Document.objects.filter(patient=version.patient_id).exclude(until_version__lte=version.number)
    return own.aggregate(characters=Sum(Length("text")))["characters"] or 0
