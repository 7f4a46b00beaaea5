"""Adds rows to one patient's record, keeping only what is new and ending what they replace."""

import datetime as dt
import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace

from ccqa_core.errors import Refusal
from patients.importers.rows import Entry, Lineage, Original, Row
from patients.importers.text import normalise
from patients.imports import identity
from patients.imports.record import amendments, lineage
from patients.models import Document, DocumentChange, ImportRun, Listing, Patient, RecordVersion
from patients.records import documents, originals
from patients.signals import record_changed

_MAX_ORIGIN = 300
# Past this many, further imports of a document are not noted, and undoing one leaves it.
MOST_REPEATS = 5
# These say that a document was never rightly imported, so its text may be imported anew.
FORGOTTEN = (DocumentChange.Action.REREAD, DocumentChange.Action.UNDONE)


@dataclass(eq=False)
class _Known:
    document: Document
    listings: set[tuple[str, dt.time | None]] = field(default_factory=set)
    lineages: list[Lineage] = field(default_factory=list)
    stored_lineages: int = 0
    outdated_by_sender: bool = False
    withdrawn_by_person: bool = False
    present: bool = False
    original: Original | None = None

    @property
    def time(self) -> dt.time | None:
        return next((time for _, time in self.listings if time is not None), None)

    def lists(self, entry: Entry) -> bool:
        return any(source == entry.source and entry.time in (None, time) for source, time in self.listings)

    def could_be(self, entry: Entry) -> bool:
        """For an entry with the same date and text."""
        if entry.time is not None and self.time not in (None, entry.time):
            return False
        if entry.lineage is None or entry.lineage in self.lineages or not self.lineages:
            return True
        related = any(lineage.related(entry.lineage, own) for own in self.lineages)
        # A later revision may go back to words that were once corrected.
        if related and self.outdated_by_sender:
            return False
        # A note that was entered in error may be filed again, word for word, as a new document.
        return related or not any(each.retracted for each in (entry.lineage, *self.lineages))


class RecordMerge:
    """Call `add` for each row and then `save`, inside one transaction."""

    def __init__(self, patient: Patient, run: ImportRun | None) -> None:
        self.patient = patient
        self.run = run
        self.changed = False
        self.new_documents: list[Document] = []
        self.changes: list[DocumentChange] = []
        self._latest = patient.versions.order_by("number").last() if patient.pk else None
        self._number = self._latest.number + 1 if self._latest else 1
        self._new_listings: list[Listing] = []
        self._replaced: set[int] = set()
        self._repeated: set[Document] = set()
        self._moved: set[Document] = set()
        self._withdrawn_unplaced: set[tuple[dt.date | None, str]] = set()
        self._at_place: dict[int | None, list[_Known]] = defaultdict(list)
        self._unread: list[Document] = []
        self._given_dates: dict[tuple[dt.date | None, str], dt.date | None] = {}
        self.places_read_anew: set[int] = set()
        # The one that `save` made.
        self.version: int | None = None
        self._known: dict[tuple[dt.date | None, str], list[_Known]] = defaultdict(list)
        if patient.pk:
            self._load()

    def add(self, row: Row) -> bool:
        """Whether the row brought anything new. Refuses a row that seems to be about someone else."""
        if reason := identity.conflict(self.patient, row):
            raise Refusal(reason)
        earlier = self._at_place[row.place] if row.place else []
        if earlier and all(known.withdrawn_by_person for known in earlier):
            return False
        entries = [entry for entry in row.entries if not _is_withdrawn(entry, earlier)]
        if any(self._may_be_withdrawn(entry, row) for entry in entries):
            raise Refusal(
                "A person has withdrawn a document with this date from this place in a file of this name. "
                "If this one belongs in the record, import it under another file name."
            )
        listed_before, news = len(self._new_listings), False
        # The same words twice in one column are two events, such as two doses on a day.
        taken: set[tuple[_Known, str]] = set()
        for entry in sorted(entries, key=lambda entry: entry.time is None):
            if given := self._given_dates.get((entry.date, entry.text)):
                entry = replace(entry, date=given)
            known = self._match(entry, taken, row)
            if known.document.pk:
                self._repeated.add(known.document)
                if row.place not in (None, known.document.place, known.document.last_place):
                    known.document.last_place = row.place
                    self._moved.add(known.document)
            known.present = True
            if entry.original and not (known.document.original_id or known.original):
                known.original = entry.original
            taken.add((known, entry.source))
            if not known.lists(entry):
                known.listings.add((entry.source, entry.time))
                self._new_listings.append(
                    Listing(document=known.document, source=entry.source, time=entry.time, since_version=self._number)
                )
            if entry.lineage and entry.lineage not in known.lineages:
                # Read again after an upgrade, a document gains a fuller lineage and says nothing new.
                news |= bool(entry.lineage.retracted or entry.lineage.replaces) or any(
                    own.reading == entry.lineage.reading for own in known.lineages
                )
                known.lineages.append(entry.lineage)
                self.changed = True
        brought_text = len(self._new_listings) > listed_before
        if row.place and (brought_text or not any(known in earlier for known, _ in taken)):
            self._read_anew(row.place, row, [known.document for known in earlier])
        added = self._take_identity(row, brought_text) or brought_text or news or not (self._latest or self.changed)
        self.changed |= added
        return added

    @property
    def documents_added(self) -> int:
        return sum(document.until_version is None for document in self.new_documents)

    def replace(self, document_ids: Iterable[int]) -> None:
        """These came from an earlier reading of what is added now. Those that it no longer gives leave the record."""
        self._replaced.update(document_ids)

    def save(self) -> None:
        patient = self.patient
        self._end_replaced()
        if self.changed:
            patient.save()
        self._keep_originals()
        self._note_repeats()
        if not self.changed:
            return
        self._add_amended()
        touched = self._take_lineages()
        ended = [change.document for change in self.changes if change.document.pk]
        Document.objects.bulk_update({*touched, *ended}, ["lineages", "until_version"], batch_size=100)
        Document.objects.bulk_create(self.new_documents, batch_size=500)
        Listing.objects.bulk_create(self._new_listings, batch_size=500)
        DocumentChange.objects.bulk_create(self.changes, batch_size=500)
        shows_more = any(listing.document.until_version is None for listing in self._new_listings)
        if not self._latest or shows_more or ended or self._latest.birth_date != patient.birth_date:
            RecordVersion.objects.create(patient=patient, number=self._number, birth_date=patient.birth_date)
            self.version = self._number
            record_changed.send(Patient, patient=patient)

    def _all_known(self) -> list[_Known]:
        return [known for alike in self._known.values() for known in alike]

    def _read_anew(self, place: int, row: Row, earlier: list[Document]) -> None:
        """The row was imported before, with other choices or by an earlier release. A poorer reading replaces none."""
        unread = sum(entry.unread for entry in row.entries)
        poorer = unread > sum(document.unread for document in earlier)
        self.replace(document.pk for document in earlier if document.unread or not poorer)
        self.places_read_anew.add(place)
        if self._unread and not unread:
            # An entry for what could not be read ends with the fingerprint of its file.
            files = {entry.original.data for entry in row.entries if entry.original}
            read = tuple(f"({hashlib.sha256(data).hexdigest()[:8]})" for data in files)
            self.replace(document.pk for document in self._unread if document.text.endswith(read))

    def _note_repeats(self) -> None:
        Document.objects.bulk_update(self._moved, ["last_place"], batch_size=100)
        by_value = defaultdict(list)
        for document in self._repeated:
            runs = document.repeated_in
            if self.run and self.run.pk not in (document.run_id, *runs) and len(runs) < MOST_REPEATS:
                by_value[*runs, self.run.pk].append(document.pk)
        for value, ids in by_value.items():
            for start in range(0, len(ids), 500):
                Document.objects.filter(pk__in=ids[start : start + 500]).update(repeated_in=value)

    def _end_replaced(self) -> None:
        for known in self._all_known():
            document = known.document
            if document.pk in self._replaced and not known.present and document.until_version is None:
                document.until_version, known.lineages, known.stored_lineages = self._number, [], 0
                readings = [new for new in self.new_documents if new.origin == document.origin]
                successor = readings[0] if len(readings) == 1 else None
                self.changes.append(
                    DocumentChange(document=document, action=DocumentChange.Action.REREAD, successor=successor)
                )
                self.changed = True

    def _keep_originals(self) -> None:
        for known in self._all_known():
            if known.original:
                known.document.original_id = originals.keep(self.patient, known.original)
                if known.document.pk:
                    known.document.save(update_fields=["original"])

    def _load(self) -> None:
        by_pk = {}
        for document in self.patient.documents.exclude(changes__action__in=FORGOTTEN).order_by("pk"):
            lineages = list(map(lineage.from_json, document.lineages))
            known = by_pk[document.pk] = _Known(document, lineages=lineages, stored_lineages=len(lineages))
            # One import may name a patient by two identifiers, and its own notes are never each other's corrections.
            known.present = bool(self.run and self.run.pk in (document.run_id, *document.repeated_in))
            self._known[document.date, document.text].append(known)
            for place in {document.place, document.last_place}:
                self._at_place[place].append(known)
            self._unread += [document] if document.unread else []
        for pk, source, time in Listing.objects.filter(document__patient=self.patient).values_list(
            "document", "source", "time"
        ):
            if pk in by_pk:
                by_pk[pk].listings.add((source, time))
        if any(known.document.until_version for known in by_pk.values()):
            self._given_dates = documents.given_dates(self.patient)
            changes = DocumentChange.objects.filter(document__patient=self.patient).order_by("pk")
            for pk, action, reason in changes.values_list("document", "action", "reason"):
                if pk in by_pk:
                    by_pk[pk].outdated_by_sender |= not reason
                    by_pk[pk].withdrawn_by_person = bool(reason) and action not in documents.COPIED
            withdrawn = (known.document for known in by_pk.values() if known.withdrawn_by_person)
            self._withdrawn_unplaced = {(each.date, each.origin) for each in withdrawn if each.place is None}

    def _may_be_withdrawn(self, entry: Entry, row: Row) -> bool:
        """An earlier release noted only a document's origin, and may have read it otherwise."""
        if not self._withdrawn_unplaced or self._known.get((entry.date, entry.text)):
            return False
        return (entry.date, normalise(row.where)[-_MAX_ORIGIN:]) in self._withdrawn_unplaced

    def _match(self, entry: Entry, taken: set[tuple[_Known, str]], row: Row) -> _Known:
        alike = self._known[entry.date, entry.text]
        if fitting := [known for known in alike if (known, entry.source) not in taken and known.could_be(entry)]:
            return max(
                fitting,
                key=lambda known: (
                    entry.lineage in known.lineages,
                    known.lists(entry),
                    known.time == entry.time,
                    known.document.until_version is None,
                ),
            )
        document = Document(
            patient=self.patient,
            date=entry.date,
            kind=entry.kind.value,
            text=entry.text,
            unread=entry.unread,
            ocr=entry.ocr,
            results=list(map(asdict, entry.results)),
            run=self.run,
            origin=normalise(row.where)[-_MAX_ORIGIN:],
            place=row.place,
        )
        self.new_documents.append(document)
        alike.append(_Known(document))
        return alike[-1]

    def _claims(self) -> list[lineage.Claim]:
        return [
            lineage.Claim(known.document, each, index >= known.stored_lineages, known.present)
            for known in self._all_known()
            for index, each in enumerate(known.lineages)
        ]

    def _add_amended(self) -> None:
        """A report of which only some results were corrected or withdrawn gives way to a copy that says so."""
        listings = {id(known.document): known.listings for known in self._all_known()}
        for source, document, own in list(amendments.missing(self._claims())):
            document.run = self.run
            self.new_documents.append(document)
            self._known[document.date, document.text].append(_Known(document, set(listings[id(source)]), [own]))
            self._new_listings += [
                Listing(document=document, source=name, time=time, since_version=self._number)
                for name, time in listings[id(source)]
            ]

    def _take_lineages(self) -> list[Document]:
        """Ends what is outdated, and gives the stored documents that have gained a lineage."""
        touched = []
        for known in self._all_known():
            if len(known.lineages) > known.stored_lineages:
                known.document.lineages = list(map(lineage.to_json, known.lineages))
                touched += [known.document] if known.document.pk else []
        for document, ending in list(lineage.outdated(self._claims())):
            document.until_version = self._number
            retracted = ending.lineage.retracted
            self.changes.append(
                DocumentChange(
                    document=document,
                    action=DocumentChange.Action.WITHDRAWN if retracted else DocumentChange.Action.SUPERSEDED,
                    successor=None if retracted else ending.document,
                )
            )
        return touched

    def _take_identity(self, row: Row, brought_text: bool) -> bool:
        patient = self.patient
        before = (patient.name, patient.birth_date, patient.other_names)
        says_more = row.name != patient.name and not identity.name_words(row.name) <= identity.name_words(patient.name)
        # Names change, but only a row with new text can be the later one.
        if row.name and (not patient.name or (brought_text and says_more)):
            patient.name = row.name
        patient.other_names = sorted({*patient.other_names, before[0], row.name} - {"", patient.name})
        patient.birth_date = patient.birth_date or row.birth_date
        if brought_text and not row.synthetic:
            patient.synthetic = False
        return before != (patient.name, patient.birth_date, patient.other_names)


def _is_withdrawn(entry: Entry, earlier: list[_Known]) -> bool:
    """Whether it is a new reading of something that a person has withdrawn."""
    alike = [known for known in earlier if known.document.text == entry.text]
    alike = alike or [known for known in earlier if any(source == entry.source for source, _ in known.listings)]
    return bool(alike) and all(known.withdrawn_by_person for known in alike)
