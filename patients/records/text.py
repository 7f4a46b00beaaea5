"""One version of a record, as people see it and as the model reads it."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property

from patients.importers.rows import LabResult
from patients.importers.tables.hospital_export import COLUMNS


@dataclass(frozen=True)
class RecordEntry:
    document_id: int
    date: dt.date | None
    time: dt.time | None
    kind: str
    sources: tuple[str, ...]
    text: str
    unread: bool = False
    ocr: bool = False
    results: tuple[LabResult, ...] = ()

    @property
    def when(self) -> str:
        return " ".join(str(part) for part in (self.date, self.time) if part)

    @property
    def heading(self) -> str:
        parts = (self.when, self.kind.capitalize(), ", ".join(self.sources), "OCR" if self.ocr else "")
        return f"[{' | '.join(filter(None, parts))}]"


@dataclass(frozen=True)
class Record:
    """Entries run from the oldest to the newest, the undated first."""

    entries: tuple[RecordEntry, ...]
    birth_date: dt.date | None = None

    @property
    def details(self) -> list[str]:
        return [f"Date of birth: {self.birth_date}"] if self.birth_date else []

    @cached_property
    def text(self) -> str:
        return "\n\n".join([*self.details, *(f"{entry.heading}\n{entry.text}" for entry in self.entries)])

    @cached_property
    def body(self) -> str:
        """What people wrote, without our headings."""
        return "\n\n".join(entry.text for entry in self.entries)

    @property
    def unread(self) -> list[RecordEntry]:
        return [entry for entry in self.entries if entry.unread]

    @cached_property
    def glossary(self) -> str:
        used = {source for entry in self.entries for source in entry.sources}
        lines = [f"{name}: {column.definition}" for name, column in COLUMNS.items() if name in used]
        return "\n".join(["The sources named in the headings:", *lines]) if lines else ""
