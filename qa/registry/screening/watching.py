"""A saved screen goes on by itself: changed records, patients who come to match its filters, and the calendar."""

import datetime as dt
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from patients.audit import Actor, Channel
from patients.models import CareUnit, Patient, User
from patients.records import patient_picker
from patients.records.patient_picker import Filters
from patients.roles import ASKS_QUESTIONS
from qa.registry import batches, row_index, scheduler
from qa.registry.models import Batch, Row, Screen, Standing

EVERY = dt.timedelta(minutes=1)


@transaction.atomic
def follow(actor: Actor, screen: Batch, filters: Filters) -> None:
    """Not a search for a name or an identifier, which is of one patient and must not be kept."""
    if not filters.search:
        days = {name: day.isoformat() for name in ("since", "until") if (day := getattr(filters, name))}
        kept = {"unit": filters.unit and filters.unit.pk, "source": filters.source, "kind": filters.kind}
        own, new = Screen.objects.select_for_update().get(batch=screen), kept | days
        new["user"] = actor.user and actor.user.pk
        Screen.objects.filter(pk=own.pk).update(filters=[*(each for each in own.filters if each != new), new])


def watch_screens() -> None:
    """For the worker. Rows that it sets waiting are asked as any batch's are."""
    now = timezone.now()
    due = Screen.objects.filter(Q(watched_at=None) | Q(watched_at__lt=now - EVERY), watching=True)
    for screen in due.filter(batch__cancelled=False).select_related("batch"):
        if due.filter(pk=screen.pk).update(watched_at=now):  # or else another worker has it
            scheduler.ask_changed_again(screen.batch.rows.all())
            _add_newcomers(screen)
            row_index.expire(screen.batch)


def _add_newcomers(screen: Screen) -> None:
    """A patient who has been merged into another goes on as that one."""
    batch = screen.batch
    kept = Patient.objects.filter(pk__in=batch.rows.values("patient__merged_into"))
    for wanted in (kept, *map(_matching, screen.filters)):
        room = max(batches.MAX_PATIENTS[Batch.Kind.SCREEN] - batch.rows.count(), 0)
        if new := list(wanted.exclude(pk__in=batch.rows.values("patient")).values_list("pk", flat=True)[:room]):
            with transaction.atomic():
                Row.objects.bulk_create((Row(batch=batch, patient_id=each) for each in new), ignore_conflicts=True)
                added = batch.rows.filter(patient__in=new, standing=None)
                # Nobody has seen them, so any candidate among them is news.
                unseen = (Standing(row=row, known=Standing.Group.UNANSWERED) for row in added)
                Standing.objects.bulk_create(unseen, ignore_conflicts=True)


def _matching(stored: dict[str, Any]) -> QuerySet[Patient]:
    """Among the patients of whoever picked them: a colleague who asks again must not bring in their own units."""
    user = User.objects.filter(pk=stored["user"]).first()
    if stored["user"] and not (user and user.has_role(ASKS_QUESTIONS)):
        return Patient.objects.none()
    since, until = (dt.date.fromisoformat(stored[name]) if name in stored else None for name in ("since", "until"))
    unit = CareUnit(pk=stored["unit"]) if stored["unit"] else None
    filters = Filters("", unit, stored["source"], stored["kind"], since, until)
    return patient_picker.matching(Actor(user, "", Channel.WORKER), filters)
