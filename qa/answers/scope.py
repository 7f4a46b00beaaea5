"""The part of a record, or of a patient, that a question is about."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from django.utils.formats import date_format
from django.utils.translation import gettext_lazy as _

from ccqa_core.errors import Refusal
from patients.importers.rows import Kind
from patients.records.source_names import source_name
from patients.records.text import Record, RecordEntry

SIDE_NAMES = {"left": _("Left side"), "right": _("Right side")}
_KIND_NAMES = {
    Kind.PATHOLOGY: _("Pathology"),
    Kind.NOTE: _("Note"),
    Kind.IMAGING: _("Imaging"),
    Kind.CODES: _("Codes"),
    Kind.MEDICATION: _("Medication"),
    Kind.OPERATION: _("Operation"),
    Kind.PROCEDURE: _("Procedure"),
    Kind.RADIOTHERAPY: _("Radiotherapy"),
    Kind.LABORATORY: _("Laboratory"),
}


def kind_name(kind: str) -> str:
    return str(_KIND_NAMES.get(Kind(kind), kind.capitalize()))


@dataclass(frozen=True)
class Scope:
    """A period, kinds and sources choose the entries that are read. A side or a tumour is only put to the model."""

    since: dt.date | None = None
    until: dt.date | None = None
    side: str = ""
    kinds: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    # Its number among the patient's.
    tumour: int = 0

    def __bool__(self) -> bool:
        return bool(self.as_dict())

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Scope":
        since, until = (dt.date.fromisoformat(stored[end]) if end in stored else None for end in ("since", "until"))
        kinds, sources = (tuple(stored.get(name, ())) for name in ("kinds", "sources"))
        return cls(since, until, stored.get("side", ""), kinds, sources, stored.get("tumour", 0))

    def as_dict(self) -> dict[str, Any]:
        """Equal scopes give equal dicts, and the whole record an empty one."""
        fields = {
            "since": self.since and self.since.isoformat(),
            "until": self.until and self.until.isoformat(),
            "side": self.side,
            "kinds": sorted(set(self.kinds)),
            "sources": sorted(set(self.sources)),
            "tumour": self.tumour,
        }
        return {name: value for name, value in fields.items() if value}

    def __str__(self) -> str:
        since, until = (day and date_format(day) for day in (self.since, self.until))
        parts = [
            SIDE_NAMES.get(self.side),
            since and _("from %(day)s") % {"day": since},
            until and _("until %(day)s") % {"day": until},
            *(kind_name(kind) for kind in self.kinds),
            *map(source_name, self.sources),
        ]
        return ", ".join(str(part) for part in parts if part)

    @property
    def is_part(self) -> bool:
        """Whether it asks about less than all that is known of the patient, or of one tumour."""
        return bool(replace(self, tumour=0))

    def checked(self) -> "Scope":
        if self.since and self.until and self.until < self.since:
            raise Refusal(_("The period ends before it starts."))
        return self

    def holds(self, entry: RecordEntry) -> bool:
        """An undated entry may belong to any period, so no period leaves it out."""
        if entry.date and not (self.since or entry.date) <= entry.date <= (self.until or entry.date):
            return False
        if entry.unread:  # nothing tells what it is about, and the answer must say that it is missing
            return True
        if self.kinds and entry.kind not in self.kinds:
            return False
        return not self.sources or not set(self.sources).isdisjoint(entry.sources)

    def of(self, record: Record) -> Record:
        return replace(record, entries=tuple(filter(self.holds, record.entries)))


WHOLE_RECORD = Scope()
