"""Works through the inquiries that wait."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import DataError, transaction
from django.db.models import QuerySet

from ccqa_core import tasks
from ccqa_core.messages import Message
from ccqa_core.outages import is_outage
from patients import access
from patients.audit import SYSTEM
from qa.answers.queue import jobs
from qa.cohorts.errors import CohortError
from qa.cohorts.models import Inquiry
from qa.engine.errors import EngineError

logger = logging.getLogger(__name__)

_LOOK_EVERY = 0.2


class _Interrupted(BaseException):
    """Cancelled, or a clinician is waiting. No repair of a failed query may catch it."""


def waiting() -> bool:
    return Inquiry.objects.filter(status=Inquiry.Status.QUEUED).exists()


def work_once() -> bool:
    return _work_among(Inquiry.objects.all(), gives_way=True)


def run_until_done(inquiry: Inquiry, report: Callable[[str], None] = lambda step: None) -> None:
    """As a command. A question is left to a live worker, which has the model loaded."""
    own = Inquiry.objects.filter(pk=inquiry.pk)
    if inquiry.model_id and jobs.live_workers().exists():
        jobs.wake_worker()
    try:
        while own.filter(status__in=Inquiry.PENDING).exists():
            if (inquiry.model_id and jobs.live_workers().exists()) or not _work_among(own, False, report):
                time.sleep(0.05)
    finally:
        tasks.cancel(own)
    inquiry.refresh_from_db()


def _work_among(among: QuerySet[Inquiry], gives_way: bool, report: Callable[[str], None] = lambda step: None) -> bool:
    if not (claim := tasks.claim_oldest(among)):
        return False
    with claim.working(), suppress(_Interrupted):
        try:
            _save(claim, _outcome(claim.task, _progress(claim.held(), gives_way, report)))
        except DataError:  # PostgreSQL stores no NUL, and trying again would not help
            claim.end(Inquiry.Status.FAILED, failure="The result holds a value that is not text.")
    return True


def _progress(held: QuerySet[Inquiry], gives_way: bool, report: Callable[[str], None]) -> Callable[[str], None]:
    current, looked = "", 0.0

    def progress(step: str) -> None:
        nonlocal current, looked
        if step and step != current:
            held.update(progress=(current := step))
            report(step)
        elif time.monotonic() < looked + _LOOK_EVERY:
            return
        looked = time.monotonic()
        if not held.exists() or (gives_way and jobs.person_waiting()):
            raise _Interrupted

    return progress


def _outcome(inquiry: Inquiry, progress: Callable[[str], None]) -> dict[str, Any]:
    # Imported here, so that commands that never ask about cohorts do not load the SQL parser.
    from qa.cohorts.inquiry_runner import answer

    try:
        return answer(inquiry, progress)
    except (CohortError, EngineError) as error:
        failure = str(error)
    except PermissionDenied:
        failure = "The asker no longer has the rights that this needs."
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("Inquiry %s failed.", inquiry.pk)
        failure = Message(
            "An unexpected error stopped the work ({error}). It is in the log.", error=type(error).__name__
        )
    return {"status": Inquiry.Status.FAILED, "failure": failure}


@transaction.atomic
def _save(claim: tasks.Claim[Inquiry], outcome: dict[str, Any]) -> None:
    patients = outcome.pop("patients", set())
    if patients and not patients <= set(access.readable_patients(SYSTEM).values_list("pk", flat=True)):
        raise _Interrupted  # one was erased meanwhile, so it runs again
    if claim.end(**outcome):
        link = Inquiry.patients.through
        link.objects.bulk_create(link(inquiry_id=claim.task.pk, patient_id=key) for key in patients)
