"""The queue of questions: who is woken, which job goes first, and which go together."""

import datetime as dt
import logging
import time

from celery import current_app
from django.db import connection, transaction
from django.db.models import F, Q, QuerySet, prefetch_related_objects
from django.db.models.functions import Now
from kombu import Queue

from ccqa_core import tasks
from ccqa_core.tasks import LEASE, Claim
from patients.models import Patient
from qa.answers.models import Job, LanguageModel, ReadState, Worker
from qa.answers.queue import turns
from qa.answers.queue.worker_names import worker_name

logger = logging.getLogger(__name__)

MAX_BATCH = 64
# Time for an idle worker to wake, or a busy one to end its decode.
HANDOVER_SECONDS = 1
# So that a broker which does not answer delays one request, and not every one.
BROKER_REST_SECONDS = 5

_broker_rests_until = 0.0


def database_now() -> dt.datetime:
    """To compare with a lease or a worker's last sign of life. Within a query, use `Now()`."""
    if connection.vendor == "sqlite":
        return dt.datetime.now(dt.UTC)
    with connection.cursor() as cursor:
        cursor.execute("SELECT statement_timestamp()")
        return cursor.fetchone()[0]


def wake_worker(job_id: int | None = None, *, patient: Patient | None = None) -> None:
    """Wakes a worker, and also the one that has read the patient's record."""
    holder = live_workers().filter(name__in=ReadState.objects.filter(patient=patient).values("worker"))
    for queue in holder.exclude(queue="").values_list("queue", flat=True) if patient else ():
        wake_queue(queue, job_id)
    wake_queue("", job_id)


def wake_queue(queue: str, job_id: int | None = None) -> None:
    """If the broker is down the job is still safe, and the next sweep finds it."""
    global _broker_rests_until
    if time.monotonic() < _broker_rests_until:
        return
    try:
        current_app.send_task("ccqa_site.worker.tasks.work", [job_id], queue=own_queue(queue) if queue else None)
    except Exception:
        _broker_rests_until = time.monotonic() + BROKER_REST_SECONDS
        logger.warning("The broker could not be reached. Workers find their jobs without it, a little later.")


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
    rows = waiting.values_list("pk", "created_at", Now(), "version__patient__read_state__read_seconds")
    # The asker's clock may be ahead, and that must not make the wait as long as the difference.
    return [
        pk for pk, asked_at, now, seconds in rows if abs(now - asked_at).total_seconds() < seconds + HANDOVER_SECONDS
    ]


def _models_elsewhere() -> list[int]:
    """Those whose file this host lacks, and which another worker has loaded."""
    others = live_workers().exclude(name=worker_name()).values_list("engine", flat=True)
    adapters = [file for engine in others for file in engine.get("adapters", ())]
    loaded = [engine["sha256"] for engine in others if "sha256" in engine]
    models = LanguageModel.objects.filter(Q(sha256__in=loaded) | Q(file__in=adapters)) if loaded else ()
    return [model.pk for model in models if not model.path.exists()]


def claimable(among: QuerySet[Job]) -> QuerySet[Job]:
    queued = among.filter(status=Job.Status.QUEUED).exclude(model__in=_models_elsewhere())
    waiting = queued.values("pk")
    for earlier in ("follows", "may_follow"):
        # A follow-up never overtakes its question. With the same reading, they are answered together and in order.
        together = Q(**{f"{earlier}__version": F("version"), f"{earlier}__scope": F("scope")})
        queued = queued.exclude(**{f"{earlier}__status": Job.Status.RUNNING})
        queued = queued.exclude(Q(**{f"{earlier}__in": waiting}) & ~together)
    return queued.exclude(pk__in=left_to_others())


def claim_next(among: QuerySet[Job]) -> Claim[Job] | None:
    """The job whose turn it is, with the others that can share its reading of the record."""
    queued = claimable(among).order_by("-priority", "pk")
    while first := turns.next_in_turn(queued):
        shared = {name: getattr(first, name) for name in ("version_id", "model_id", "recipe", "priority", "crashes")}
        alike = queued.filter(**shared)
        if first.priority > Job.Priority.BATCH:  # a question about one year must not wait for the whole record
            entries = turns.entries_of(first)
            alike = alike.filter(pk__in=[job.pk for job in alike.only("scope") if turns.entries_of(job) == entries])
        # After a crash a job runs alone, so that it cannot take others down with it again.
        if claim := tasks.claim(alike[: 1 if first.crashes else MAX_BATCH], worker=worker_name()):
            prefetch_related_objects(claim.tasks, "model", "version__patient")
            return claim
    return None


def sweep() -> None:
    for job in tasks.sweep(Job):
        _give_up_on_record(job)


def _give_up_on_record(job: Job) -> None:
    """Two questions that each died alone, before the record was read, show that the record is at fault.

    Every other job that fell with them would kill one more worker.
    """
    same_reading = Job.objects.filter(version=job.version_id, model=job.model_id, scope=job.scope)
    unread = Q(tokens_total=0) | Q(tokens_read__lt=F("tokens_total"))
    given_up = same_reading.filter(unread, status=Job.Status.FAILED, crashes__gte=Job.MAX_CRASHES)
    died = set(given_up.values_list("text", flat=True))
    if job.text in died and len(died) > 1:
        with transaction.atomic():
            fallen = same_reading.filter(status=Job.Status.QUEUED, crashes__gt=0)
            fallen.update(failure=job.failure)
            tasks.give_up(fallen)


def release_all(worker: str) -> None:
    tasks.requeue(Job.objects.filter(status=Job.Status.RUNNING, worker=worker))


def person_waiting() -> bool:
    return claimable(Job.objects.filter(priority__gt=Job.Priority.BATCH)).exists()


def jobs_ahead(job: Job) -> int:
    earlier = Q(priority__gt=job.priority) | Q(priority=job.priority, pk__lt=job.pk)
    pending = Job.objects.filter(earlier, status__in=Job.PENDING)
    return pending.count() if job.priority == Job.Priority.BATCH else turns.count_ahead(job, pending)


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=Now() - LEASE)


def other_workers() -> QuerySet[Worker, str]:
    return live_workers().exclude(name=worker_name()).values_list("name", flat=True)
