"""Works through the queue, in a Celery worker or in the process of a command."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from django.db import DatabaseError, connection
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone

from patients.errors import Refusal
from patients.models import Patient
from qa.answers import engines, jobs, read_ahead, side_queues
from qa.answers.answering import answer_jobs
from qa.answers.jobs import Claim
from qa.answers.models import Answer, Job, LanguageModel, ReadState, Worker
from qa.answers.saving import save_answer
from qa.catalog.data import CatalogError
from qa.engine.errors import EngineError
from qa.engine.requests import Checkpoint

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 4

# Sent when a worker finds the queue empty, and after each batch, for work that waits on jobs.
work_done = Signal()


class _Interrupted(Exception):
    """Everything claimed was cancelled, or something more urgent is waiting."""


def serve_queue(queue: str = "") -> None:
    """As a worker: answers everything that waits, and lets the pages know that it is alive."""
    with staying_alive(partial(announce, queue)):
        while _serve_once():
            work_done.send(Job)
        work_done.send(Job)


def _serve_once() -> bool:
    if not jobs.person_waiting() and (side_queues.work_once() or _read_ahead_once()):
        return True
    if work_once(Job.objects.all(), serving=True):
        return True
    if standing_by := bool(jobs.left_to_others()):
        time.sleep(0.1)
    return standing_by


def announce(queue: str = "") -> None:
    facts = {"seen_at": timezone.now(), "queue": queue, "engine": engines.loaded_facts()}
    Worker.objects.update_or_create(name=jobs.worker_name(), defaults=facts)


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
    first = claim.jobs[0]
    is_batch, gives_way = first.priority == Job.Priority.BATCH, first.priority < Job.Priority.WAITING_PERSON
    note_reading = _holding(first.version.patient) if serving and first.purpose == Job.Purpose.CHART else None
    reported = None

    def checkpoint(read: int, total: int) -> None:
        nonlocal reported
        if (read, total) != reported:
            claim.held().update(tokens_read=read, tokens_total=total)
            reported = (read, total)
            if note_reading:
                note_reading(read, total)
        if not claim.held().exists():
            raise _Interrupted
        if gives_way and jobs.claimable(among.filter(priority__gt=first.priority)).exists():
            raise _Interrupted
        if is_batch and serving and (side_queues.waiting() or read_ahead.wanted().exists()):
            raise _Interrupted

    def wanted(job: Job) -> bool:
        return claim.held().filter(pk=job.pk).exists()

    for job, result in answer_jobs(engines.reader_for(first.model), claim.jobs, checkpoint, wanted):
        if isinstance(result, Answer):
            save_answer(result, claim.held())
        else:
            claim.fail(str(result), [job])


def _read_ahead_once() -> bool:
    if not (state := read_ahead.take()):
        return False
    note_reading = _holding(state.patient)

    def checkpoint(read: int, total: int) -> None:
        note_reading(read, total)
        opened_since = read_ahead.wanted().filter(wanted_at__gt=state.wanted_at).exclude(pk=state.pk)
        if jobs.person_waiting() or side_queues.waiting() or opened_since.exists():
            raise _Interrupted

    try:
        if model := LanguageModel.objects.filter(in_use=True).first():
            read_ahead.read(engines.reader_for(model), model, state.patient, checkpoint)
    except _Interrupted:
        read_ahead.put_back(state)
    except (EngineError, CatalogError, Refusal):
        pass  # a question about the record will meet the same, and report it
    return True


def _holding(patient: Patient) -> Checkpoint:
    """Says that this worker has the record. What it returns adds up how long the reading has taken."""
    state, _ = ReadState.objects.get_or_create(patient=patient)
    own = ReadState.objects.filter(pk=state.pk)
    if state.worker != jobs.worker_name():
        own.update(worker=jobs.worker_name(), read_seconds=0)
    started = time.monotonic()

    def note(read: int, total: int) -> None:
        if read < total:
            seconds = time.monotonic() - started
            own.filter(read_seconds__lt=seconds).update(read_seconds=seconds)

    return note
