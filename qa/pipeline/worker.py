"""Works through the queue, in a Celery worker or in the process of a command."""

import logging
import mmap
import time
from collections.abc import Callable

from django.core.exceptions import ObjectDoesNotExist
from django.db import IntegrityError
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from ccqa_core import tasks
from ccqa_core.errors import Refusal
from ccqa_core.messages import Message
from ccqa_core.outages import is_outage
from ccqa_core.tasks import Claim
from patients.models import Patient
from qa.answers.language_models import engines
from qa.answers.models import Answer, Job, LanguageModel, ReadState
from qa.answers.queue import jobs, worker_names
from qa.catalog.data import CatalogError
from qa.engine.errors import EngineError
from qa.engine.requests import Checkpoint
from qa.pipeline import read_ahead
from qa.pipeline.batch import answer_jobs
from qa.pipeline.storage import save_answer

logger = logging.getLogger(__name__)

# Whether other work is waiting for the model. Only a worker has any.
OtherWork = Callable[[], bool]

# Shared across the fork: the parent gets the signal to stop, and the child does the work.
_stopping = mmap.mmap(-1, 1)


class _Interrupted(Exception):
    """Everything claimed was cancelled, something more urgent is waiting, or the worker is stopping."""


def stop() -> None:
    """What is being answered goes back to the queue, within one decode."""
    _stopping[0] = 1


def stopping() -> bool:
    return bool(_stopping[0])


def run_until_done(own: QuerySet[Job], report: Callable[[], object] = lambda: None, pause: float = 0.05) -> None:
    """As a command: waits for a live worker to answer these jobs, or else answers them here."""
    while own.filter(status__in=Job.PENDING).exists():
        if jobs.live_workers().exists() or not work_once(own):
            time.sleep(pause)
        report()


def work_once(among: QuerySet[Job], other_work: OtherWork | None = None) -> bool:
    """Answers one batch. False if nothing was waiting."""
    jobs.sweep()
    claim = jobs.claim_next(among)
    if claim is None:
        return False
    with claim.working():
        try:
            _answer(claim, among, other_work)
        except _Interrupted:
            pass
        except (EngineError, CatalogError) as error:
            claim.end(Job.Status.FAILED, failure=str(error))
        except Exception as error:
            if is_outage(error):
                raise  # no fault of the job's
            logger.exception("Job %s failed.", claim.task.pk)
            engines.unload()
            if len(claim.tasks) > 1:
                # Each is tried again alone, since it is not known which of them is at fault.
                tasks.requeue(claim.held(), crashes=F("crashes") + 1)
            else:
                failure = Message(
                    "An unexpected error stopped the answer ({error}). It is in the log.", error=type(error).__name__
                )
                claim.end(Job.Status.FAILED, failure=failure)
    return True


def _answer(claim: Claim[Job], among: QuerySet[Job], other_work: OtherWork | None) -> None:
    first = claim.task
    is_batch, gives_way = first.priority == Job.Priority.BATCH, first.priority < Job.Priority.WAITING_PERSON
    note_reading = _holding(first.version.patient) if other_work and first.purpose != Job.Purpose.EVALUATION else None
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
        if is_batch and other_work and (other_work() or read_ahead.wanted().exists()):
            raise _Interrupted

    def wanted(job: Job) -> bool:
        return claim.held().filter(pk=job.pk).exists()

    for job, result in answer_jobs(engines.reader_for(first.model), claim.tasks, checkpoint, wanted):
        if isinstance(result, Answer):
            save_answer(result, claim.held())
        else:
            claim.held().filter(pk=job.pk).update(status=Job.Status.FAILED, failure=str(result), finished_at=Now())


def read_ahead_once(other_work: OtherWork) -> bool:
    if not (state := read_ahead.take()):
        return False

    def checkpoint(read: int, total: int) -> None:
        note_reading(read, total)
        opened_since = read_ahead.wanted().filter(wanted_at__gt=state.wanted_at).exclude(pk=state.pk)
        if _stopping[0] or jobs.person_waiting() or other_work() or opened_since.exists():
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
