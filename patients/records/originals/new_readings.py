"""Reads a kept original with today's importers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from patients.importers.documents import loose
from patients.importers.documents.attachments import read_document
from patients.importers.files import InputFile
from patients.importers.options import Options
from patients.importers.people import Person
from patients.importers.reading import read_file
from patients.importers.rows import Entry, Kind, Rejection, Row, Word
from patients.imports import identity
from patients.models import Patient

_MESSAGES = ("x-application/hl7-v2+er7", "application/cda+xml")
# The sources of a document that came as a file of its own.
LOOSE_SOURCES = frozenset({"document", *(f"{kind} document" for kind in Kind)})


@dataclass(frozen=True)
class Reading:
    """The entries do not hold the file. Only a message's have dates and sources of their own."""

    entries: Sequence[Entry] = ()
    of_message: bool = False
    words: Sequence[Word] = ()
    # Why it may not be used.
    refused: str = ""


def read(data: bytes, media_type: str) -> Reading:
    if media_type not in _MESSAGES:
        # A row cleans and limits the text as at an import.
        entries = read_document(data, Entry("", "document"), media_type)
        return _of_row(Person.of([("", "patient")]).row("original", entries))
    # An attachment has an original of its own.
    parts = [
        replace(entry, original=None)
        for row in read_file("original", data)
        if isinstance(row, Row)
        for entry in row.entries
        if entry.original is None or entry.original.media_type == media_type
    ]
    return Reading(parts, of_message=True)


def read_loose(data: bytes, patient: Patient) -> Reading:
    """A scan's heading may be read for the first time, and may turn out to name someone else."""
    file = InputFile("original", len(data), lambda: data)
    for identifier in dict.fromkeys([patient.identifier, *patient.merged.values_list("identifier", flat=True)]):
        if isinstance(row := next(loose.read(file, data, Options(patient=identifier))), Row):
            break
    if isinstance(row, Row) and (conflict := identity.conflict(patient, row)):
        return Reading(refused=conflict)
    return _of_row(row)


def _of_row(row: Row | Rejection) -> Reading:
    if isinstance(row, Rejection):
        return Reading(refused=row.reason)
    words = next((entry.original.words for entry in row.entries if entry.original), ())
    return Reading([replace(entry, original=None) for entry in row.entries], words=words)
