"""Adds a file's rows to one patient's record, keeping only what is new."""

import datetime as dt
import re
from collections import defaultdict
from dataclasses import dataclass, field

from patients.errors import Refusal
from patients.importers.rows import Entry, Row
from patients.models import Document, Listing, Patient, RecordVersion
from patients.signals import record_changed


@dataclass(eq=False)
class _Known:
    document: Document
    listings: set[tuple[str, dt.time | None]] = field(default_factory=set)

    @property
    def time(self) -> dt.time | None:
        return next((time for _, time in self.listings if time is not None), None)

    def lists(self, entry: Entry) -> bool:
        return any(source == entry.source and entry.time in (None, time) for source, time in self.listings)


class RecordMerge:
    """Call `add` for each row and then `save`, inside one transaction."""

    def __init__(self, patient: Patient) -> None:
        self.patient = patient
        self.changed = False
        self.new_documents: list[Document] = []
        self._latest = patient.versions.order_by("number").last() if patient.pk else None
        self._number = self._latest.number + 1 if self._latest else 1
        self._new_listings: list[Listing] = []
        self._known: dict[tuple[dt.date | None, str], list[_Known]] = defaultdict(list)
        for document in patient.documents.order_by("pk").prefetch_related("listings") if patient.pk else ():
            listings = {(listing.source, listing.time) for listing in document.listings.all()}
            self._known[document.date, document.text].append(_Known(document, listings))

    def add(self, row: Row) -> bool:
        """Whether the row brought anything new. Refuses a row that seems to be about someone else."""
        self._check_identity(row)
        listed_before = len(self._new_listings)
        # The same words twice in one column are two events, such as two doses on a day.
        taken: set[tuple[_Known, str]] = set()
        for entry in sorted(row.entries, key=lambda entry: entry.time is None):
            known = self._match(entry, taken)
            taken.add((known, entry.source))
            if not known.lists(entry):
                known.listings.add((entry.source, entry.time))
                self._new_listings.append(
                    Listing(
                        document=known.document,
                        source=entry.source,
                        time=entry.time,
                        since_version=self._number,
                    )
                )
        brought_text = len(self._new_listings) > listed_before
        added = self._take_identity(row, brought_text) or brought_text or not (self._latest or self.changed)
        self.changed |= added
        return added

    def save(self) -> None:
        if not self.changed:
            return
        patient = self.patient
        patient.save()
        Document.objects.bulk_create(self.new_documents, batch_size=500)
        Listing.objects.bulk_create(self._new_listings, batch_size=500)
        if not self._latest or self._new_listings or self._latest.birth_date != patient.birth_date:
            RecordVersion.objects.create(patient=patient, number=self._number, birth_date=patient.birth_date)
            record_changed.send(Patient, patient=patient)

    def _match(self, entry: Entry, taken: set[tuple[_Known, str]]) -> _Known:
        alike = self._known[entry.date, entry.text]
        fitting = [
            known
            for known in alike
            if (known, entry.source) not in taken and (entry.time is None or known.time in (None, entry.time))
        ]
        if fitting:
            return max(fitting, key=lambda known: (known.lists(entry), known.time == entry.time))
        document = Document(patient=self.patient, date=entry.date, kind=entry.kind.value, text=entry.text)
        self.new_documents.append(document)
        alike.append(_Known(document))
        return alike[-1]

    def _check_identity(self, row: Row) -> None:
        patient = self.patient
        if row.birth_date and patient.birth_date:
            if row.birth_date != patient.birth_date:
                raise Refusal("A patient with this identifier has another birth date. Two people are not merged.")
            return
        ours, theirs = _words(patient.name), _words(row.name)
        if not (ours <= theirs or theirs <= ours):
            raise Refusal(
                "A patient with this identifier has another name, and no birth date shows them to be the same."
            )

    def _take_identity(self, row: Row, brought_text: bool) -> bool:
        patient = self.patient
        before = (patient.name, patient.birth_date, patient.other_names)
        # Names change, but only a row with new text can be the later one.
        if row.name and (not patient.name or (brought_text and not _words(row.name) <= _words(patient.name))):
            patient.name = row.name
        patient.other_names = sorted({*patient.other_names, before[0], row.name} - {"", patient.name})
        patient.birth_date = patient.birth_date or row.birth_date
        if brought_text and not row.synthetic:
            patient.synthetic = False
        return before != (patient.name, patient.birth_date, patient.other_names)


def _words(name: str) -> set[str]:
    return set(re.findall(r"\w+", name.casefold()))
