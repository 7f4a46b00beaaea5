"""Which patients an import is about, as its pages show them. Each stored patient who is named is audited."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Sum

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.importers.rows import Row
from patients.imports import identity, notes
from patients.imports.models import ImportNote
from patients.models import ImportRun, Patient
from patients.privacy import returning

PAGE_SIZE = 50


@dataclass(frozen=True)
class Foreseen:
    """`outcome` is new, matched, near or refused. `patient` is a stored one whom the actor may read."""

    row: Row
    outcome: str
    patient: Patient | None = None
    reason: str = ""


def foreseen(actor: Actor, rows: Iterable[Row], source: str) -> list[Foreseen]:
    return [_foreseen(actor, row, source) for row in rows]


def report(actor: Actor, run: ImportRun, page: str | None) -> dict[str, Any]:
    """Its lists turn their pages together."""
    readable = access.readable_patients(actor)
    rejected = run.notes.filter(kind=ImportNote.Kind.REJECTED, near_match=None).order_by("pk")
    remarks = run.notes.exclude(kind=ImportNote.Kind.REJECTED).order_by("pk")
    imported = run.imported.filter(patient__in=readable).select_related("patient").order_by("-new", "pk")
    waiting = run.near_matches.select_related("patient").defer("rows").order_by("pk")
    patients, matches = page_of(imported, page), list(waiting[:PAGE_SIZE])
    near = [(match, identity.kept(match.patient)) for match in matches]
    shown = [(match, patient if access.may_read(actor, patient) else None) for match, patient in near]
    named = {each.patient.public_id for each in patients} | {patient.public_id for _, patient in shown if patient}
    audit.record_each(actor, "view_import", named, subject=run.public_id)
    return {
        "imported": patients,
        "near_matches": shown,
        "near_count": waiting.count(),
        "rejected": page_of(rejected, page),
        "remarks": page_of(remarks, page),
        "causes": notes.rejections_by_reason(run),
    }


def counts(run: ImportRun) -> dict[str, int]:
    return {
        "new": run.imported.filter(new=True).count(),
        "rejected": run.notes.filter(kind=ImportNote.Kind.REJECTED).count(),
        "held": run.near_matches.aggregate(rows=Sum("row_count"))["rows"] or 0,
        "unread": run.notes.filter(kind=ImportNote.Kind.UNREAD).count(),
    }


def page_of(rows: Any, number: str | None, size: int = PAGE_SIZE) -> Page:
    return Paginator(rows, size).get_page(number)


def _foreseen(actor: Actor, row: Row, source: str) -> Foreseen:
    try:
        patient, outcome = identity.patient_for(row, source), "matched"
    except Refusal as refusal:
        return Foreseen(row, "refused", reason=str(refusal))
    if patient.pk is None or identity.is_vacant(patient):
        if known := returning.recognise([row], row, source):
            audit.record_repeated(actor, "preview_import", known[0], allowed=False)
            return Foreseen(row, "refused", reason=known[1])
        if not (near := identity.near_matches(patient, row)):
            return Foreseen(row, "new")
        patient, outcome = next((each for each in near if access.may_read(actor, each)), near[0]), "near"
    allowed = access.may_read(actor, patient)
    audit.record_repeated(actor, "preview_import", patient.public_id, allowed=allowed)
    if not allowed:
        return Foreseen(row, "near") if outcome == "near" else Foreseen(row, "refused", reason=identity.OTHER_UNIT)
    if reason := identity.conflict(patient, row):
        return Foreseen(row, "refused", patient, reason)
    return Foreseen(row, outcome, patient)
