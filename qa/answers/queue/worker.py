"""Works through the queue, in a Celery worker or in the process of a command."""

import logging
import mmap
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from django.core.exceptions import ObjectDoesNotExist
from django.db import Error, IntegrityError, connection
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.dispatch import Signal

from ccqa_core.errors import Refusal
from ccqa_core.outages import is_outage
from patients.models import Patient
from qa.answers.language_models import engines
from qa.answers.models import Answer, Job, LanguageModel, ReadState, Worker
from qa.answers.pipeline.batch import answer_jobs
from qa.answers.pipeline.storage import save_answer
from qa.answers.queue import erased_records, jobs, read_ahead, side_queues, worker_names
from qa.answers.queue.jobs import Claim
from qa.catalog.data import CatalogError
from qa.engine.errors import EngineError
from qa.engine.requests import Checkpoint

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = jobs.LEASE.total_seconds() / 5

# Sent when a worker finds the queue empty, and after each batch, for work that waits on jobs.
work_done = Signal()

# Shared across the fork: the parent gets the signal to stop, and the child does the work.
_stopping = mmap.mmap(-1, 1)


class _Interrupted(Exception):
    """Everything claimed was cancelled, something more urgent is waiting, or the worker is stopping."""


def serve_queue(queue: str = "") -> None:
    """As a worker: answers everything that waits, and lets the pages know that it is alive."""
    with staying_alive(partial(announce, queue)):
        while not _stopping[0] and _serve_once():
            work_done.send(Job)
        work_done.send(Job)


def stop_serving() -> None:
    """What is being answered goes back to the queue, within one decode."""
    _stopping[0] = 1


def _serve_once() -> bool:
    erased_records.forget_erased()
    if not jobs.person_waiting() and (side_queues.work_once() or _read_ahead_once()):
        return True
    if work_once(Job.objects.all(), serving=True):
        return True
    if standing_by := bool(jobs.left_to_others()):
        time.sleep(0.1)
    return standing_by


def announce(queue: str = "") -> None:
    facts = {"seen_at": Now(), "queue": queue, "engine": engines.loaded_facts()}
    if not Worker.objects.filter(name=worker_names.worker_name()).update(**facts):
        Worker.objects.create(name=worker_names.worker_name(), **facts)


def run_until_done(own: QuerySet[Job], report: Callable[[], object] = lambda: None, pause: float = 0.05) -> None:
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
        if is_outage(error):
            raise  # no fault of the job's
        logger.exception("Job %s failed.", claim.jobs[0].pk)
        engines.unload()
        if len(claim.jobs) > 1:
            claim.split()
        else:
            claim.fail(
                f"An unexpected error stopped the answer ({type(error).__name__}). It is in the log.", claim.jobs
            )
    finally:
        despite_outage(claim.release)
    return True


def despite_outage(write: Callable[[], object]) -> None:
    """Waits for the database for as long as a lease lasts. After that the sweep does the same."""
    deadline = time.monotonic() + jobs.LEASE.total_seconds()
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
        if _stopping[0] or not claim.held().exists():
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

    def checkpoint(read: int, total: int) -> None:
        note_reading(read, total)
        opened_since = read_ahead.wanted().filter(wanted_at__gt=state.wanted_at).exclude(pk=state.pk)
        if _stopping[0] or jobs.person_waiting() or side_queues.waiting() or opened_since.exists():
            raise _Interrupted

    try:
        note_reading = _holding(state.patient)
        if model := LanguageModel.objects.filter(in_use=True).first():
            read_ahead.read(engines.reader_for(model), model, state.patient, checkpoint)
    except _Interrupted:
        read_ahead.put_back(state)
    except (EngineError, CatalogError, Refusal):
        pass  # a question about the record will meet the same, and report it
    except (IntegrityError, ObjectDoesNotExist):
        pass  # the patient has just been erased
    return True


def _holding(patient: Patient) -> Checkpoint:
    """Says that this worker has the record. What it returns adds up how long the reading has taken."""
    state, _ = ReadState.objects.get_or_create(patient=patient)
    own = ReadState.objects.filter(pk=state.pk)
    if state.worker != worker_names.worker_name():
        own.update(worker=worker_names.worker_name(), read_seconds=0)
    started = time.monotonic()

    def note(read: int, total: int) -> None:
        if read < total:
            seconds = time.monotonic() - started
            own.filter(read_seconds__lt=seconds).update(read_seconds=seconds)

    return note
