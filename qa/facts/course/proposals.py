"""Has the model work out a patient's course, and lists the events that it finds. What a person has decided lasts."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Max, Min
from django.utils import timezone

from patients import access
from patients.audit import Actor
from patients.models import Patient
from patients.records.documents import removed_ids
from patients.roles import ASKS_QUESTIONS
from qa.answers.language_models.registry import model_named
from qa.answers.models import Answer, Job, LanguageModel
from qa.catalog.partial_dates import days_after
from qa.facts.course import site_vocabulary
from qa.facts.models import CourseEvent
from qa.facts.models.events import CHANGING, VOUCHED
from qa.facts.proposals import ensure_search
from qa.inference.course.events import ALLERGY, Status
from qa.inference.course.reading import reading_signature

# In days: two findings of one name that share no passage are the same event only if they are dated this close.
_SAME_EVENT = 45
# Of these a patient has one of a name, whatever its date.
_LASTING = ("site", "spread", ALLERGY, "gene")


@dataclass(frozen=True)
class _Documents:
    """Those that have come since the search before, and those that have left."""

    arrived: set[int]
    removed: frozenset[int]


def request_course(actor: Actor, patient_id: UUID, priority: Job.Priority) -> Job:
    access.require_role(actor, ASKS_QUESTIONS, "work_out_course", patient_id)
    return ensure_course(actor, access.open_patient(actor, patient_id, "work_out_course"), priority)


@transaction.atomic
def ensure_course(actor: Actor, patient: Patient, priority: Job.Priority) -> Job:
    """The tumours are looked for first, as they are its diagnoses. The caller has opened the patient."""
    ensure_search(actor, patient, priority)
    return ensure_search(actor, patient, priority, Job.Purpose.COURSE, _method(model_named()))


def is_by_former_method(job: Job) -> bool:
    """Whether another model, vocabulary or prompt has come into use since it was done."""
    model = LanguageModel.objects.filter(in_use=True).first()
    return model is not None and (job.model, job.answer.recipe_signature) != (model, _method(model))


def _method(model: LanguageModel) -> str:
    return reading_signature(site_vocabulary(), model.judges_passages)


def take_events(search: Answer) -> None:
    """Within the answer's transaction."""
    version = search.job.version
    searches = Answer.objects.filter(job__purpose=Job.Purpose.COURSE, job__version__patient=version.patient_id)
    before = searches.exclude(pk=search.pk).aggregate(last=Max("job__version__number"))["last"] or 0
    if before > version.number:
        return
    arrived = version.patient.documents.annotate(since=Min("listings__since_version")).filter(since__gt=before)
    documents = _Documents(set(arrived.values_list("pk", flat=True)), removed_ids(version.patient_id))
    rows = list(version.patient.events.select_for_update().order_by("number"))
    paired, number = _paired(rows, search.items), max((row.number for row in rows), default=0)
    for at, found in enumerate(search.items):
        if row := paired.get(at):
            _update(row, found, documents)
        else:
            fields = {"kind": found["kind"], "name": found["name"], "found": found}
            version.patient.events.create(number=(number := number + 1), **fields)
    lost = [row.pk for row in rows if row not in paired.values()]
    proposed = CourseEvent.objects.filter(pk__in=lost, state=CourseEvent.State.PROPOSED)
    proposed.update(state=CourseEvent.State.LAPSED, changed_at=timezone.now())


def _paired(rows: list[CourseEvent], items: list[dict[str, Any]]) -> dict[int, CourseEvent]:
    """By an item's place, the row that it is. The closest are paired first."""
    by_name: dict[tuple[str, str], list[CourseEvent]] = {}
    for row in rows:
        by_name.setdefault((row.kind, row.name), []).append(row)
    pairs = [
        (distance, at, row.number, row)
        for at, found in enumerate(items)
        for row in by_name.get((found["kind"], found["name"]), ())
        if (distance := _distance(row, found)) is not None
    ]
    paired: dict[int, CourseEvent] = {}
    taken: set[int] = set()
    for _, at, number, row in sorted(pairs, key=lambda pair: pair[:3]):
        if at not in paired and number not in taken:
            paired[at] = row
            taken.add(number)
    return paired


def _distance(row: CourseEvent, found: dict[str, Any]) -> tuple[int, int] | None:
    """A restored document has a new id, so a quote is known by its words and date."""
    was = row.found or row.decided
    if (was["status"] == Status.ABSENT) != (found["status"] == Status.ABSENT):
        return None
    old, new = ({(quote["text"], quote["date"]) for quote in each.get("quotes", ())} for each in (was, found))
    days = abs(days_after(was["start"], found["start"])) if was["start"] and found["start"] else None
    if old & new:
        return -len(old & new), days or 0
    is_alike = days is not None and days <= (0 if row.kind == "result" else _SAME_EVENT)
    is_alike |= found["group"] in _LASTING and found["status"] != Status.ABSENT
    return (0, days or 0) if is_alike and was["value"] == found["value"] else None


def _update(row: CourseEvent, found: dict[str, Any], documents: _Documents) -> None:
    if row.found == found and row.state != CourseEvent.State.LAPSED:
        return
    before, state, is_news = row.event, row.state, _is_news(row.found, found, documents)
    # What was rejected as a plan, or as misread, may since have happened.
    if state == CourseEvent.State.LAPSED or (state == CourseEvent.State.REJECTED and is_news):
        row.state = CourseEvent.State.PROPOSED
    elif state == CourseEvent.State.CONFIRMED and is_news:
        row.reopened = not _agree(row.decided, found)
    row.found = found
    if state != row.state or any(getattr(before, n) != getattr(row.event, n) for n in (*VOUCHED, "confirmed")):
        row.changed_at = timezone.now()
    row.save()


def _is_news(was: dict[str, Any], found: dict[str, Any], documents: _Documents) -> bool:
    """Whether the record has told more. Another model's reading of old passages is no news, nor is a copy."""
    old = was.get("quotes", [])
    fresh = {quote["text"] for quote in found["quotes"] if quote["document"] in documents.arrived}
    has_lost = any(quote["document"] in documents.removed for quote in old)
    has_turned = any(found[name] != was.get(name) for name in CHANGING)
    return bool(fresh - {quote["text"] for quote in old}) or (has_turned and (bool(fresh) or has_lost))


def _agree(decided: dict[str, Any], found: dict[str, Any]) -> bool:
    """A note that tells of a treatment as over takes nothing from the end that a person gave it."""
    if decided["end"]:
        return found["status"] in (Status.GIVEN, Status.STOPPED) and not found["ongoing"]
    return all(decided[name] == found[name] for name in CHANGING)
