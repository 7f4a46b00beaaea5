"""What every importer produces, whatever the format."""

import datetime as dt
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from ccqa_core.messages import Message


class Kind(StrEnum):
    PATHOLOGY = "pathology"
    NOTE = "note"
    IMAGING = "imaging"
    CODES = "codes"
    MEDICATION = "medication"
    OPERATION = "operation"
    PROCEDURE = "procedure"
    RADIOTHERAPY = "radiotherapy"
    LABORATORY = "laboratory"


# The issuer of a FHIR resource's own id, which is not a record number.
FHIR_ID = "fhir-id"


@dataclass(frozen=True, slots=True)
class Lineage:
    """What a sender says of a document's versions.

    Within a `series`, `revision` tells which is the later one; with None, the one imported later is. `replaces` holds
    other documents' `names`. Two are never versions of each other if they differ in a trait that both name.

    A report is corrected one of its `observations` at a time: each is a key, a state, and where the text has its value.
    A `derived` one is a report with such corrections put in. `reading` counts the changes to how a standard is read;
    at 0, a report has only the codes of its `parts`.
    """

    names: tuple[str, ...] = ()
    replaces: tuple[str, ...] = ()
    series: tuple[str, ...] = ()
    revision: str | None = ""
    parts: tuple[str, ...] = ()
    retracted: bool = False
    traits: tuple[tuple[str, str], ...] = ()
    observations: tuple[tuple[str, str, int, int], ...] = ()
    derived: bool = False
    reading: int = 0


class Word(NamedTuple):
    """Where a word stands on its page, in shares of the page's width and height from its top left corner.

    Pages count from 1, and 0 is for a picture or a file within the document.
    `confidence` runs from 0 to 1 for a word that OCR read, and is None for typed text.
    """

    text: str
    page: int
    left: float
    top: float
    right: float
    bottom: float
    confidence: float | None = None


@dataclass(frozen=True, slots=True)
class Original:
    """A document or a message as it came. It is kept with its patient, so it must be about no one else.

    Of a PDF or a picture, `words` are in the order of the text that was read from it.
    """

    data: bytes = field(repr=False)
    media_type: str
    words: tuple[Word, ...] = field(default=(), repr=False)


@dataclass(frozen=True, slots=True)
class LabResult:
    """As its sender wrote it, so a value may be `<0.1` or `negative`. Its date is its entry's."""

    analyte: str
    value: str
    unit: str = ""
    reference: str = ""
    flag: str = ""

    @property
    def line(self) -> str:
        remarks = "; ".join(filter(None, [self.flag, self.reference and f"reference {self.reference}"]))
        stated = f"{self.value} {self.unit}".rstrip() if self.value else "no result"
        return f"{self.analyte}: {stated}" + (f" ({remarks})" if remarks else "")


@dataclass(frozen=True, slots=True)
class Entry:
    """One piece of a record. `source` is the column or note type that it came from.

    If `unread`, the text only says what could not be read. If `ocr`, some of it was recognised in a picture.
    An entry of the kind LABORATORY lists in `results` what its text states.
    """

    text: str
    source: str
    kind: Kind = Kind.NOTE
    date: dt.date | None = None
    time: dt.time | None = None
    unread: bool = False
    lineage: Lineage | None = None
    ocr: bool = False
    original: Original | None = None
    results: tuple[LabResult, ...] = ()


@dataclass(frozen=True, slots=True)
class Row:
    """What one row, message, resource or document says about one patient. `where` names the file and the place.

    `issuer` gave the identifier, and `aliases` are the patient's other pairs of an issuer and an identifier.
    `place` is the same for each reading of that part of a file with that content.
    """

    where: str
    identifier: str
    entries: tuple[Entry, ...]
    name: str = ""
    birth_date: dt.date | None = None
    synthetic: bool = False
    issuer: str = ""
    aliases: tuple[tuple[str, str], ...] = ()
    place: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Rejection:
    """A row or file that was not taken. The reason never repeats patient text."""

    where: str
    reason: str


class UnreadableFile(Exception):
    """The file as a whole cannot be read; the message names the cause."""


def at_line(name: str, number: int) -> str:
    return Message("{file} line {number}", file=name, number=number)
