"""Cuts a record into pages that take about the same work to show. Only an entry that overfills a page is cut."""

import datetime as dt
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from patients.importers.rows import Kind
from patients.records.outline import Chosen, Outline, period_of

# In characters of a note. An entry has its heading and its links, and a laboratory result is a row of a table.
PAGE_WEIGHT = 80_000
ENTRY_WEIGHT = 1000
LABORATORY_FACTOR = 4


@dataclass(frozen=True)
class Part:
    """Of a very long entry: the sentences that begin from `start` to before `end`."""

    document: int
    number: int
    count: int
    start: int
    end: int


@dataclass(frozen=True)
class Page:
    number: int
    count: int
    # Newest first.
    documents: list[int]
    period: tuple[dt.date, dt.date] | None
    # Only a page's first entry can be one.
    part: Part | None

    @property
    def newer(self) -> int | None:
        return self.number - 1 or None

    @property
    def older(self) -> int | None:
        return self.number + 1 if self.number < self.count else None


class Pages:
    """Of the `chosen` entries, or of all. With `hits`, of a cut entry only the parts that have one of its offsets."""

    def __init__(
        self, outline: Outline, chosen: Chosen | None = None, hits: Callable[[int], Iterable[int]] | None = None
    ) -> None:
        characters = outline.entries["characters"].astype(np.int64)
        weights = characters * np.where(outline.of_kinds([Kind.LABORATORY]), LABORATORY_FACTOR, 1)
        self._outline, self._parts = outline, np.ceil(weights / PAGE_WEIGHT).astype(np.int64).clip(1)
        self._part_lengths = characters // self._parts + 1
        # A row for each entry or part: its place in the outline, and which part it is.
        copies = self._parts if chosen is None else self._parts * chosen
        self._rows = np.repeat(np.arange(len(outline)), copies)
        self._indexes = np.arange(len(self._rows)) - (copies.cumsum() - copies)[self._rows]
        if hits:
            self._keep_parts_with(hits)
        self.documents = outline.entries["document"][self._rows]
        self.numbers = _numbered(ENTRY_WEIGHT + (weights // self._parts)[self._rows], self._parts[self._rows] > 1)
        self.count = int(self.numbers.max(initial=1))

    def numbered(self, number: int) -> Page:
        """The nearest that there is."""
        number = min(max(number, 1), self.count)
        own = np.flatnonzero(self.numbers == number)
        period, part = period_of(self._outline.entries[self._rows[own]]), self._part(own[0]) if len(own) else None
        return Page(number, self.count, self.documents[own].tolist(), period, part)

    def number_of(self, document: int | None, offset: int = 0) -> int:
        """Of the page that holds that place, or else the nearest of its entry, or else the first."""
        own = np.flatnonzero(self.documents == document).tolist()
        begun = [row for row in own if (part := self._part(row)) and part.start <= offset]
        return int(self.numbers[begun[-1] if begun else own[0]]) if len(own) else 1

    def _part(self, row: int) -> Part | None:
        index, entry = int(self._indexes[row]), self._rows[row]
        count, length = int(self._parts[entry]), int(self._part_lengths[entry])
        if count == 1:
            return None
        return Part(int(self.documents[row]), index + 1, count, index * length, (index + 1) * length)

    def _keep_parts_with(self, hits: Callable[[int], Iterable[int]]) -> None:
        kept = np.ones(len(self._rows), bool)
        for entry in np.unique(self._rows[self._indexes > 0]):
            offsets, own = list(hits(int(self._outline.entries["document"][entry]))), self._rows == entry
            kept[own] = np.isin(self._indexes[own], np.array(offsets or [0]) // self._part_lengths[entry])
        self._rows, self._indexes = self._rows[kept], self._indexes[kept]


def _numbered(weights: NDArray[np.int64], opens_a_page: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Evenly, so that the last page is no scrap."""
    total = max(int(weights.sum()), 1)
    share = (weights.cumsum() - weights) * math.ceil(total / PAGE_WEIGHT) // total
    return ((np.diff(share, prepend=-1) > 0) | opens_a_page).cumsum()
