import logging
import uuid
from contextlib import suppress
from functools import cache, partial
from typing import Any

from celery import shared_task, signals
from django.db import DatabaseError
from django.utils import timezone

from qa.answers import engines, jobs, worker
from qa.answers.models import Job, LanguageModel, Worker
from qa.catalog.language import record_language

logger = logging.getLogger(__name__)

# Named when the worker starts, so that a child which takes another's place listens to the same one.
OWN_QUEUE = f"worker-{uuid.uuid4().hex}"


@shared_task
def work(job_id: int | None = None) -> None:
    """The id only tells which job rang. The most urgent is answered first, whichever it is."""
    try:
        _warm_up()
        worker.serve_queue(OWN_QUEUE)
    except Exception:  # Celery would log the exception's text
        logger.exception("The queue could not be served.")


@cache
def _warm_up() -> None:
    """Spares the first question the loading. A bad model file is reported by the question that needs it."""
    Worker.objects.filter(seen_at__lt=timezone.now() - jobs.LEASE).delete()
    if Job.objects.filter(status=Job.Status.QUEUED).exists():
        return  # loading for a job counts against it if it kills the worker
    with worker.staying_alive(partial(worker.announce, OWN_QUEUE)), suppress(Exception):
        record_language("")
        if model := LanguageModel.objects.filter(in_use=True).first():
            engines.reader_for(model)


@signals.celeryd_after_setup.connect
def _listen_to_own_queue(instance: Any, **_: Any) -> None:
    instance.app.amqp.queues.select_add(jobs.own_queue(OWN_QUEUE))


@signals.worker_process_shutdown.connect
def _sign_off(**_: Any) -> None:
    with suppress(DatabaseError):
        Worker.objects.filter(name=jobs.worker_name()).delete()
