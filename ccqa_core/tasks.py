"""Background work. The row says what is to be done, and a message only wakes a worker.

Claims, leases and sweeps are conditional updates, which also hold on SQLite. Leases go by the database's clock, which
is the only one that all hosts share.
"""

import datetime as dt
import logging
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from django.conf import settings
from django.db import Error, connection, models, transaction
from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ccqa_core.message_fields import MessageField
from ccqa_core.outages import is_outage, was_silent_within

logger = logging.getLogger(__name__)

LEASE = dt.timedelta(seconds=settings.CCQA_LEASE_SECONDS)
HEARTBEAT_SECONDS = LEASE.total_seconds() / 5


class Task(models.Model):
    class Status(models.TextChoices):
        QUEUED = "queued", _("Waiting")
        RUNNING = "running", _("Running")
        DONE = "done", _("Finished")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")

    PENDING = (Status.QUEUED, Status.RUNNING)
    LEASE: ClassVar[dt.timedelta] = LEASE
    # A task that crashes its worker would otherwise hold the queue for ever.
    MAX_CRASHES: ClassVar[int] = 2
    KEPT_CRASHING: ClassVar[str] = (
        "The worker stopped twice while working on this. The model may need more memory than there is."
    )
    # The fields of its progress, as they are set when it goes back to the queue.
    UNSTARTED: ClassVar[dict[str, Any]] = {}
    # Those that cannot be why their worker died.
    BLAMELESS: ClassVar[Q] = Q(pk__in=[])

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    claim = models.UUIDField(null=True, db_index=True)
    lease_until = models.DateTimeField(null=True)
    crashes = models.PositiveSmallIntegerField(default=0)
    failure = MessageField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        abstract = True

    @property
    def is_pending(self) -> bool:
        return self.status in self.PENDING


T = TypeVar("T", bound=Task)


@dataclass(frozen=True)
class Claim(Generic[T]):
    tasks: list[T]

    @property
    def task(self) -> T:
        return self.tasks[0]

    def held(self) -> QuerySet[T]:
        """Those that this claim may still finish: not those cancelled, or swept and claimed anew."""
        return type(self.task)._default_manager.filter(claim=self.task.claim, status=Task.Status.RUNNING)

    def renew(self) -> None:
        self.held().update(lease_until=Now() + self.task.LEASE)

    def end(self, status: str, **fields: Any) -> bool:
        return bool(self.held().update(status=status, finished_at=Now(), **fields))

    @contextmanager
    def working(self) -> Iterator[None]:
        """Keeps the lease. What has not ended by the close goes back to the queue."""
        try:
            with staying_alive(self.renew):
                yield
        finally:
            despite_outage(lambda: requeue(self.held()))


@dataclass(frozen=True)
class Progress:
    """Of the many tasks, or patients, of one piece of work."""

    done: int = 0
    failed: int = 0
    pending: int = 0
    stopped: int = 0

    @classmethod
    def of(cls, rows: QuerySet[Any], field: str = "status") -> "Progress":
        counts = Counter(dict(rows.order_by().values_list(field).annotate(Count("pk"))))
        done, failed = counts[Task.Status.DONE], counts[Task.Status.FAILED]
        pending = sum(counts[state] for state in rows.model.PENDING)
        return cls(done, failed, pending, counts.total() - done - failed - pending)

    @property
    def total(self) -> int:
        return self.ended + self.pending

    @property
    def finished(self) -> int:
        return self.done + self.failed

    @property
    def ended(self) -> int:
        return self.finished + self.stopped

    @property
    def state(self) -> str:
        return "running" if self.pending else "cancelled" if self.stopped else "finished"


def claim(chosen: QuerySet[T], **fields: Any) -> Claim[T] | None:
    """Takes those that are still queued."""
    token, every = uuid.uuid4(), chosen.model._default_manager
    queued = every.filter(pk__in=list(chosen.values_list("pk", flat=True)), status=Task.Status.QUEUED)
    queued.update(status=Task.Status.RUNNING, claim=token, lease_until=Now() + chosen.model.LEASE, **fields)
    claimed = list(every.filter(claim=token).order_by("pk"))
    return Claim(claimed) if claimed else None


def claim_oldest(among: QuerySet[T]) -> Claim[T] | None:
    sweep(among.model)
    while (oldest := among.filter(status=Task.Status.QUEUED).order_by("pk")[:1]).exists():
        if claimed := claim(oldest):
            return claimed
    return None


def sweep(model: type[T]) -> list[T]:
    """Takes tasks back from workers that have stopped renewing their leases. Returns those that it gave up."""
    expired = model._default_manager.filter(status=Task.Status.RUNNING, lease_until__lt=Now())
    if not expired.exists():
        return []
    with transaction.atomic():
        # A worker that froze while saving holds its row, and a page that sweeps must not wait for it.
        lost = expired.filter(pk__in=[task.pk for task in expired.select_for_update(skip_locked=True, no_key=True)])
        # No worker could renew a lease while the database was frozen or down.
        requeue(lost if was_silent_within(LEASE.total_seconds()) else lost.filter(model.BLAMELESS))
        if started := _database_started():
            requeue(lost.filter(lease_until__lt=started))
        hopeless = lost.filter(crashes__gte=model.MAX_CRASHES - 1)
        given_up = list(hopeless)
        give_up(hopeless)
        requeue(lost, crashes=F("crashes") + 1)
    return given_up


def requeue(tasks: QuerySet[T], **changes: Any) -> None:
    tasks.update(status=Task.Status.QUEUED, claim=None, **tasks.model.UNSTARTED | changes)


def resume(tasks: QuerySet[T]) -> None:
    """Queues again whatever was cancelled or failed."""
    stopped = _unjoined(tasks).filter(status__in=[Task.Status.CANCELLED, Task.Status.FAILED])
    requeue(stopped, crashes=0, failure="", finished_at=None)


def give_up(tasks: QuerySet[T]) -> None:
    """One whose worker told why it died has its failure already."""
    tasks.filter(failure="").update(failure=tasks.model.KEPT_CRASHING)
    tasks.update(status=Task.Status.FAILED, crashes=F("crashes") + 1, finished_at=Now())


def cancel(tasks: QuerySet[T]) -> int:
    return _unjoined(tasks).filter(status__in=Task.PENDING).update(status=Task.Status.CANCELLED, finished_at=Now())


def despite_outage(write: Callable[[], object]) -> None:
    """Waits for the database for as long as a lease lasts. After that the sweep does the same."""
    deadline = time.monotonic() + LEASE.total_seconds()
    while True:
        try:
            write()
            return
        except Error as error:
            if not is_outage(error) or time.monotonic() > deadline:
                raise
        connection.close()
        time.sleep(HEARTBEAT_SECONDS / 8)


@contextmanager
def staying_alive(beat: Callable[[], None]) -> Iterator[None]:
    """Beats from a thread, since loading a model or one decode on a slow machine can outlast a lease."""
    stopped = threading.Event()

    def keep_beating() -> None:
        while not stopped.wait(HEARTBEAT_SECONDS):
            try:
                beat()
            except Error:
                logger.warning("A heartbeat could not be written.")
            finally:
                connection.close()

    beat()
    thread = threading.Thread(target=keep_beating, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def _unjoined(tasks: QuerySet[T]) -> QuerySet[T]:
    """Through a join, PostgreSQL would test the status in a subquery, and could change a task that has just ended."""
    return tasks.model._default_manager.filter(pk__in=tasks)


def _database_started() -> dt.datetime | None:
    if connection.vendor == "sqlite":
        return None
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_postmaster_start_time()")
        return cursor.fetchone()[0]
