"""The part of a record, or of a patient, that a question is about."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from django.utils.formats import date_format
from django.utils.translation import gettext_lazy as _

from ccqa_core.errors import Refusal
from patients.importers.rows import Kind
from patients.records.text import Record, RecordEntry
from qa.catalog.sides import only_breast

# These are about one site. A clinic's note on the other breast may still tell of the patient's therapy.
_LOCAL_KINDS = (Kind.PATHOLOGY, Kind.IMAGING, Kind.OPERATION)
SIDE_NAMES = {"left": _("Left breast"), "right": _("Right breast")}
_KIND_NAMES = {
    Kind.PATHOLOGY: _("Pathology"),
    Kind.NOTE: _("Note"),
    Kind.IMAGING: _("Imaging"),
    Kind.CODES: _("Codes"),
    Kind.MEDICATION: _("Medication"),
    Kind.OPERATION: _("Operation"),
    Kind.PROCEDURE: _("Procedure"),
    Kind.RADIOTHERAPY: _("Radiotherapy"),
}


def kind_name(kind: str) -> str:
    return str(_KIND_NAMES.get(Kind(kind), kind.capitalize()))


@dataclass(frozen=True)
class Scope:
    """It chooses the entries that are read. A side is also put to the model, as one note can speak of both."""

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

    def __str__(self) -> str:
        since, until = (day and date_format(day) for day in (self.since, self.until))
        parts = [
            SIDE_NAMES.get(self.side),
            since and _("from %(day)s") % {"day": since},
            until and _("until %(day)s") % {"day": until},
            *(kind_name(kind) for kind in self.kinds),
            *self.sources,
        ]
        return ", ".join(str(part) for part in parts if part)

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
        if entry.kind in _LOCAL_KINDS and self.on_other_side(entry.text):
            return False
        return not self.sources or not set(self.sources).isdisjoint(entry.sources)

    def on_other_side(self, text: str) -> bool:
        return bool(self.side) and only_breast(text) not in ("", self.side)

    def of(self, record: Record) -> Record:
        return replace(record, entries=tuple(filter(self.holds, record.entries)))


WHOLE_RECORD = Scope()
