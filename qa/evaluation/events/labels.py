"""What people have confirmed, corrected, rejected and added, as labels and as counts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from patients import access
from patients.audit import Actor
from patients.models import Patient
from patients.roles import EVALUATES
from qa.answers.models import Job
from qa.chart.course_json import course_json
from qa.chart.overview.words import KINDS
from qa.facts.course import Course, course_of
from qa.facts.models import CourseEvent
from qa.inference.course.events import EventKind
from qa.stats.events import metastatic_status

Json = dict[str, Any]

# The page counts no more, so that it does not slow down as they gather.
LATEST = 5000
_DECIDED = (CourseEvent.State.CONFIRMED, CourseEvent.State.REJECTED)
_VERDICTS = ("stood", "corrected", "rejected")


@dataclass(frozen=True)
class Decisions:
    rows: list[Json]
    synthetic: bool
    latest: int | None


def truths(actor: Actor) -> Iterator[Json | None]:
    """For each patient with a decided event, a line of a truth file. None if nothing of theirs can be one."""
    access.require_role(actor, EVALUATES, "export_events")
    patients = access.visible_patients(actor).filter(merged_into=None, pk__in=_decided(actor).values("patient"))
    for public_id in list(patients.order_by("pk").values_list("public_id", flat=True)):
        yield _truth(access.open_patient(actor, public_id, "export_events"))


def decisions_by_kind(actor: Actor) -> Decisions:
    """Of real patients, or of synthetic ones until there are any."""
    access.require_role(actor, EVALUATES, "view_daily_use")
    real = (decided := _decided(actor)).filter(patient__synthetic=False)
    is_synthetic = not real.exists()
    latest = (decided if is_synthetic else real).order_by("-decided_at").defer("found")[:LATEST]
    counts = Counter((row.kind, verdict) for row in latest if (verdict := _verdict(row)))
    rows = [_row(name, {each: counts[kind, each] for each in (*_VERDICTS, "added")}) for kind, name in KINDS.items()]
    return Decisions(rows if counts else [], is_synthetic and bool(counts), LATEST if len(latest) == LATEST else None)


def _decided(actor: Actor) -> QuerySet[CourseEvent]:
    return CourseEvent.objects.filter(state__in=_DECIDED, patient__in=access.visible_patients(actor))


def _verdict(row: CourseEvent) -> str | None:
    """An event that a person added stays theirs, even if the model has found it since."""
    is_added = not row.found_then
    if row.state == CourseEvent.State.REJECTED:
        return None if is_added else "rejected"
    return "added" if is_added else "stood" if row.decided == row.found_then else "corrected"


def _row(kind: object, counts: dict[str, int]) -> Json:
    proposed = sum(counts[each] for each in _VERDICTS)
    verdicts = [(counts[each], counts[each] / proposed if proposed else None) for each in _VERDICTS]
    return {"kind": kind, "proposed": proposed, "verdicts": verdicts, "added": counts["added"]}


def _truth(patient: Patient) -> Json | None:
    version, course = patient.current_version(), course_of(patient)
    is_current = version.jobs.filter(purpose=Job.Purpose.COURSE, status=Job.Status.DONE).exists()
    if not is_current or not (kinds := _whole_kinds(course)):
        return None
    shown = course_json(course)
    fields = ("kind", "name", "status", "start", "end", "value")
    truth: Json = {"patient_id": patient.identifier, "source": patient.source, "record_version": version.number}
    truth |= {
        "kinds": kinds,
        "events": [{n: each[n] for n in fields} for each in shown["events"] if each["kind"] in kinds],
    }
    if EventKind.TREATMENT in kinds:
        truth["current_therapy"] = [each["name"] for each in shown["current_therapy"]["found"]]
    if EventKind.DISEASE in kinds:
        truth["metastatic"] = metastatic_status(shown)
    return truth


def _whole_kinds(course: Course) -> list[EventKind]:
    """An event that nobody has decided on would be scored as false, so its kind is no label yet."""
    decided = {row.event.kind for row in course.rows if row.state in _DECIDED}
    undecided = {event.kind for event in course.events if not event.confirmed}
    return [kind for kind in EventKind if kind in decided - undecided]
