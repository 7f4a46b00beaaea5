"""Works through the queue, in a Celery worker or in the process of a command."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress

from django.core.exceptions import ObjectDoesNotExist
from django.db import IntegrityError
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from ccqa_core import progress, tasks
from ccqa_core.errors import Refusal
from ccqa_core.messages import Message
from ccqa_core.outages import is_outage
from ccqa_core.tasks import Claim
from patients.models import Patient
from qa.answers.language_models import engines
from qa.answers.models import Answer, Job, LanguageModel, ReadState
from qa.answers.queue import jobs, turns, worker_names
from qa.catalog.data import CatalogError
from qa.engine.errors import EngineError, OutOfMemory
from qa.engine.requests import Checkpoint
from qa.pipeline import read_ahead
from qa.pipeline.batch import answer_jobs
from qa.pipeline.storage import save_answer

logger = logging.getLogger(__name__)

# Whether other work is waiting for the model. Only a worker has any.
OtherWork = Callable[[], bool]
# Of the waiting jobs, those that may pass the same longer work.
_Rivals = Callable[[QuerySet[Job]], list[int]]

# At jobs that could not pass. A checkpoint comes with each token that is written, and must stay cheap.
LOOK_AGAIN_SECONDS = 1


class _Interrupted(Exception):
    """Everything claimed was cancelled, something more urgent is waiting, or the worker is stopping."""


def stop() -> None:
    """What is being answered goes back to the queue, within one decode. The parent is told, and the child stops."""
    progress.signs.stopping = True


def stopping() -> bool:
    return progress.signs.stopping


def run_until_done(own: QuerySet[Job], report: Callable[[], object] = lambda: None, pause: float = 0.05) -> None:
    """As a command: waits for a live worker to answer these jobs, or else answers them here."""
    while own.filter(status__in=Job.PENDING).exists():
        if jobs.live_workers().exists() or not work_once(own):
            time.sleep(pause)
        report()


def work_once(among: QuerySet[Job], other_work: OtherWork | None = None) -> bool:
    """Answers one batch, and any shorter ones that it lets pass. False if nothing was waiting."""
    jobs.sweep()
    if claim := jobs.claim_next(among):
        with suppress(_Interrupted):
            _Batch(claim, among, other_work).work()
    return bool(claim)


class _Batch:
    """Claimed jobs about one record. With `rivals`, they run within a checkpoint of longer work."""

    def __init__(
        self, claim: Claim[Job], among: QuerySet[Job], other_work: OtherWork | None, rivals: _Rivals | None = None
    ) -> None:
        self._claim, self._among, self._other_work, self._rivals = claim, among, other_work, rivals
        self._passing = turns.Passing(claim.tasks)
        # The least size that found no memory, with this record open and without.
        self._no_room = {True: math.inf, False: math.inf}
        self._left_waiting: set[int] = set()
        self._looked_at = 0.0
        self._reported = (0, 0)
        self._note_reading: Checkpoint | None = None

    def work(self) -> None:
        claim = self._claim
        with claim.working():
            try:
                with progress.watched():
                    self._answer()
            except _Interrupted:
                raise
            except (EngineError, CatalogError) as error:
                if self._rivals and isinstance(error, OutOfMemory):
                    raise  # there may be enough for it alone
                claim.end(Job.Status.FAILED, failure=str(error))
            except Exception as error:
                if is_outage(error):
                    raise  # no fault of the job's
                logger.exception("Job %s failed.", claim.task.pk)
                self._fail(error)

    def _answer(self) -> None:
        claim, first = self._claim, self._claim.task
        if self._other_work and first.purpose != Job.Purpose.EVALUATION:
            self._note_reading = _holding(first.version.patient)

        def wanted(job: Job) -> bool:
            return claim.held().filter(pk=job.pk).exists()

        self._reader = engines.reader_for(first.model)
        self._give_way()
        for job, result in answer_jobs(self._reader, claim.tasks, self._checkpoint, wanted, self._give_way):
            progress.advance()
            if isinstance(result, Answer):
                save_answer(result, claim.held())
            else:
                claim.held().filter(pk=job.pk).update(status=Job.Status.FAILED, failure=str(result), finished_at=Now())
        self._reader.store()

    def _fail(self, error: Exception) -> None:
        if not self._rivals:  # the longer work still needs the model
            engines.unload()
        if len(self._claim.tasks) > 1:
            # Each is tried again alone, since it is not known which of them is at fault.
            tasks.requeue(self._claim.held(), crashes=F("crashes") + 1)
        else:
            failure = Message(
                "An unexpected error stopped the answer ({error}). It is in the log.", error=type(error).__name__
            )
            self._claim.end(Job.Status.FAILED, failure=failure)

    def _checkpoint(self, read: int, total: int) -> None:
        if (read, total) != self._reported:
            self._claim.held().update(tokens_read=read, tokens_total=total)
            self._reported = (read, total)
            if self._note_reading:
                self._note_reading(read, total)
        self._give_way(record_open=True)

    def _give_way(self, record_open: bool = False) -> None:
        while True:
            progress.advance()
            if stopping() or not self._claim.held().exists():
                raise _Interrupted
            if not self._let_one_pass(self._shorter(), record_open):
                break
        is_batch = self._claim.task.priority == Job.Priority.BATCH
        if is_batch and self._other_work and (self._other_work() or read_ahead.wanted().exists()):
            raise _Interrupted

    def _shorter(self) -> dict[int, int]:
        """Those that may pass. For more urgent work that may not, this goes back to the queue."""
        people = self._among.filter(priority__gt=Job.Priority.BATCH)
        queued = set(people.filter(status=Job.Status.QUEUED).values_list("pk", flat=True))
        if not queued or (queued <= self._left_waiting and time.monotonic() < self._looked_at + LOOK_AGAIN_SECONDS):
            return {}
        waiting = jobs.claimable(people)
        shorter = self._passing.shorter(waiting)
        urgent = waiting.filter(priority__gt=self._claim.task.priority).exclude(pk__in=shorter)
        if self._rivals:  # any other would have to wait for the longer work all the same
            urgent = urgent.filter(pk__in=self._rivals(waiting))
        if urgent.exists():
            raise _Interrupted
        self._left_waiting, self._looked_at = queued - set(shorter), time.monotonic()
        return shorter

    def _let_one_pass(self, shorter: dict[int, int], record_open: bool) -> bool:
        """This work stays where it is, with all that it has read, while another is answered."""
        limit = min(self._passing.limit(), self._no_room[record_open])

        def rivals(waiting: QuerySet[Job]) -> list[int]:
            return [pk for pk, size in self._passing.shorter(waiting).items() if size < limit]

        allowed = [pk for pk, size in shorter.items() if size < limit]
        if not (allowed and (claim := jobs.claim_next(self._among.filter(pk__in=allowed)))):
            return False
        size = shorter[claim.task.pk]
        self._claim.held().update(paused=True)
        try:
            with self._passing.turn(size), self._reader.set_aside() if record_open else nullcontext():
                _Batch(claim, self._among, self._other_work, rivals).work()
        except _Interrupted:
            pass
        except OutOfMemory:
            logger.warning("There is no memory for job %s beside job %s.", claim.task.pk, self._claim.task.pk)
            self._no_room[record_open] = size
        self._claim.held().update(paused=False)
        return True


def read_ahead_once(other_work: OtherWork) -> bool:
    if not (state := read_ahead.take()):
        return False

    def checkpoint(read: int, total: int) -> None:
        progress.advance()
        note_reading(read, total)
        if stopping() or jobs.person_waiting() or other_work() or read_ahead.opened_since(state):
            raise _Interrupted

    try:
        note_reading = _holding(state.patient)
        if model := LanguageModel.objects.filter(in_use=True).first():
            with progress.watched():
                read_ahead.read(engines.reader_for(model), model, state, checkpoint)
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
