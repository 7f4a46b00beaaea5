"""Puts a batch's patients in the queue a few at a time.

So starting or cancelling thousands is a short write, and a clinic's list does not wait for a long table to end.
"""

import logging

from django.core.exceptions import PermissionDenied
from django.db import DatabaseError, transaction
from django.db.models import QuerySet
from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core import tasks
from ccqa_core.errors import Refusal
from patients.audit import Actor, Channel
from qa.answers.locks import lock_answers
from qa.answers.models import Answer, Job
from qa.answers.queue import jobs
from qa.catalog.data import CatalogError
from qa.facts.resolver import for_resolving
from qa.facts.set_choice import OfferedSets
from qa.facts.tumours import tumours_of
from qa.registry.asking import ask_about
from qa.registry.models import Batch, Row, record_is_newer, tumours_have_changed
from qa.review.automatic_cases import update_cases

logger = logging.getLogger(__name__)

# Patients of one batch in the queue at a time, besides one for each worker.
AHEAD = 3
# Patients whose answers already exist take no place in the queue, so a turn needs an end of its own.
MAX_TURN = 20


def feed(batch: Batch) -> None:
    batch.refresh_from_db(fields=["revision"])
    settle(batch)
    room = AHEAD + jobs.live_workers().count() - batch.rows.filter(state=Row.State.ASKED).count()
    for row in batch.rows.filter(state=Row.State.WAITING).select_related("patient").order_by("pk")[:MAX_TURN]:
        if room <= 0:
            return
        room -= _ask(batch, row)


def settle(batch: Batch) -> None:
    """Closes the rows whose jobs have all ended."""
    for row in batch.rows.filter(state=Row.State.ASKED).annotate(retold=tumours_have_changed()):
        # Where the search has found other tumours, there is more to ask.
        state = Row.State.WAITING if row.retold else _state_of(set(row.jobs.values_list("status", flat=True)))
        if state == Row.State.DONE and _lacks_a_set(batch, row):
            state = Row.State.WAITING
        if state != row.state:
            Row.objects.filter(pk=row.pk, state=row.state, asked_at=row.asked_at).update(state=state, indexed_at=None)


def queued_jobs(batch: Batch) -> QuerySet[Job]:
    return Job.objects.filter(pk__in=batch.rows.filter(state=Row.State.ASKED).values("jobs"))


def drop(asked: QuerySet[Job]) -> None:
    """Jobs are shared, so one that a person or another batch is waiting for goes on."""
    unwanted = Job.objects.filter(
        pk__in=list(asked.exclude(batch_rows__state=Row.State.ASKED).values_list("pk", flat=True))
    )
    unwanted.update(in_batch=False)
    tasks.cancel(unwanted.filter(priority=Job.Priority.BATCH))


def _state_of(statuses: set[str]) -> Row.State:
    if not statuses.isdisjoint(Job.PENDING):
        return Row.State.ASKED
    if Job.Status.FAILED in statuses:
        return Row.State.FAILED
    return Row.State.DONE if statuses == {Job.Status.DONE} else Row.State.STOPPED


def _lacks_a_set(batch: Batch, row: Row) -> bool:
    """A clinic's patient is searched for tumours first, and then asked the sets that those choose."""
    if batch.kind != Batch.Kind.CLINIC:
        return False
    asked = set(row.jobs.values_list("question_set", flat=True))
    chosen = OfferedSets().for_patient(row.patient, tumours_of(row.patient_id))
    return any(each.questions and each.name not in asked for each in chosen)


def _ask(batch: Batch, row: Row) -> bool:
    """Whether the patient took a place in the queue. Asking twice is harmless, so workers need no claim on a row."""
    waiting = Row.objects.filter(pk=row.pk, state=Row.State.WAITING)
    try:
        work = ask_about(Actor(batch.run_by, batch.run_from, Channel.WORKER), batch, row.patient.public_id)
    except DatabaseError:
        raise
    except Exception as error:  # one patient must not hold up the rest
        waiting.update(state=Row.State.FAILED, failure=_failure(row, error), indexed_at=None)
        return False
    state = _state_of({job.status for job in work.jobs}) if work.jobs else Row.State.DONE
    fields = {
        "version": work.version,
        "tumours": work.numbers,
        "tumours_revision": work.tumours.revision,
        "several_cancers": work.tumours.several,
    }
    with transaction.atomic():
        lock_answers(work.version.pk)
        # A search that has just ended may have dropped some.
        own = Job.objects.filter(pk__in=[job.pk for job in work.jobs])
        if not Batch.objects.select_for_update().filter(pk=batch.pk, revision=batch.revision).exists():
            drop(own)  # its questions have changed meanwhile, and it is asked on the next turn
        elif waiting.update(state=state, failure="", asked_at=timezone.now(), indexed_at=None, **fields):
            row.jobs.set(own)
            own.update(in_batch=True)
            kept = (work.numbers or [0]) if row.tumours_revision == work.tumours.revision else []
            row.sign_offs.filter(ended_at=None).exclude(tumour__in=kept).update(ended_at=timezone.now())
            if batch.kind == Batch.Kind.TABLE and batch.queues_doubts:
                _queue_doubtful_cells([job for job in work.jobs if job.key])
        else:
            drop(own)  # cancelled meanwhile
    return state == Row.State.ASKED


def _queue_doubtful_cells(asked: list[Job]) -> None:
    """Those that are answered later are queued as they are saved."""
    own = Job.objects.filter(pk__in=[job.pk for job in asked])
    own.update(in_table=True)
    if answers := for_resolving(Answer.objects.filter(job__in=own)):
        update_cases(asked[0].version.patient_id, answers)


def _failure(row: Row, error: Exception) -> str:
    if isinstance(error, Http404 | PermissionDenied):
        return _("The person who started this may no longer ask about the patient.")
    if isinstance(error, Refusal | CatalogError):
        return str(error)
    logger.error("Row %s could not be asked.", row.pk, exc_info=error)
    return _("An unexpected error kept the patient from being asked about. It is in the log.")


def ask_changed_again(rows: QuerySet[Row]) -> None:
    outdated = rows.filter(record_is_newer() | tumours_have_changed(), state=Row.State.DONE)
    if found := list(outdated.values_list("pk", flat=True)):
        Row.objects.filter(pk__in=found, state=Row.State.DONE).update(state=Row.State.WAITING)


def feed_running_batches() -> None:
    # Records arrive overnight, after a clinic's list was made.
    ask_changed_again(Row.objects.filter(batch__day__gte=timezone.localdate(), batch__cancelled=False))
    running = Row.objects.filter(state__in=Row.PENDING).values("batch")
    for batch in Batch.objects.filter(pk__in=running).select_related("run_by").order_by("kind", "pk"):
        if not jobs.person_waiting():
            feed(batch)
