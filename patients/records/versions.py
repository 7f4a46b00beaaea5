"""Loads one version of a record."""

import datetime as dt
from collections import defaultdict

from patients.importers.rows import LabResult
from patients.models import Document, Listing, RecordVersion
from patients.records.text import Record, RecordEntry


def load_record(version: RecordVersion) -> Record:
    listings: dict[int, list[Listing]] = defaultdict(list)
    in_version = Listing.objects.filter(document__patient=version.patient_id, since_version__lte=version.number)
    for listing in in_version.order_by("pk"):
        listings[listing.document_id].append(listing)
    entries = [
        RecordEntry(
            document.pk,
            document.date,
            next((listing.time for listing in own if listing.time is not None), None),
            document.kind,
            tuple(dict.fromkeys(listing.source for listing in own)),
            document.text,
            document.unread,
            document.ocr,
            tuple(LabResult(**each) for each in document.results),
        )
        for document in Document.objects.filter(patient=version.patient_id).exclude(until_version__lte=version.number)
        if (own := listings.get(document.pk))
    ]
    entries.sort(key=lambda entry: (entry.date or dt.date.min, entry.time or dt.time.min, entry.document_id))
    return Record(tuple(entries), version.birth_date)
