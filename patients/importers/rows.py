"""What every importer produces, whatever the format."""

import datetime as dt
from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    PATHOLOGY = "pathology"
    NOTE = "note"
    IMAGING = "imaging"
    CODES = "codes"
    MEDICATION = "medication"
    OPERATION = "operation"
    PROCEDURE = "procedure"
    RADIOTHERAPY = "radiotherapy"


@dataclass(frozen=True)
class Entry:
    """One piece of a record. `source` is the column or note type that it came from."""

    text: str
    source: str
    kind: Kind = Kind.NOTE
    date: dt.date | None = None
    time: dt.time | None = None


@dataclass(frozen=True)
class Row:
    """What one row of a file says about one patient. `where` names the file and line."""

    where: str
    identifier: str
    entries: tuple[Entry, ...]
    name: str = ""
    birth_date: dt.date | None = None
    synthetic: bool = False


@dataclass(frozen=True)
class Rejection:
    """A row or file that was not taken. The reason never repeats patient text."""

    where: str
    reason: str


class UnreadableFile(Exception):
    """The file as a whole cannot be read; the message names the cause."""
