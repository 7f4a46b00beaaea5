"""A saved screen goes on by itself: changed records, patients who come to match its filters, and the calendar."""

import datetime as dt
from dataclasses import replace

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from patients.audit import Actor, Channel
from patients.models import CareUnit
from patients.records import patient_picker
from patients.records.patient_picker import Filters
from patients.roles import ASKS_QUESTIONS
from qa.registry import batches, row_index, scheduler
from qa.registry.models import Batch, Row, Screen, Standing

EVERY = dt.timedelta(minutes=1)


def follow(screen: Batch, filters: Filters) -> None:
    """Not a search for a name or an identifier, which is of one patient and must not be kept."""
    if not filters.search:
        days = {name: day.isoformat() for name in ("since", "until") if (day := getattr(filters, name))}
        kept = {"unit": filters.unit and filters.unit.pk, "source": filters.source, "kind": filters.kind}
        Screen.objects.filter(batch=screen).update(filters=kept | days)


def watch_screens() -> None:
    """For the worker. Rows that it sets waiting are asked as any batch's are."""
    now = timezone.now()
    due = Screen.objects.filter(Q(watched_at=None) | Q(watched_at__lt=now - EVERY), watching=True)
    for screen in due.filter(batch__cancelled=False).select_related("batch__run_by"):
        if due.filter(pk=screen.pk).update(watched_at=now):  # or else another worker has it
            scheduler.ask_changed_again(screen.batch.rows.all())
            _add_newcomers(screen)
            row_index.expire(screen.batch)


def _add_newcomers(screen: Screen) -> None:
    batch, stored = screen.batch, screen.filters
    if stored is None or (batch.run_by and not batch.run_by.has_role(ASKS_QUESTIONS)):
        return
    days = {name: dt.date.fromisoformat(stored[name]) for name in ("since", "until") if name in stored}
    filters = Filters(source=stored["source"], kind=stored["kind"], **days)  # type: ignore[arg-type]
    if stored["unit"]:
        filters = replace(filters, unit=CareUnit(pk=stored["unit"]))
    matching = patient_picker.matching(Actor(batch.run_by, batch.run_from, Channel.WORKER), filters)
    room = max(batches.MAX_PATIENTS[Batch.Kind.SCREEN] - batch.rows.count(), 0)
    if new := list(matching.exclude(pk__in=batch.rows.values("patient")).values_list("pk", flat=True)[:room]):
        with transaction.atomic():
            Row.objects.bulk_create((Row(batch=batch, patient_id=each) for each in new), ignore_conflicts=True)
            added = batch.rows.filter(patient__in=new, standing=None)
            # Nobody has seen them, so any candidate among them is news.
            unseen = (Standing(row=row, known=Standing.Group.UNANSWERED) for row in added)
            Standing.objects.bulk_create(unseen, ignore_conflicts=True)
