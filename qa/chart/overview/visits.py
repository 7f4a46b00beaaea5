"""What is new to a person since they last opened a patient's overview."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass

from django.db.models import Count, Exists, F, Min, OuterRef
from django.utils import timezone

from patients.audit import Actor
from patients.models import Document, Listing, Patient, RecordVersion, User
from patients.records.text import RecordEntry
from patients.records.versions import load_entries
from qa.chart.models import Visit
from qa.chart.overview.standard_facts import Change, changes_since
from qa.facts.course import Course
from qa.facts.models import CourseEvent
from qa.inference.course.events import Event

# Openings that are closer than this are one visit, so that a reload does not wipe what is new.
ONE_VISIT = dt.timedelta(hours=8)
MOST_SHOWN, MOST_EVENTS = 8, 20


@dataclass(frozen=True)
class News:
    since: dt.datetime
    entry_count: int
    # The newest first.
    entries: list[RecordEntry]
    events: list[tuple[CourseEvent, Event]]
    # A marker's results are on its plot, and may be dozens. Only the newest of each is among the events.
    event_count: int
    facts: list[Change]


@dataclass(frozen=True)
class Unseen:
    """How much has come or changed since the last opening."""

    entries: int
    events: int


def note_visit(user: User, version: RecordVersion) -> Visit:
    now = {"at": timezone.now(), "version": version.number}
    visit, is_first = Visit.objects.get_or_create(user=user, patient_id=version.patient_id, defaults=now)
    if not is_first:
        if timezone.now() - visit.at > ONE_VISIT:
            visit.before_at, visit.before_version = visit.at, visit.version
        visit.at, visit.version = timezone.now(), version.number
        visit.save()
    return visit


def news_for(actor: Actor, visit: Visit, patient: Patient, version: RecordVersion, course: Course) -> News | None:
    """None at a first visit."""
    if visit.before_at is None:
        return None
    in_record = patient.documents.filter(until_version=None).annotate(since=Min("listings__since_version"))
    new = in_record.filter(since__gt=visit.before_version).order_by("-date", "-pk")
    entries = load_entries(version, list(new.values_list("pk", flat=True)[:MOST_SHOWN]))[::-1]
    changed = [(row, course.event_of(row)) for row in _changed(course, visit.user_id, visit.before_at)]
    changed.sort(key=lambda pair: pair[1].end or pair[1].last_seen)
    events = {event.name if event.group == "marker" else row.number: (row, event) for row, event in changed}
    newest = sorted(events.values(), key=lambda pair: pair[1].end or pair[1].last_seen)[::-1][:MOST_EVENTS]
    facts = changes_since(actor, patient, course.tumours, visit.before_at)
    return News(visit.before_at, new.count(), entries, newest, len(changed), facts)


def unseen_by(user: User, courses: Mapping[int, Course]) -> dict[int, Unseen]:
    """By patient, for those whose overview the user has opened."""
    visited = dict(Visit.objects.filter(user=user, patient__in=list(courses)).values_list("patient", "at"))
    seen = Listing.objects.filter(
        document=OuterRef("pk"),
        document__patient__visits__user=user,
        since_version__lte=F("document__patient__visits__version"),
    )
    new = Document.objects.filter(~Exists(seen), patient__in=list(visited), until_version=None)
    counts = dict(new.order_by().values_list("patient").annotate(Count("pk")))
    return {
        each: Unseen(counts.get(each, 0), len(_changed(courses[each], user.pk, at))) for each, at in visited.items()
    }


def _changed(course: Course, user: int, since: dt.datetime) -> list[CourseEvent]:
    """What they have changed themselves is no news to them."""
    listed = {each.number for each in course.events}
    return [
        row
        for row in course.rows
        if row.changed_at > since
        if not (row.decided_by_id == user and row.decided_at and row.decided_at >= row.changed_at)
        if row.created_at <= since or row.number in listed
    ]
