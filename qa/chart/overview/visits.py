"""What is new to a person since they last opened a patient's overview."""

import datetime as dt
from dataclasses import dataclass

from django.db.models import Min
from django.utils import timezone

from patients.models import Patient, RecordVersion, User
from patients.records.text import RecordEntry
from patients.records.versions import load_entries
from qa.chart.models import Visit
from qa.facts.course import Course
from qa.facts.models import CourseEvent
from qa.inference.course.events import Event

# Openings that are closer than this are one visit, so that a reload does not wipe what is new.
ONE_VISIT = dt.timedelta(hours=8)
MOST_SHOWN = 8


@dataclass(frozen=True)
class News:
    since: dt.datetime
    entry_count: int
    # The newest first.
    entries: list[RecordEntry]
    events: list[tuple[CourseEvent, Event]]


def note_visit(user: User, version: RecordVersion) -> Visit:
    now = {"at": timezone.now(), "version": version.number}
    visit, is_first = Visit.objects.get_or_create(user=user, patient_id=version.patient_id, defaults=now)
    if not is_first:
        if timezone.now() - visit.at > ONE_VISIT:
            visit.before_at, visit.before_version = visit.at, visit.version
        visit.at, visit.version = timezone.now(), version.number
        visit.save()
    return visit


def news_for(visit: Visit, patient: Patient, version: RecordVersion, course: Course) -> News | None:
    """None at a first visit. What they have changed themselves is no news to them."""
    if visit.before_at is None:
        return None
    in_record = patient.documents.filter(until_version=None).annotate(since=Min("listings__since_version"))
    new = in_record.filter(since__gt=visit.before_version).order_by("-date", "-pk")
    entries = load_entries(version, list(new.values_list("pk", flat=True)[:MOST_SHOWN]))[::-1]
    changed = [
        (row, course.event_of(row))
        for row in course.rows
        if row.changed_at > visit.before_at
        if not (row.decided_by_id == visit.user_id and row.decided_at and row.decided_at >= row.changed_at)
        if row.created_at <= visit.before_at or row.state in (row.State.PROPOSED, row.State.CONFIRMED)
    ]
    return News(visit.before_at, new.count(), entries, changed[::-1])
