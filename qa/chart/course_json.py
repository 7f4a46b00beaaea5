"""The course of a disease as `ccqa course --json` and the API give it."""

from typing import Any

from qa.facts.course import Course
from qa.inference.course.doses import Cumulative
from qa.inference.course.events import Event
from qa.inference.course.lines import Line
from qa.inference.course.standing import Standing


def course_json(course: Course) -> dict[str, Any]:
    return {
        "events": list(map(event_json, course.events)),
        "lines": list(map(_line, course.lines)),
        "cumulative_doses": list(map(_dose, course.doses)),
        "current_therapy": _standing(course.therapy),
        "metastases": _standing(course.spread),
        "disease_status": _standing(course.status),
        "allergies": _standing(course.allergies),
    }


def event_json(event: Event) -> dict[str, Any]:
    return {
        "id": event.number or None,
        "tumour": event.tumour or None,
        "kind": event.kind,
        "name": event.name,
        "start": event.start or None,
        "start_inferred": event.start_inferred,
        "end": event.end or None,
        "status": event.status,
        "ongoing": event.ongoing,
        "value": event.value or None,
        "score": None if event.confirmed or event.tumour else event.chance,
        "unsure": not event.sure,
        "needs_review": not event.confirmed,
        "quotes": event.quotes,
    }


def _line(line: Line) -> dict[str, Any]:
    return {
        "number": line.number or None,
        "intent": line.intent or None,
        "drugs": [drug.name for drug in line.drugs],
        "start": line.start or None,
        "end": line.end or None,
        "end_inferred": line.end_inferred,
        "ongoing": line.ongoing,
        "held": line.held,
        "reason": line.reason.name if line.reason else None,
        "events": [each.number for each in (*line.drugs, *line.inputs, line.reason) if each],
        "incomplete": line.gaps,
    }


def _dose(dose: Cumulative) -> dict[str, Any]:
    return {
        "name": dose.name,
        "total": None if dose.total is None else float(dose.total),
        "unit": dose.unit or None,
        "as_planned": dose.as_planned,
        "events": [each.number for each in dose.courses],
    }


def _standing(standing: Standing) -> dict[str, Any]:
    found = [{"id": each.number, "name": each.name, "status": each.status} for each in standing.events]
    return {"found": found, "as_of": standing.as_of or None, "unsure": not standing.sure}
