"""Places a record's entries on one time axis, in a lane for each kind."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from django.utils.formats import date_format

from patients.importers.rows import Kind
from patients.records.outline import UNDATED, Chosen, Outline, period_of
from qa.answers.scope import kind_name

MOST_TICKS = 7
# In a lane. More would lie on top of each other, so neighbouring days then share one.
MOST_MARKS = 50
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
    # Where the open page begins, and its width.
    window: tuple[str, str] | None


def timeline_of(outline: Outline, shown: Chosen, window: tuple[dt.date, dt.date] | None = None) -> Timeline | None:
    """Entries that are not `shown` are dimmed. A history of one day has no timeline."""
    period = period_of(outline.entries)
    if period is None or period[0] == period[1]:
        return None
    (first, last), days, documents = period, outline.entries["day"], outline.entries["document"]

    def place(day: dt.date) -> float:
        return _MARGIN + (100 - 2 * _MARGIN) * ((day - first) / (last - first))

    def marks(kind: str) -> Iterator[Mark]:
        own = np.flatnonzero(outline.of_kinds([kind]) & (days != UNDATED))
        groups = days[own].astype(np.int64)
        if np.count_nonzero(np.diff(groups)) >= MOST_MARKS:
            groups = (groups - first.toordinal()) * MOST_MARKS // ((last - first).days + 1)
        for group in np.split(own, np.flatnonzero(np.diff(groups)) + 1) if len(own) else ():
            lit = group[shown[group]]
            newest, oldest = (lit if len(lit) else group)[[0, -1]]
            since, until = dt.date.fromordinal(days[oldest]), dt.date.fromordinal(days[newest])
            label = " – ".join(map(date_format, dict.fromkeys([since, until])))
            yield Mark(f"{place(until):.2f}%", label, int(documents[newest]), dimmed=not len(lit))

    # A dimmed mark is drawn first, so that it covers none that leads somewhere.
    lanes = {kind: sorted(marks(kind), key=lambda mark: mark.dimmed)[::-1] for kind in Kind}
    return Timeline(
        [Lane(kind, kind_name(kind), own) for kind, own in lanes.items() if own],
        [Mark(f"{place(day):.2f}%", label) for day, label in ticks(first, last)],
        window and (f"{place(window[0]) - 1:.2f}%", f"{place(window[1]) - place(window[0]) + 2:.2f}%"),
    )


def ticks(first: dt.date, last: dt.date) -> list[tuple[dt.date, str]]:
    start, end = (day.year * 12 + day.month - 1 for day in (first, last))
    step = next((months for months in _TICK_MONTHS if (end - start) / months <= MOST_TICKS), 12_000)
    starts = [dt.date(month // 12, month % 12 + 1, 1) for month in range(start + step - start % step, end + 1, step)]
    labelled = [(day, date_format(day, "Y" if step >= 12 else "YEAR_MONTH_FORMAT")) for day in starts]
    return labelled or [(first, date_format(first))]
