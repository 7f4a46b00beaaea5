"""Cuts a record's entries into pages that take about the same work to show. An entry is never cut."""

import datetime as dt
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from patients.importers.rows import Kind
from patients.records.outline import Chosen, Outline, period_of

# In characters of a note. An entry has its heading and its links, and a laboratory result is a row of a table.
PAGE_WEIGHT = 80_000
ENTRY_WEIGHT = 600
LABORATORY_FACTOR = 4


@dataclass(frozen=True)
class Page:
    number: int
    count: int
    # Newest first.
    documents: list[int]
    period: tuple[dt.date, dt.date] | None

    @property
    def newer(self) -> int | None:
        return self.number - 1 or None

    @property
    def older(self) -> int | None:
        return self.number + 1 if self.number < self.count else None


class Pages:
    """Of the `chosen` entries, or of all."""

    def __init__(self, outline: Outline, chosen: Chosen | None = None) -> None:
        factors = np.where(outline.of_kinds([Kind.LABORATORY]), LABORATORY_FACTOR, 1)
        weights = ENTRY_WEIGHT + factors * outline.entries["characters"]
        self.entries = outline.entries if chosen is None else outline.entries[chosen]
        # Each entry's page.
        self.numbers = _numbered(weights if chosen is None else weights[chosen])
        self.count = int(self.numbers.max(initial=1))

    def numbered(self, number: int) -> Page:
        """The nearest that there is."""
        number = min(max(number, 1), self.count)
        own = self.entries[self.numbers == number]
        return Page(number, self.count, own["document"].tolist(), period_of(own))

    def holding(self, document: int | None) -> Page:
        """The first, if none holds it."""
        return self.numbered(int(self.numbers[self.entries["document"] == document].max(initial=1)))


def _numbered(weights: NDArray[np.int64]) -> NDArray[np.int64]:
    """Evenly, so that the last page is no scrap. A very long entry ends its page, and leaves no empty ones."""
    total = max(int(weights.sum()), 1)
    share = (weights.cumsum() - weights) * math.ceil(total / PAGE_WEIGHT) // total
    return (np.diff(share, prepend=-1) > 0).cumsum()
