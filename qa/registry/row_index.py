"""Keeps with each row what it is sorted, filtered and ranked by, so that no page resolves a whole table.

A page brings a few rows up to date, and leaves the rest to the worker.
"""

import datetime as dt
import logging
from collections import defaultdict
from collections.abc import Sequence

from django.db import DatabaseError
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from patients.models import RecordVersion
from qa.answers.models import Job
from qa.answers.queue import jobs
from qa.facts.models import CourseEvent, Flag, Tumour, Verification
from qa.registry.lines import Cell, Line, lines_of
from qa.registry.models import Batch, Row
from qa.registry.screening import standings
from qa.registry.screening.candidates import candidates_of

logger = logging.getLogger(__name__)

CHUNK = 50


def refresh(batch: Batch) -> int:
    """How many rows are still behind."""
    expire(batch)
    behind = _behind().filter(batch=batch)
    index(batch, list(behind.select_related("patient").order_by("pk")[:CHUNK]))
    if left := behind.count():
        jobs.wake_worker()
    return left


def refresh_all(batch: Batch) -> None:
    """For a command."""
    expire(batch)
    while rows := list(_behind().filter(batch=batch).select_related("patient")[:CHUNK]):
        index(batch, rows)


def work_once() -> bool:
    """For the worker. False if no row was behind."""
    first = _behind().exclude(batch__kind=Batch.Kind.CLINIC).select_related("batch").order_by("-batch").first()
    if first is None or jobs.person_waiting():
        return False
    rows = list(_behind().filter(batch=first.batch).select_related("patient")[:CHUNK])
    try:
        index(first.batch, rows)
    except DatabaseError:
        raise
    except Exception:  # or the worker would come back to them for ever
        logger.exception("Rows of %s could not be indexed.", first.batch.subject)
        Row.objects.filter(pk__in=[row.pk for row in rows]).update(indexed_at=timezone.now())
    return True


def expire(batch: Batch) -> None:
    """Marks the rows of whose patients something has been said since. A screen's also go by the calendar."""
    patient, since = OuterRef("patient"), OuterRef("indexed_at")
    changes = [
        Verification.objects.filter(answer__job__version__patient=patient, created_at__gt=since),
        Flag.objects.filter(case__answer__job__version__patient=patient, created_at__gt=since),
        Job.objects.filter(version__patient=patient, finished_at__gt=since, finished_at__lte=timezone.now()),
        RecordVersion.objects.filter(patient=patient, created_at__gt=since),
        Tumour.objects.filter(patient=patient, decided_at__gt=since),
        CourseEvent.objects.filter(Q(changed_at__gt=since) | Q(decided_at__gt=since), patient=patient),
    ]
    changed = Q(*map(Exists, changes), _connector=Q.OR)
    if batch.kind == Batch.Kind.SCREEN:
        changed |= Q(indexed_at__lt=timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0))
    # Read first, so that a page with nothing to mark writes nothing.
    if (rows := batch.rows.filter(changed, indexed_at__isnull=False)).exists():
        rows.update(indexed_at=None)


def index(batch: Batch, rows: Sequence[Row]) -> None:
    if not rows:
        return
    # Taken first, so that what is said meanwhile counts as later.
    now = timezone.now()
    if batch.kind == Batch.Kind.SCREEN:
        standings.store(batch, candidates_of(batch, rows), now)
    else:
        store(lines_of(batch, rows), now)


def store(lines: Sequence[Line], at: dt.datetime) -> None:
    """By key, for each line of the row: its number, its value, and how sure it is if it is in doubt."""
    by_row: dict[Row, list[Line]] = defaultdict(list)
    for line in lines:
        by_row[line.row].append(line)
    changed = []
    # A pending row that a page has read may be finished by now, and must not pass for indexed.
    for row, own in ((row, own) for row, own in by_row.items() if not row.is_pending):
        cells: dict[str, list[list[object]]] = defaultdict(list)
        for line in own:
            for cell in line.cells:
                cells[cell.question.key].append([line.number, cell.value, _sureness(cell)])
        if row.cells != cells or row.indexed_at is None:
            row.cells, row.unsure, row.indexed_at = cells, any(line.doubtful for line in own), at
            changed.append(row)
    Row.objects.bulk_update(changed, ["cells", "unsure", "indexed_at"])


def _sureness(cell: Cell) -> float | None:
    """Only for their order: the score may be a raw one. A doubt of its own puts a cell first."""
    if not (cell.doubtful and cell.fact):
        return None
    is_doubted = any(reason["code"] != "not_calibrated" for reason in cell.fact.reasons)
    return round(cell.fact.answer.confidence or 0.0, 4) - is_doubted


def _behind() -> QuerySet[Row]:
    return Row.objects.filter(indexed_at=None).exclude(state__in=Row.PENDING)
