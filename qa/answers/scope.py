"""The part of a record, or of a patient, that a question is about."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from patients.records import Record, RecordEntry

SIDES = ("left", "right")


@dataclass(frozen=True)
class Scope:
    """Period and kinds choose the entries that are read. A side cannot: one note speaks of both breasts."""

    since: dt.date | None = None
    until: dt.date | None = None
    side: str = ""
    kinds: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.as_dict())

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Scope":
        since, until = (dt.date.fromisoformat(stored[end]) if end in stored else None for end in ("since", "until"))
        return cls(since, until, stored.get("side", ""), *(tuple(stored.get(n, ())) for n in ("kinds", "sources")))

    def as_dict(self) -> dict[str, Any]:
        """Equal scopes give equal dicts, and the whole record an empty one."""
        fields = {
            "since": self.since and self.since.isoformat(),
            "until": self.until and self.until.isoformat(),
            "side": self.side,
            "kinds": sorted(set(self.kinds)),
            "sources": sorted(set(self.sources)),
        }
        return {name: value for name, value in fields.items() if value}

    def holds(self, entry: RecordEntry) -> bool:
        """An undated entry may belong to any period, so no period leaves it out."""
        if entry.date and not (self.since or entry.date) <= entry.date <= (self.until or entry.date):
            return False
        if self.kinds and entry.kind not in self.kinds:
            return False
        return not self.sources or not set(self.sources).isdisjoint(entry.sources)

    def of(self, record: Record) -> Record:
        return replace(record, entries=tuple(filter(self.holds, record.entries)))


WHOLE_RECORD = Scope()
