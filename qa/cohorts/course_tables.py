"""The events of the patients' diseases and their lines of therapy, as rows of two tables."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from django.db.models import Max, Q

from patients.models import RecordVersion
from qa.answers.models import Job
from qa.catalog.partial_dates import first_day, last_day
from qa.cohorts.abstracted import NEEDS_REVIEW, VERIFIED
from qa.cohorts.cdm.schema import EVENTS
from qa.facts.course import Course, courses_by_patient
from qa.inference.course.events import Event, Status
from qa.inference.course.lines import Line

Row = dict[str, Any]

_PATIENTS_AT_ONCE = 200
_NUMBER = re.compile(r"[0-9]{1,12}(?:\.[0-9]{1,12})?")


def rows_of(table: str, person_of: Mapping[int, int], checkpoint: Callable[[], None]) -> Iterator[Row]:
    """`person_of` gives a person_id by a patient's key. Nulls are left out, as the rows travel with each query."""
    keys = sorted(person_of)
    for start in range(0, len(keys), _PATIENTS_AT_ONCE):
        checkpoint()
        current = _worked_out(keys[start : start + _PATIENTS_AT_ONCE])
        for key, course in courses_by_patient(sorted(current)).items():
            for row in (_events if table == EVENTS else _lines)(course, current[key]):
                given = {name: value for name, value in row.items() if value not in (None, "")}
                yield {"person_id": person_of[key]} | given


def _worked_out(keys: list[int]) -> dict[int, bool]:
    """Whether that was for today's record. Others would have only a diagnosis, and so count as free of the rest."""
    done = Q(jobs__purpose=Job.Purpose.COURSE, jobs__status=Job.Status.DONE)
    versions = RecordVersion.objects.filter(patient__in=keys).order_by().values_list("patient")
    numbers = versions.annotate(last=Max("number"), worked_out=Max("number", filter=done))
    return {key: worked_out == last for key, last, worked_out in numbers if worked_out}


def _events(course: Course, is_current: bool) -> Iterator[Row]:
    orders = {drug.number: order for order, line in enumerate(course.lines, 1) for drug in line.drugs}
    for event in (each for each in course.events if each.status != Status.UNCLEAR):
        yield {
            "event_number": event.number or None,
            "tumour": event.tumour or None,
            "kind": event.kind.value,
            "category": event.group,
            "name": event.name,
            "status": event.status.value,
            "ongoing": _yes(event.ongoing),
            **_bounds(event),
            "start_inferred": _yes(bool(event.start) and event.start_inferred),
            "last_told": event.last_seen,
            "value": event.value,
            "value_as_number": float(event.value) if _NUMBER.fullmatch(event.value) else None,
            "unit": event.figure if event.group == "marker" else None,
            "line_order": orders.get(event.number),
            "score": None if event.confirmed or event.tumour else event.chance,
            "review_state": VERIFIED if _holds(event, is_current) else NEEDS_REVIEW,
            # Entries that have not been read would lengthen the follow-up, and could add no event to it.
            "last_entry": course.last_entry[:10] if is_current else None,
        }


def _lines(course: Course, is_current: bool) -> Iterator[Row]:
    """A line's number rests on the lines before it."""
    is_confirmed = True
    for order, line in enumerate(course.lines, 1):
        is_confirmed &= all(_holds(each, is_current) for each in (*line.drugs, *line.inputs, line.reason) if each)
        yield {
            "line_order": order,
            "line_number": line.number or None,
            "intent": line.intent,
            "drugs": " + ".join(sorted({drug.name for drug in line.drugs})),
            "status": "held" if line.held else "ongoing" if line.ongoing else "ended",
            **_bounds(line),
            "end_inferred": _yes(line.end_inferred),
            "reason": line.reason and line.reason.name,
            "incomplete": ", ".join(line.gaps),
            "review_state": VERIFIED if is_confirmed else NEEDS_REVIEW,
        }


def _holds(event: Event, is_current: bool) -> bool:
    """An entry that has not been read may have ended what went on."""
    return event.confirmed and (is_current or not event.ongoing)


def _bounds(dated: Event | Line) -> Row:
    return {
        f"{name}_{bound}": day(date).isoformat()
        for name, date in (("start", dated.start), ("end", dated.end))
        for bound, day in (("earliest", first_day), ("latest", last_day))
        if date
    }


def _yes(holds: bool) -> str:
    """As the answers spell it."""
    return "Yes" if holds else "No"
