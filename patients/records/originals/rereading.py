"""Reads a patient's kept originals again. All that changes makes one new version of the record."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID

from django.db import transaction

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.importers.rows import Entry, Row
from patients.imports.record import lineage
from patients.imports.record.merge import FORGOTTEN, RecordMerge
from patients.models import Document, DocumentChange, Listing, Original, Patient
from patients.records import documents, originals
from patients.records.originals import changes, new_readings
from patients.records.originals.new_readings import Reading
from patients.roles import WITHDRAWS_DOCUMENTS

Action = DocumentChange.Action
# A document that has left the record in one of these ways goes on in another, or was never rightly there.
_NOT_THE_LAST_FORM = (*documents.COPIED, *FORGOTTEN)


@dataclass
class Result:
    originals: int = 0
    changed: int = 0
    # The documents that left the record, and how many came in.
    replaced: list[int] = field(default_factory=list)
    added: int = 0
    # Of each original that was left as it was, a document and the reason.
    kept: list[tuple[int, str]] = field(default_factory=list)


def reread(actor: Actor, patient_id: UUID, *, dry_run: bool = False) -> Result:
    access.require_role(actor, WITHDRAWS_DOCUMENTS, "reread", patient_id)
    patient = access.open_record(actor, patient_id, "reread", subject="dry run" if dry_run else "")
    in_use = patient.documents.filter(until_version=None, original__isnull=False)
    types = dict(in_use.order_by("original").values_list("original", "original__media_type"))
    # OCR takes seconds a page, so no lock is held meanwhile.
    readings = {pk: _read(patient, pk, media_type) for pk, media_type in types.items()}
    with transaction.atomic():
        result = _store(Patient.objects.select_for_update().get(pk=patient.pk), readings, dry_run)
        if result.changed and not dry_run:
            audit.record(actor, "reread", patient_id, subject=f"version {patient.current_version().number}")
    return result


def _read(patient: Patient, original_id: int, media_type: str) -> Reading:
    data, listings = originals.content(original_id), Listing.objects.filter(document__original=original_id)
    if listings.filter(source__in=new_readings.LOOSE_SOURCES).exists():
        return new_readings.read_loose(data, patient)
    return new_readings.read(data, media_type)


def _store(patient: Patient, readings: dict[int, Reading], dry_run: bool) -> Result:
    result, merge = Result(originals=len(readings)), RecordMerge(patient, None)
    known = _known(patient)
    successors: dict[int, Document] = {}
    for pk, reading in readings.items():
        last_forms = patient.documents.filter(original=pk).exclude(changes__action__in=_NOT_THE_LAST_FORM)
        own = list(last_forms.order_by("pk").prefetch_related("listings"))
        if not (first := next((each for each in own if each.until_version is None), None)):
            continue
        try:
            _check_not_restored(patient, pk)
            plan = changes.plan(reading, own, known)
        except Refusal as refusal:
            result.kept.append((first.pk, str(refusal)))
            continue
        added = [new for entry, older in plan.added for new in _add(merge, entry, older, first)]
        merge.replace(each.pk for each in plan.ended)
        if len(texts := [each for each in added if not each.unread]) == 1:
            successors |= {each.pk: texts[0] for each in plan.ended}
        result.changed += bool(added or plan.ended)
        result.replaced += [each.pk for each in plan.ended]
        result.added += len(added)
        if not dry_run and list(reading.words) != originals.words(pk):
            Original.objects.filter(pk=pk).update(words=reading.words)
    if result.changed and not dry_run:
        merge.save()
        for old, new in successors.items():
            DocumentChange.objects.filter(document=old, action=Action.REREAD).update(successor=new)
    return result


def _known(patient: Patient) -> changes.Known:
    in_record: dict[changes.Content, bool] = {}
    rightly_imported = patient.documents.exclude(changes__action__in=FORGOTTEN)
    for date, text, until in rightly_imported.values_list("date", "text", "until_version"):
        in_record[date, text] = until is None or in_record.get((date, text), False)
    return changes.Known(in_record, documents.given_dates(patient))


def _check_not_restored(patient: Patient, original_id: int) -> None:
    replaced = patient.documents.filter(original=original_id, changes__action=Action.REREAD)
    if replaced.filter(changes__action=Action.RESTORED).exists():
        raise Refusal("Someone has restored an earlier reading of it.")


def _add(merge: RecordMerge, entry: Entry, older: Document | None, sibling: Document) -> list[Document]:
    """The documents that are new. An older one's lineage is handed on afterwards, so that it is not weighed again."""
    patient, known, like = merge.patient, len(merge.new_documents), older or sibling
    for each in _as_listed(entry, older) if older else [entry]:
        merge.add(Row(like.origin, patient.identifier, (each,), synthetic=patient.synthetic))
    for new in (added := merge.new_documents[known:]):
        new.original_id, new.run_id = like.original_id, like.run_id
        new.place, new.last_place, new.repeated_in = like.place, like.last_place, like.repeated_in
        new.lineages = [_carried_over(each, entry) for each in older.lineages] if older else []
    return added


def _carried_over(stored: dict[str, Any], entry: Entry) -> dict[str, Any]:
    """A later correction is put in at a result's offsets, so they must be those of the new text."""
    old = lineage.from_json(stored)
    if not any(end for *_, end in old.observations):
        return stored
    states = {key: state for key, state, _, _ in old.observations}
    found = entry.lineage.observations if entry.lineage else ()
    moved = [(key, states.get(key, state), start, end) for key, state, start, end in found]
    gone = [(key, state, 0, 0) for key, state in states.items() if key not in {each[0] for each in found}]
    return lineage.to_json(replace(old, observations=(*moved, *gone)))


def _as_listed(entry: Entry, older: Document) -> Iterator[Entry]:
    for listing in sorted(older.listings.all(), key=lambda listing: listing.pk):
        source = listing.source if entry.kind == older.kind else entry.source
        yield replace(entry, source=source, time=listing.time, lineage=None)
