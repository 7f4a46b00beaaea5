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
from kombu import Queue

from patients.models import Patient
from qa.answers.models import Job, ReadState, Worker

logger = logging.getLogger(__name__)

LEASE = dt.timedelta(seconds=20)
# A record that crashes the worker would otherwise hold the queue for ever.
MAX_CRASHES = 2
WORKER_DIED = "The worker stopped twice while answering this. The model may need more memory than there is."
MAX_BATCH = 64
# Time for an idle worker to hear the bell, or a busy one to end its decode.
HANDOVER_SECONDS = 1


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


def ring(job_id: int | None = None, *, patient: Patient | None = None) -> None:
    """Wakes a worker, and also the one that has read the patient's record."""
    holder = live_workers().filter(name__in=ReadState.objects.filter(patient=patient).values("worker"))
    for queue in holder.exclude(queue="").values_list("queue", flat=True) if patient else ():
        ring_queue(queue, job_id)
    ring_queue("", job_id)


def ring_queue(queue: str, job_id: int | None = None) -> None:
    """If the broker is down the job is still safe, and the next sweep finds it."""
    try:
        current_app.send_task("qa.answers.tasks.work", [job_id], queue=own_queue(queue) if queue else None)
    except Exception:
        logger.warning("The broker could not be reached; the sweep will find job %s.", job_id)


def own_queue(name: str) -> Queue:
    """Undeclared, so that the broker keeps nothing of a worker that has gone."""
    return Queue(name, no_declare=True)


def left_to_others() -> list[int]:
    """Questions about a record that another worker has read. They wait for it as long as reading again would take."""
    waiting = Job.objects.filter(
        status=Job.Status.QUEUED,
        priority__gt=Job.Priority.BATCH,
        version__patient__read_state__worker__in=other_workers(),
    )
    now = timezone.now()
    return [
        pk
        for pk, asked_at, seconds in waiting.values_list(
            "pk", "created_at", "version__patient__read_state__read_seconds"
        )
        if (now - asked_at).total_seconds() < seconds + HANDOVER_SECONDS
    ]


def claimable(among: QuerySet[Job]) -> QuerySet[Job]:
    queued = among.filter(status=Job.Status.QUEUED)
    return queued.exclude(follows__status=Job.Status.RUNNING).exclude(pk__in=left_to_others())


def claim_next(among: QuerySet[Job]) -> Claim | None:
    """The most urgent job, with the others that can share its reading of the record."""
    queued = claimable(among).order_by("-priority", "pk")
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
        twice = lost.filter(crashes__gte=MAX_CRASHES - 1)
        failing = Q(pk__in=list(twice.values_list("pk", flat=True)), status=Job.Status.RUNNING)
        # If it died before the question was reached, each job that fell with it the first time would kill another.
        for job in twice.filter(Q(tokens_total=0) | Q(tokens_read__lt=F("tokens_total"))):
            same_reading = {"version": job.version_id, "model": job.model_id, "scope": job.scope}
            failing |= Q(status=Job.Status.QUEUED, crashes__gt=0, **same_reading)
        Job.objects.filter(failing).update(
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
    return claimable(Job.objects.filter(priority__gt=Job.Priority.BATCH)).exists()


def jobs_ahead(job: Job) -> int:
    earlier = Q(priority__gt=job.priority) | Q(priority=job.priority, pk__lt=job.pk)
    return Job.objects.filter(earlier, status__in=Job.PENDING).count()


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=timezone.now() - LEASE)


def other_workers() -> QuerySet[Worker, str]:
    return live_workers().exclude(name=worker_name()).values_list("name", flat=True)
