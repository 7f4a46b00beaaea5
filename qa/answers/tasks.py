import logging
from contextlib import suppress
from functools import cache
from typing import Any

from celery import shared_task, signals
from django.db import DatabaseError
from django.utils import timezone

from qa.answers import engines, jobs, worker
from qa.answers.models import Job, LanguageModel, Worker
from qa.catalog.language import record_language

logger = logging.getLogger(__name__)


@shared_task
def work(job_id: int | None = None) -> None:
    """The id only tells which job rang. The most urgent is answered first, whichever it is."""
    try:
        _warm_up()
        worker.serve_queue()
    except Exception:  # Celery would log the exception's text
        logger.exception("The queue could not be served.")


@cache
def _warm_up() -> None:
    """Spares the first question the loading. A bad model file is reported by the question that needs it."""
    Worker.objects.filter(seen_at__lt=timezone.now() - jobs.LEASE).delete()
    if Job.objects.filter(status=Job.Status.QUEUED).exists():
        return  # loading for a job counts against it if it kills the worker
    with worker.staying_alive(worker.announce), suppress(Exception):
        record_language("")
        if model := LanguageModel.objects.filter(in_use=True).first():
            engines.reader_for(model)


@signals.worker_process_shutdown.connect
def _sign_off(**_: Any) -> None:
    with suppress(DatabaseError):
        Worker.objects.filter(name=jobs.worker_name()).delete()
