"""A sheet's rows under its header, which is found as in a CSV file."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ccqa_core.messages import Message
from patients.importers.documents.markup.tree import INVISIBLE, STRUCK
from patients.importers.documents.markup.wording import Run, worded
from patients.importers.rows import Rejection, UnreadableFile
from patients.importers.tables import headers
from patients.importers.tables.csv_header import SAMPLE_RECORDS, has_record_header, pick_header
from patients.importers.tables.csv_records import Record
from patients.importers.tables.grid.sheet import Sheet, cell_at, fill_merged, header_names
from patients.importers.tables.table import Table, TableRow
from patients.importers.text import normalise

# These say whose a note is and where it belongs.
_FILING = (
    headers.IDENTIFIER,
    headers.BIRTH_DATE,
    headers.DATE,
    headers.TIME,
    headers.DOCUMENT_ID,
    headers.VERSION,
    headers.REPLACES,
    headers.SYNTHETIC,
)
_UNSAVED = "A formula has no saved value. Open the workbook in Excel and save it again."


def table_of(name: str, sheet: Sheet) -> Table | None:
    """None for an empty sheet. What is left out of the table is added to the sheet's problems."""
    if not (records := _records(sheet)):
        return None
    grid = _Grid(name, sheet, records)
    sheet.problems += grid.problems()
    return Table(tuple(grid.columns.values()), grid.rows)


def is_header(cells: list[str]) -> bool:
    """A row of data has a number in one of its first two cells, and a form's has one after the identifier's name."""
    if any(any(map(str.isdigit, cell)) and not headers.is_known(cell) for cell in cells[:2]):
        return False
    form = any(re.search(r"\d{3}", value) and headers.is_identifier(name) for name, value in pairwise(cells))
    return not form and has_record_header(cells)


def _records(sheet: Sheet) -> list[Record]:
    records = []
    for number, raw in sheet.rows:
        width = next((index for index in range(len(raw), 0, -1) if raw[index - 1].strip()), 0)
        if width > headers.MAX_COLUMNS:
            raise UnreadableFile(f"The sheet has more than {headers.MAX_COLUMNS:,} columns.")
        if width:
            records.append(Record(number, number, [normalise(cell).strip() for cell in raw[:width]]))
    return records


class _Grid:
    def __init__(self, name: str, sheet: Sheet, records: list[Record]) -> None:
        self.name, self.sheet, self.records = name, sheet, records
        sample = records[:SAMPLE_RECORDS]
        shown = [record for record in sample if record.start not in sheet.hidden_rows]
        self.header = header = pick_header(shown if any(is_header(record.cells) for record in shown) else sample)
        self.width = width = max(len(record.cells) for record in records if record.start >= header.start)
        names, self.header_end = header_names(sheet, records, header, width)
        self.below = [record for record in records if record.start > self.header_end]

        groups = [{index for index in range(width) if headers.key(names[index]) in group} for group in _FILING]
        # A hidden date still dates its row, unless a shown one does.
        needed = set().union(*(group for group in groups if group <= sheet.hidden_columns))
        self.hidden = (sheet.hidden_columns & set(range(width))) - needed
        # A mark would become part of an identifier, and would not follow each entry of a cell of the export.
        self.unmarked = set().union(*groups, (index for index in range(width) if headers.export_column(names[index])))
        self.known = self.unmarked | {index for index in range(width) if headers.is_known(names[index])}
        self.known |= {index for index in range(width) if headers.is_text(headers.column_name(names[index]))}
        fill_merged(sheet, self.below, {index for index in range(width) if names[index]} - self.known)

        on_cells = {column for row, column in sheet.comments if row >= header.start and column < width}
        self.commented = sorted(on_cells - self.hidden)
        columns = headers.column_names([*names, *(f"{names[index]} comment" for index in self.commented)])
        self.columns = {index: column for index, column in enumerate(columns) if index not in self.hidden}
        self.unsaved = {row for row, column in sheet.unsaved if column in self.known and column not in self.hidden}

    def problems(self) -> Iterator[str]:
        sheet, below = self.sheet, {record.start for record in self.below}
        if any(cell_at(record, index) for index in self.hidden for record in self.below):
            yield "Hidden columns are left out. Unhide them to import them."
        if any(
            (row not in below and row != self.header.start) or column >= self.width for row, column in sheet.comments
        ):
            yield "A comment outside the table's rows and columns is not read."
        if any(
            column not in self.hidden and not (row in self.unsaved and row in below) for row, column in sheet.unsaved
        ):
            yield _UNSAVED

    def rows(self) -> Iterator[TableRow | Rejection]:
        header, under_another_header = self.header, False
        for record in self.records:
            where = Message("{file} row {number}", file=self.name, number=record.start)
            if record.start < header.start:
                if record.filled >= max(2, header.filled) and any(map(str.isdigit, record.cells[0])):
                    yield Rejection(where, "The row is above the header.")
            elif record.start <= self.header_end or record.cells == header.cells:
                under_another_header = False
            elif under_another_header or is_header(record.cells):
                under_another_header = True
                yield Rejection(where, "The row belongs to a table with other columns. Give each table its own sheet.")
            else:
                yield self._row(where, record)

    def _row(self, where: str, record: Record) -> TableRow | Rejection:
        sheet, number = self.sheet, record.start
        if number in sheet.hidden_rows:
            return Rejection(where, "The row is hidden. Unhide it to import it.")
        if number in self.unsaved:
            return Rejection(where, _UNSAVED)
        cells = record.cells + [""] * (self.width - len(record.cells))
        for index in self.unmarked - self.hidden:
            if f"[{STRUCK}: " in cells[index] or f"[{INVISIBLE}: " in cells[index]:
                name = self.columns[index]
                return Rejection(where, Message("The text in column {column} is struck out or invisible.", column=name))
        for index in range(self.width) if sheet.invisible else ():
            if (number, index) in sheet.invisible and index not in self.unmarked:
                cells[index] = worded([Run(cells[index], INVISIBLE)])
        for index in self.commented:
            # A comment on a heading, such as a unit, is about each value under it.
            rows = (self.header.start, number) if cells[index] else (number,)
            cells.append(normalise("\n".join(sheet.comments.get((row, index), "") for row in rows)).strip())
        return TableRow(where, {column: cells[index] for index, column in self.columns.items()})
