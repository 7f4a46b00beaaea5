"""Loads one version of a record, or some of its entries."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterator

from django.db.models import QuerySet

from patients.importers.rows import LabResult
from patients.models import Document, Listing, RecordVersion
from patients.records.text import Record, RecordEntry


def load_record(version: RecordVersion) -> Record:
    documents = Document.objects.filter(patient=version.patient_id)
    listings = Listing.objects.filter(document__patient=version.patient_id)
    return Record(tuple(_entries(version, documents, listings)), version.birth_date)


def load_entries(version: RecordVersion, ids: Collection[int]) -> list[RecordEntry]:
    """Oldest first, and without any that the version lacks."""
    # By id alone: told the patient too, SQLite goes through all of that patient's documents.
    return _entries(version, Document.objects.filter(pk__in=ids), Listing.objects.filter(document__in=ids))


def texts_of(version: RecordVersion) -> Iterator[tuple[int, str]]:
    """By id, in no order, and with those that came after the version."""
    documents = Document.objects.filter(patient=version.patient_id).exclude(until_version__lte=version.number)
    return documents.values_list("pk", "text").iterator()


def _entries(version: RecordVersion, documents: QuerySet[Document], listings: QuerySet[Listing]) -> list[RecordEntry]:
    places: dict[int, list[tuple[str, dt.time | None]]] = defaultdict(list)
    in_version = listings.filter(since_version__lte=version.number).order_by("pk")
    for document_id, source, time in in_version.values_list("document", "source", "time"):
        places[document_id].append((source, time))
    rows = documents.exclude(until_version__lte=version.number).values_list(
        "pk", "patient", "date", "kind", "text", "unread", "ocr", "results"
    )
    entries = [
        RecordEntry(
            pk,
            date,
            next((time for _, time in own if time is not None), None),
            kind,
            tuple(dict.fromkeys(source for source, _ in own)),
            text,
            unread,
            ocr,
            tuple(LabResult(**each) for each in results),
        )
        for pk, patient_id, date, kind, text, unread, ocr, results in rows
        if patient_id == version.patient_id and (own := places.get(pk))
    ]
    return sorted(entries, key=lambda entry: (entry.date or dt.date.min, entry.time or dt.time.min, entry.document_id))
