"""CSV and TSV. A damaged row is rejected, and the rows around it are read."""

import re
from collections.abc import Iterator
from itertools import islice

from ccqa_core.messages import Message, joined
from patients.importers.limits import MAX_ROW_CHARACTERS
from patients.importers.rows import Rejection, at_line
from patients.importers.tables import headers
from patients.importers.tables.csv_header import find_header
from patients.importers.tables.csv_records import Record, Scanner
from patients.importers.tables.table import Pieces, Table, TableRow
from patients.importers.text import normalise

_SAMPLE_ROWS = 20
_QUOTE_ADVICE = "Close the quote, and write a quote inside a cell twice."


def read(name: str, pieces: Pieces) -> Table:
    return Table(_Reader(name, pieces()).columns, lambda: _Reader(name, pieces()).rows())


class _Reader:
    """`text` is a window on the file, which reaches at least a row's greatest length past the row being read."""

    def __init__(self, name: str, pieces: Iterator[str]) -> None:
        self.name, self.pieces = name, pieces
        self.text, self.at_end = "", False
        self._slide(0)
        self.header = find_header(self.text)
        self.scanner = Scanner(self.text, self.header.delimiter)
        records = islice(self.scanner.records(self.header.record.end), _SAMPLE_ROWS)
        sample = [record for record in records if not record.broken]
        self.columns = headers.column_names(self._titles(sample))
        self.width = len(self.columns)

        identifier = headers.find(self.columns, headers.IDENTIFIER)
        self.key = self.columns.index(identifier) if identifier else 0
        full = [record for record in sample if len(record.cells) == self.width]
        self.numbered = not full or any(_is_code(record.cells[self.key]) for record in full)
        self.ragged = sum(len(record.cells) < self.width for record in sample) > 1

    def _slide(self, start: int) -> None:
        parts = [self.text[start:]]
        while not self.at_end and sum(map(len, parts)) < MAX_ROW_CHARACTERS * 4 // 3:
            parts.append(piece := next(self.pieces, ""))
            self.at_end = not piece
        self.text = "".join(filter(None, parts))

    def _titles(self, sample: list[Record]) -> list[str]:
        """The header's cells, with an unnamed one added where every row has a cell more."""
        titles = self.header.record.cells
        if sample and all(len(record.cells) == len(titles) + 1 for record in sample):
            if not any(record.cells[-1].strip() for record in sample):
                return [*titles, ""]
            # R's write.table numbers the rows, in quotes, and gives that column no header.
            if all(self.text.startswith(f'"{n}"', record.start) for n, record in enumerate(sample, 1)):
                return ["", *titles]
        return titles

    def rows(self) -> Iterator[TableRow | Rejection]:
        for record in self.header.above:
            if record.filled > 1 and (self._is_row(record.cells) or _is_code(record.cells[0])):
                yield Rejection(self._where(self._lines(0, record.start) + 1), "The row is above the header.")

        position = self.header.record.end
        line = self._lines(0, position) + 1
        while True:
            if not self.at_end and len(self.text) - position < MAX_ROW_CHARACTERS:
                self._slide(position)
                self.scanner.text, position = self.text, 0
            if position >= len(self.text):
                return
            record = self.scanner.record(position)
            end = record.end
            if end - position > MAX_ROW_CHARACTERS:
                cause: str = Message("The row is over the limit of {most:,} characters.", most=MAX_ROW_CHARACTERS)
                yield self._rejection(line, position, end, cause)
            elif record.broken:
                end = self._next_row(record.end)
                cause = joined(self._stray_quote(len(record.cells)), _QUOTE_ADVICE)
                yield self._rejection(line, position, end, cause)
            elif self._swallows_rows(record):
                end = self._next_row(self.scanner.next_line(position))
                cause = joined("A quote is not closed before the next row.", _QUOTE_ADVICE)
                yield self._rejection(line, position, end, cause)
            elif self._is_header(record):
                # Files joined end to end repeat their header. Under another one, the cells would shift.
                if _keys(record) != _keys(self.header.record):
                    cause = "A header with other columns starts here. Import each table as a file of its own."
                    further = sum(piece.count("\n") for piece in self.pieces)
                    yield self._rejection(line, position, len(self.text), cause, further)
                    return
            elif not record.empty:
                yield self._row(record, line)
            line += self._lines(position, end)
            position = end

    def _is_header(self, record: Record) -> bool:
        if record.empty or any(map(_is_code, record.cells[self.key : self.key + 1])):
            return False
        if _keys(record) == _keys(self.header.record):
            return True
        return any(map(headers.is_identifier, record.cells)) and sum(map(headers.is_known, record.cells)) > 1

    def _row(self, record: Record, line: int) -> TableRow | Rejection:
        count = len(record.cells)
        if count > self.width:
            cause = joined(self._mismatch(count), "Put quotes around a cell that holds the delimiter.")
            return self._rejection(line, record.start, record.end, cause)
        if count < self.width and not self._only_omits_empty_cells(record):
            cause = joined(self._mismatch(count), "It may be cut short, or be the rest of an unquoted cell above it.")
            return self._rejection(line, record.start, record.end, cause)
        cells = [normalise(cell).strip() for cell in record.cells] + [""] * (self.width - count)
        return TableRow(self._where(line), dict(zip(self.columns, cells, strict=True)))

    def _only_omits_empty_cells(self, record: Record) -> bool:
        cut_off = self.text[record.end - 1] != "\n" and not self.ragged
        return len(record.cells) > max(self.key, 1) and self._has_key(record.cells) and not cut_off

    def _next_row(self, position: int) -> int:
        """Pass over the remaining lines of a broken cell, which must not become patients."""
        while position < len(self.text):
            record = self.scanner.record(position, most_cells=self.width + 1)
            complete = record.broken or len(record.cells) >= self.width
            if complete and len(record.cells) > self.key and self._has_key(record.cells):
                break
            position = self.scanner.next_line(position)
        return position

    def _swallows_rows(self, record: Record) -> bool:
        """Two stray quotes make valid CSV of the rows between them, under the first row's patient."""
        last_line = self.text.rfind("\n", record.start, record.end - 1) + 1
        if not last_line or len(record.cells) <= self.key + 1:
            return False
        own = record.cells[self.key].strip()
        # With nothing between a short number and the note, its line `12,5 mm` would pass for a row.
        if own.isdigit() and len(own) < 4 and "\n" in record.cells[self.key + 1]:
            return False
        cells = self.text[last_line : record.end].split(self.header.delimiter)
        return self._is_row(cells) and _alike(cells[self.key].strip(), own)

    def _is_row(self, cells: list[str]) -> bool:
        return len(cells) == self.width and self._has_key(cells)

    def _has_key(self, cells: list[str]) -> bool:
        return _is_code(cells[self.key]) if self.numbered else len(cells[self.key].split()) == 1

    def _rejection(self, line: int, start: int, end: int, cause: str, further: int = 0) -> Rejection:
        last = line + further + self.text[start:end].rstrip().count("\n")
        extent = Message("Lines {first} to {last} were not read.", first=line, last=last) if last > line else ""
        return Rejection(self._where(line), joined(cause, extent))

    def _mismatch(self, count: int) -> str:
        if count == 1:
            return Message("The row has 1 cell and the header {width}.", width=self.width)
        return Message("The row has {count} cells and the header {width}.", count=count, width=self.width)

    def _stray_quote(self, index: int) -> str:
        if index < self.width:
            return Message("A quote in column {column} is unclosed or stray.", column=self.columns[index])
        return "A quote in the row is unclosed or stray."

    def _where(self, line: int) -> str:
        return at_line(self.name, line)

    def _lines(self, start: int, end: int) -> int:
        return self.text.count("\n", start, end)


def _keys(record: Record) -> list[str]:
    return [headers.key(cell) for cell in record.cells]


def _is_code(cell: str) -> bool:
    return len(cell.split()) == 1 and any(map(str.isdigit, cell))


def _alike(first: str, second: str) -> bool:
    """Whether two identifiers could come from one numbering."""
    if first.isdigit() and second.isdigit():
        return abs(len(first) - len(second)) <= 1
    same_letters = re.sub(r"\d+", "0", first) == re.sub(r"\d+", "0", second)
    return same_letters or (len(first) > 5 and re.sub(r"\w", "0", first) == re.sub(r"\w", "0", second))
