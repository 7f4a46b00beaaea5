"""The queue: claims, leases and sweeps, all as conditional updates, which also hold on SQLite."""

import datetime as dt
import logging
import os
import socket
import uuid
from dataclasses import dataclass

from celery import current_app
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from qa.answers.models import Job, Worker

logger = logging.getLogger(__name__)

LEASE = dt.timedelta(seconds=20)
# A record that crashes the worker would otherwise hold the queue for ever.
MAX_CRASHES = 2
WORKER_DIED = "The worker stopped twice while answering this. The model may need more memory than there is."
MAX_BATCH = 32


@dataclass(frozen=True)
class Claim:
    token: uuid.UUID
    jobs: list[Job]

    def held(self) -> QuerySet[Job]:
        """The jobs that this claim may still finish: not those cancelled, or swept and claimed anew."""
        return Job.objects.filter(claim=self.token, status=Job.Status.RUNNING)

    def renew(self) -> None:
        self.held().update(lease_until=timezone.now() + LEASE)

    def release(self) -> None:
        _requeue(self.held())

    def fail(self, message: str, jobs: list[Job]) -> None:
        failed = self.held().filter(pk__in=[job.pk for job in jobs])
        failed.update(status=Job.Status.FAILED, failure=message, finished_at=timezone.now())


def worker_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def ring(job_id: int | None = None) -> None:
    """Wakes a worker. If the broker is down the job is still safe, and the next sweep finds it."""
    try:
        current_app.send_task("qa.answers.tasks.work", [job_id])
    except Exception:
        logger.warning("The broker could not be reached; the sweep will find job %s.", job_id)


def claim_next(among: QuerySet[Job]) -> Claim | None:
    """The most urgent job, with the others that can share its reading of the record."""
    queued = (
        among.filter(status=Job.Status.QUEUED).exclude(follows__status=Job.Status.RUNNING).order_by("-priority", "pk")
    )
    while first := queued.first():
        shared = {name: getattr(first, name) for name in ("version_id", "model_id", "recipe", "priority")}
        # After a crash a job runs alone, so that it cannot take others down with it again.
        ids = [first.pk] if first.crashes else list(queued.filter(**shared).values_list("pk", flat=True)[:MAX_BATCH])
        token = uuid.uuid4()
        if Job.objects.filter(pk__in=ids, status=Job.Status.QUEUED).update(
            status=Job.Status.RUNNING, claim=token, worker=worker_name(), lease_until=timezone.now() + LEASE
        ):
            claimed = Job.objects.filter(claim=token).select_related("model", "version__patient")
            return Claim(token, list(claimed.order_by("pk")))
    return None


def sweep() -> None:
    """Takes jobs back from workers that have stopped renewing their leases."""
    now = timezone.now()
    lost = Job.objects.filter(status=Job.Status.RUNNING, lease_until__lt=now)
    if lost.exists():
        lost.filter(crashes__gte=MAX_CRASHES - 1).update(
            status=Job.Status.FAILED, failure=WORKER_DIED, crashes=F("crashes") + 1, finished_at=now
        )
        _requeue(lost, crashes=F("crashes") + 1)


def release_all(worker: str) -> None:
    _requeue(Job.objects.filter(status=Job.Status.RUNNING, worker=worker))


def _requeue(jobs: QuerySet[Job], **changes: object) -> None:
    jobs.update(status=Job.Status.QUEUED, claim=None, tokens_read=0, tokens_total=0, **changes)


def cancel(jobs: QuerySet[Job]) -> int:
    # Through a join, PostgreSQL would test the status in a subquery, and could cancel a job that has just ended.
    return Job.objects.filter(pk__in=jobs, status__in=Job.PENDING).update(
        status=Job.Status.CANCELLED, finished_at=timezone.now()
    )


def person_waiting() -> bool:
    return Job.objects.filter(status=Job.Status.QUEUED, priority=Job.Priority.WAITING_PERSON).exists()


def jobs_ahead(job: Job) -> int:
    earlier = Q(priority__gt=job.priority) | Q(priority=job.priority, pk__lt=job.pk)
    return Job.objects.filter(earlier, status__in=Job.PENDING).count()


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=timezone.now() - LEASE)
