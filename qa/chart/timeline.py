"""Places a record's entries on one time axis, in a lane for each kind."""

import datetime as dt
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.utils.formats import date_format

from patients.importers.rows import Kind
from patients.records.text import RecordEntry
from qa.answers.scope import kind_name

MOST_TICKS = 7
_TICK_MONTHS = (1, 2, 3, 6, 12, 24, 60, 120, 240, 1200)
_MARGIN = 1.5  # per cent, so that the first and last marks are whole


@dataclass(frozen=True)
class Mark:
    x: str
    label: str
    document: int = 0
    dimmed: bool = False


@dataclass(frozen=True)
class Lane:
    kind: str
    name: str
    marks: list[Mark]


@dataclass(frozen=True)
class Timeline:
    lanes: list[Lane]
    ticks: list[Mark]


def timeline_of(entries: Sequence[RecordEntry], shown: Collection[int]) -> Timeline | None:
    """Entries not among `shown` are dimmed. A history of one day has no timeline."""
    days = sorted({entry.date for entry in entries if entry.date})
    if len(days) < 2:
        return None

    def place(day: dt.date) -> str:
        return f"{_MARGIN + (100 - 2 * _MARGIN) * ((day - days[0]) / (days[-1] - days[0])):.2f}%"

    marks: dict[str, dict[dt.date, Mark]] = {kind: {} for kind in Kind}
    for entry in sorted(entries, key=lambda entry: entry.document_id in shown):
        if day := entry.date:
            dimmed = entry.document_id not in shown
            marks[entry.kind][day] = Mark(place(day), date_format(day), entry.document_id, dimmed)
    return Timeline(
        [Lane(kind, kind_name(kind), list(own.values())) for kind, own in marks.items() if own],
        [Mark(place(day), label) for day, label in _ticks(days[0], days[-1])],
    )


def _ticks(first: dt.date, last: dt.date) -> list[tuple[dt.date, str]]:
    start, end = (day.year * 12 + day.month - 1 for day in (first, last))
    step = next((months for months in _TICK_MONTHS if (end - start) / months <= MOST_TICKS), 12_000)
    starts = [dt.date(month // 12, month % 12 + 1, 1) for month in range(start + step - start % step, end + 1, step)]
    ticks = [(day, date_format(day, "Y" if step >= 12 else "YEAR_MONTH_FORMAT")) for day in starts]
    return ticks or [(first, date_format(first))]
