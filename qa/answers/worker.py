"""Works through the queue, in a Celery worker or in the process of a command."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import DatabaseError, connection, transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone

from qa.answers import engines, jobs, side_queues
from qa.answers.answering import answer_jobs
from qa.answers.contradictions import mark_contradictions
from qa.answers.jobs import Claim
from qa.answers.models import Answer, Job, Worker
from qa.catalog.data import CatalogError
from qa.engine.errors import EngineError

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 4

# Sent inside the transaction that saves an answer, and again if a later answer contradicts it.
answer_saved = Signal()
# Sent when a worker finds the queue empty, and after each batch, for work that waits on jobs.
work_done = Signal()


class _Interrupted(Exception):
    """Everything claimed was cancelled, or something more urgent is waiting."""


def serve_queue() -> None:
    """As a worker: answers everything that waits, and lets the pages know that it is alive."""
    with staying_alive(announce):
        while (not jobs.person_waiting() and side_queues.work_once()) or work_once(Job.objects.all(), serving=True):
            work_done.send(Job)
        work_done.send(Job)


def announce() -> None:
    Worker.objects.update_or_create(
        name=jobs.worker_name(), defaults={"seen_at": timezone.now(), "engine": engines.loaded_facts()}
    )


def see_through(own: QuerySet[Job], report: Callable[[], object] = lambda: None, pause: float = 0.05) -> None:
    """As a command: waits for a live worker to answer these jobs, or else answers them here."""
    while own.filter(status__in=Job.PENDING).exists():
        if jobs.live_workers().exists() or not work_once(own):
            time.sleep(pause)
        report()


def work_once(among: QuerySet[Job], serving: bool = False) -> bool:
    """Answers one batch. False if nothing was waiting."""
    jobs.sweep()
    claim = jobs.claim_next(among)
    if claim is None:
        return False
    try:
        with staying_alive(claim.renew):
            _answer(claim, among, serving)
    except _Interrupted:
        pass
    except (EngineError, CatalogError) as error:
        claim.fail(str(error), claim.jobs)
    except Exception as error:
        logger.exception("Job %s failed.", claim.jobs[0].pk)
        claim.fail(f"An unexpected error stopped the answer ({type(error).__name__}). It is in the log.", claim.jobs)
        engines.unload()
    finally:
        claim.release()
    return True


@contextmanager
def staying_alive(beat: Callable[[], None]) -> Iterator[None]:
    """Beats from a thread, since loading a model or one decode on a slow machine can outlast a lease."""
    stopped = threading.Event()

    def keep_beating() -> None:
        while not stopped.wait(HEARTBEAT_SECONDS):
            try:
                beat()
            except DatabaseError:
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


def _answer(claim: Claim, among: QuerySet[Job], serving: bool) -> None:
    gives_way = serving and claim.jobs[0].priority == Job.Priority.BATCH
    more_urgent = among.filter(status=Job.Status.QUEUED, priority__gt=claim.jobs[0].priority)
    reported = None

    def checkpoint(read: int, total: int) -> None:
        nonlocal reported
        if (read, total) != reported:
            claim.held().update(tokens_read=read, tokens_total=total)
            reported = (read, total)
        if not claim.held().exists() or more_urgent.exists() or (gives_way and side_queues.waiting()):
            raise _Interrupted

    def wanted(job: Job) -> bool:
        return claim.held().filter(pk=job.pk).exists()

    for job, result in answer_jobs(engines.reader_for(claim.jobs[0].model), claim.jobs, checkpoint, wanted):
        if isinstance(result, Answer):
            _save(claim, job, result)
        else:
            claim.fail(str(result), [job])


@transaction.atomic
def _save(claim: Claim, job: Job, answer: Answer) -> None:
    if claim.held().filter(pk=job.pk).update(status=Job.Status.DONE, finished_at=timezone.now()):
        answer.save()
        for each in {answer, *mark_contradictions(answer)}:
            answer_saved.send(Answer, answer=each)
