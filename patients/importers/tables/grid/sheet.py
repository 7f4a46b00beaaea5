"""What a sheet holds besides its cells' texts, and the filling of its merged cells."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from patients.importers.documents.markup.cells import TOO_MERGED
from patients.importers.rows import UnreadableFile
from patients.importers.tables import headers
from patients.importers.tables.csv_records import Record

# A row, counted from 1, and a column, counted from 0.
Place = tuple[int, int]

_MOST_HEADER_ROWS = 3
_MOST_FILLED_CELLS = 5_000_000
_MOST_FILLED_CHARACTERS = 500_000_000


class Merge(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int


@dataclass
class Sheet:
    """All but its title may be complete only after `rows` has been read. `unsaved` are formulas with no value."""

    title: str = ""
    hidden: bool = False
    rows: Iterable[tuple[int, list[str]]] = ()
    merges: list[Merge] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    comments: dict[Place, str] = field(default_factory=dict)
    unsaved: set[Place] = field(default_factory=set)
    invisible: set[Place] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)


def cell_at(record: Record | None, column: int) -> str:
    return record.cells[column] if record and column < len(record.cells) else ""


def header_names(sheet: Sheet, records: list[Record], header: Record, width: int) -> tuple[list[str], int]:
    """With the header's last row. Where a header has two rows, `Left` over `ER` names the column `Left ER`."""
    tall = (
        merge for merge in sheet.merges if merge.top == header.start and headers.is_known(cell_at(header, merge.left))
    )
    last = max([header.start, *(merge.bottom for merge in tall if merge.bottom < merge.top + _MOST_HEADER_ROWS)])
    near = {record.start: record for record in records if header.start - 1 <= record.start <= last}
    words = {(row, column): cell_at(record, column) for row, record in near.items() for column in range(width)}
    words |= {place: "" for place in words if place[0] < header.start}
    for top, _, left, right in sheet.merges:
        text = cell_at(near.get(top), left)
        # What stands over the identifier or the text is a title.
        if text and not any(map(headers.is_known, [text, *header.cells[left : right + 1]])):
            words |= {(top, column): text for column in range(left, min(right + 1, width))}
    names = [cell_at(header, column) for column in range(width)]
    return [
        name if headers.is_known(name) else " ".join(filter(None, (words[row, column] for row in near)))
        for column, name in enumerate(names)
    ], last


def fill_merged(sheet: Sheet, records: list[Record], details: set[int]) -> None:
    """Across, a value goes only from one of the `details` to another: a note or a heading is not to be doubled."""
    numbers = [record.start for record in records]
    cells = characters = 0
    for top, bottom, left, right in sheet.merges:
        first, last = bisect_left(numbers, top), bisect_right(numbers, bottom)
        if first == last or numbers[first] != top:
            continue
        if not (text := cell_at(records[first], left)) and (top, left) not in sheet.unsaved:
            continue
        columns = [each for each in details if left <= each <= right] if left in details and right > left else [left]
        cells += (last - first) * len(columns)
        characters += (last - first) * len(columns) * len(text)
        if cells > _MOST_FILLED_CELLS or characters > _MOST_FILLED_CHARACTERS:
            raise UnreadableFile(TOO_MERGED)
        for record in records[first:last]:
            record.cells.extend([""] * (max(columns) + 1 - len(record.cells)))
            for column in columns:
                record.cells[column] = text
                if (top, left) in sheet.unsaved:
                    sheet.unsaved.add((record.start, column))
                if (top, left) in sheet.comments:
                    sheet.comments.setdefault((record.start, column), sheet.comments[top, left])
