"""What a Celery worker does: it serves the queue when it is woken, and polls it while the broker is silent."""

import atexit
import logging
import os
import threading
import time
import uuid
from contextlib import suppress
from functools import cache, partial
from typing import Any

import billiard
from celery import shared_task, signals
from django.conf import settings
from django.db import Error, connection
from django.db.backends.signals import connection_created
from django.db.models.functions import Now

from ccqa_core import progress, tasks
from ccqa_core.outages import is_outage
from ccqa_site.operations.removals import recording
from ccqa_site.worker import importer, serving, watchdog
from qa.answers.language_models import engines
from qa.answers.models import Job, LanguageModel, Worker, WorkerCrash
from qa.answers.queue import crashes, jobs, worker_names
from qa.pipeline import worker

logger = logging.getLogger(__name__)

_QUEUE_VARIABLE = "CCQA_OWN_QUEUE"
# A worker that freezes inside a transaction loses its locks after this many leases.
IDLE_LEASES = 3

_serving = threading.Lock()
_rung_at = 0.0


def own_queue() -> str:
    """The parent names it, and listens to it. Each child learns it from the environment, be it forked or spawned."""
    return os.environ.get(_QUEUE_VARIABLE, "")


@shared_task
def work(job_id: int | None = None) -> None:
    """The id only tells which job rang. The most urgent is answered first, whichever it is."""
    global _rung_at
    with _serving:
        _serve()
        _rung_at = time.monotonic()


def _serve() -> None:
    try:
        jobs.release_all(worker_names.worker_name())  # what an outage kept it from giving back
        _warm_up()
        serving.serve_queue(own_queue())
        if worker.stopping():
            engines.store()
        recording.update_list()  # so that the loss of another host loses no removal
    except Exception as error:  # Celery would log the exception's text
        if is_outage(error):
            logger.warning("The database cannot be used (%s). Waiting for it.", type(error.__cause__).__name__)
        else:
            logger.exception("The queue could not be served.")


def _serve_unrung() -> None:
    """The sweep comes through the broker. While that is down, questions are only later, and not left."""
    while True:
        time.sleep(settings.CCQA_SWEEP_SECONDS)
        silent = time.monotonic() - _rung_at > 1.5 * settings.CCQA_SWEEP_SECONDS
        if silent and _serving.acquire(blocking=False):
            try:
                _serve()
                connection.close()
            finally:
                _serving.release()


@cache
def _warm_up() -> None:
    """Spares the first question the loading. A bad model file is reported by the question that needs it."""
    Worker.objects.filter(seen_at__lt=Now() - tasks.LEASE).delete()
    if Job.objects.filter(status=Job.Status.QUEUED).exists():
        return  # loading for a job counts against it if it kills the worker
    with tasks.staying_alive(partial(serving.announce, own_queue())), suppress(Exception):
        if model := LanguageModel.objects.filter(in_use=True).first():
            engines.warm_up(model)


def _limit_idle_transactions(connection: Any, **_: Any) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SET idle_in_transaction_session_timeout = '{IDLE_LEASES * settings.CCQA_LEASE_SECONDS}s'")


@signals.celeryd_after_setup.connect
def _listen_to_own_queue(instance: Any, **_: Any) -> None:
    instance.app.amqp.queues.select_add(jobs.own_queue(own_queue()))


@signals.worker_init.connect
def _start_parent(**_: Any) -> None:
    os.environ[_QUEUE_VARIABLE] = f"worker-{uuid.uuid4().hex}"
    if billiard.get_start_method() != "fork":
        atexit.register(os.unlink, progress.share_by_file())
    threading.Thread(target=watchdog.keep_watch, daemon=True).start()


@signals.worker_process_init.connect
def _start_child(**_: Any) -> None:
    connection_created.connect(_limit_idle_transactions)
    progress.join_parent()
    signs = progress.signs
    if signs.pid:
        cause = WorkerCrash.Cause.HUNG if signs.stalled else WorkerCrash.Cause.DIED
        reason = signs.last_words.decode(errors="replace")
        # Celery gives this function little time, and the database may take longer.
        threading.Thread(target=_note_crash, args=(cause, signs.pid, reason), daemon=True).start()
    signs.pulses += 1
    signs.weight, signs.pid, signs.stalled, signs.last_words = 0, os.getpid(), False, b""
    for task in (watchdog.keep_pulsing, _serve_unrung, importer.watch):
        threading.Thread(target=task, daemon=True).start()


def _note_crash(cause: WorkerCrash.Cause, pid: int, reason: str) -> None:
    crashes.note(cause, pid, reason)
    connection.close()


@signals.worker_shutting_down.connect
def _stop_soon(**_: Any) -> None:
    """Celery waits for the task, which would otherwise go on until the whole queue is empty."""
    worker.stop()


@signals.worker_process_shutdown.connect
def _sign_off(**_: Any) -> None:
    if worker.stopping():
        progress.signs.pid = 0
    with suppress(Error):
        jobs.release_all(worker_names.worker_name())
        Worker.objects.filter(name=worker_names.worker_name()).delete()
    engines.finish_writing()
