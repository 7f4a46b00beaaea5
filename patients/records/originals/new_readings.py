"""Reads a kept original with today's importers, and works out which documents that would change."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ccqa_core.errors import Refusal
from patients.importers.documents import loose
from patients.importers.documents.attachments import read_document
from patients.importers.files import InputFile
from patients.importers.options import Options
from patients.importers.people import Person
from patients.importers.reading import read_file
from patients.importers.rows import Entry, Kind, Rejection, Row, Word
from patients.imports import identity, lineage
from patients.models import Document, Patient

_HL7, _CDA = "x-application/hl7-v2+er7", "application/cda+xml"
_HEADING_LINES = 2
# The sources of a document that came as a file of its own.
LOOSE_SOURCES = frozenset({"document", *(f"{kind} document" for kind in Kind)})

GivenDates = Mapping[tuple[dt.date | None, str], dt.date | None]
# Each new entry, with the document whose sources and lineage it takes, if there is one.
Added = list[tuple[Entry, Document | None]]


@dataclass(frozen=True)
class Reading:
    """`whole` is the file as one document, and `parts` are a message's own entries. Neither holds the file."""

    whole: Sequence[Entry] = ()
    parts: Sequence[Entry] = ()
    words: Sequence[Word] = ()
    # Why it may not be used.
    refused: str = ""


@dataclass
class Plan:
    ended: list[Document] = field(default_factory=list)
    added: Added = field(default_factory=list)


def read(data: bytes, media_type: str) -> Reading:
    rows = read_file("original", data) if media_type in (_HL7, _CDA) else []
    # An attachment has an original of its own.
    parts = [
        replace(entry, original=None)
        for row in rows
        if isinstance(row, Row)
        for entry in row.entries
        if entry.original is None or entry.original.media_type == media_type
    ]
    if media_type == _HL7:
        return Reading(parts=parts)
    # A row cleans and limits the text as at an import.
    row = Person.of([("", "patient")]).row("original", read_document(data, Entry("", "document"), media_type))
    return replace(_of_row(row), parts=parts)


def read_loose(data: bytes, patient: Patient) -> Reading:
    """A scan's heading may be read for the first time, and may turn out to name someone else."""
    row = next(loose.read(InputFile("original", len(data), lambda: data), data, Options(patient=patient.identifier)))
    if isinstance(row, Row) and (conflict := identity.conflict(patient, row)):
        return Reading(refused=conflict)
    return _of_row(row)


def _of_row(row: Row | Rejection) -> Reading:
    if isinstance(row, Rejection):
        return Reading(refused=row.reason)
    words = next((entry.original.words for entry in row.entries if entry.original), ())
    return Reading([replace(entry, original=None) for entry in row.entries], words=words)


def plan(reading: Reading, documents: Sequence[Document], given_dates: GivenDates) -> Plan:
    """For the last form of each of the original's documents, in the record or not. Refuses what would do harm."""
    if reading.refused and not reading.parts:
        raise Refusal(reading.refused)
    found = Plan()
    for entries, own in _groups(reading, documents):
        if current := [each for each in own if each.until_version is None]:
            _check(entries, current)
            added, ended = _pair(entries, own, given_dates)
            if all(each.unread for each in own) and not _sources(own[0]).isdisjoint(LOOSE_SOURCES):
                added = [(_with_heading(entry, reading.whole[0]), older) for entry, older in added]
            found.added += added
            found.ended += ended
    return found


def _groups(reading: Reading, documents: Sequence[Document]) -> Iterator[tuple[Sequence[Entry], Sequence[Document]]]:
    if not reading.whole or (reading.parts and not _came_attached(reading, documents)):
        yield reading.parts, documents
        return
    # One file may have been sent with several days' messages.
    by_moment: dict[tuple[dt.date | None, dt.time | None], list[Document]] = defaultdict(list)
    for document in sorted(documents, key=lambda each: (each.until_version is not None, each.unread)):
        by_moment[document.date, min(_times(document), default=None)].append(document)
    for own in by_moment.values():
        yield [_as_filed(entry, own[0]) for entry in reading.whole], own


def _came_attached(reading: Reading, documents: Sequence[Document]) -> bool:
    """Of a CDA document. It was then read as one text, under the name that its message gave it."""
    if len(texts := [each for each in documents if not each.unread]) != 1:
        return False
    same = texts[0].text in {entry.text for entry in reading.whole}
    return same or _sources(texts[0]).isdisjoint(entry.source for entry in reading.parts)


def _as_filed(entry: Entry, document: Document) -> Entry:
    source = min(_sources(document))
    text = entry.text
    # A message may have put a title above its attachment's text. A file of its own has none.
    if not entry.unread and not document.unread and source not in LOOSE_SOURCES:
        opening, first = document.text.split("\n", _HEADING_LINES + 1)[: _HEADING_LINES + 1], text.partition("\n")[0]
        text = "\n".join([*opening[: opening.index(first)], text]) if first in opening else text
    return replace(entry, text=text, source=source, kind=Kind(document.kind), date=document.date)


def _with_heading(filed: Entry, read: Entry) -> Entry:
    """What the file's name left open is taken from its heading, as an import would take it today."""
    named = filed if filed.kind is not Kind.NOTE else read
    return replace(filed, date=filed.date or read.date, kind=named.kind, source=named.source)


def _check(entries: Sequence[Entry], current: Sequence[Document]) -> None:
    now, before = (sum(len(each.text) for each in side if not each.unread) for side in (entries, current))
    if now < before and (not now or any(entry.unread for entry in entries)):
        raise Refusal("Less of it can be read now than before.")


def _pair(
    entries: Sequence[Entry], documents: Sequence[Document], given_dates: GivenDates
) -> tuple[Added, list[Document]]:
    old_texts, new_texts = {each.text for each in documents}, {entry.text for entry in entries}
    fresh = [entry for entry in entries if entry.text not in old_texts]
    stale = [each for each in documents if each.text not in new_texts]
    ended = [each for each in stale if each.until_version is None]
    # Another reason for the same failure is no news.
    if any(each.unread for each in documents) and all(each.unread for each in (*fresh, *ended)):
        return [], []
    added: Added = []
    for entry in fresh:
        fitting = _fitting(entry, stale, given_dates) or (stale if len(fresh) == len(stale) == 1 else [])
        taken_out = [each for each in fitting or stale if each.until_version is not None]
        if fitting and taken_out == fitting:
            continue
        if taken_out:
            raise Refusal("Part of it has been withdrawn or superseded, and a new reading could bring that back.")
        beside = _fitting(entry, [each for each in documents if each.until_version is None], given_dates)
        older = min(fitting or beside, key=lambda each: each.unread, default=None)
        added.append((replace(entry, date=older.date, kind=Kind(older.kind)) if older else entry, older))
    if not added and not all(each.unread for each in ended):
        raise Refusal("The new reading lacks one of its documents.")
    return added, ended


def _fitting(entry: Entry, documents: Sequence[Document], given_dates: GivenDates) -> list[Document]:
    return [
        each
        for each in documents
        if entry.source in _sources(each)
        and each.date == given_dates.get((entry.date, each.text), entry.date)
        and (entry.time is None or entry.time in _times(each))
        and (entry.lineage is None or entry.lineage in map(lineage.from_json, each.lineages))
    ]


def _times(document: Document) -> set[dt.time]:
    return {listing.time for listing in document.listings.all() if listing.time is not None}


def _sources(document: Document) -> set[str]:
    return {listing.source for listing in document.listings.all()}
