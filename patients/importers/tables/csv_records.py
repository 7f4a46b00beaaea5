"""Cut delimited text into records.

The standard `csv` module lets an unclosed quote swallow the rows after it, cannot resume after an error, and
has one limit on cell size for the whole process.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from patients.importers.tables.headers import MAX_COLUMNS


@dataclass(frozen=True)
class Record:
    """`text[start:end]`, line end included. If `broken`, the cell after `cells` has faulty quotes."""

    start: int
    end: int
    cells: list[str]
    broken: bool = False

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())

    @property
    def empty(self) -> bool:
        read_whole = not self.broken and len(self.cells) <= MAX_COLUMNS
        return read_whole and not any(map(str.strip, self.cells))


class Scanner:
    def __init__(self, text: str, delimiter: str) -> None:
        self.text = text
        self.delimiter = delimiter
        stop = re.escape(delimiter) + r"\n"
        self._quoted = re.compile(rf' *+"([^"]*+(?:""[^"]*+)*+)" *+(?=[{stop}]|\Z)')
        # TSV writers seldom quote, so there a cell may open with a quotation and go on after it.
        quotation = rf'| *+"[^"{stop}]*+"' if delimiter == "\t" else ""
        self._plain = re.compile(rf'(?:(?! *+"){quotation})[^{stop}]*+')

    def record(self, start: int, most_cells: int = MAX_COLUMNS + 1) -> Record:
        """A broken or overlong record ends with the line on which reading stopped."""
        cells: list[str] = []
        position = start
        while len(cells) < most_cells:
            if cell := self._quoted.match(self.text, position):
                cells.append(cell[1].replace('""', '"'))
            elif cell := self._plain.match(self.text, position):
                cells.append(cell[0])
            else:
                return Record(start, self.next_line(position), cells, broken=True)
            position = cell.end() + 1
            if not self.text.startswith(self.delimiter, cell.end()):
                return Record(start, min(position, len(self.text)), cells)
        return Record(start, self.next_line(position), cells)

    def records(self, start: int) -> Iterator[Record]:
        """Empty rows are left out."""
        while start < len(self.text):
            record = self.record(start)
            if not record.empty:
                yield record
            start = record.end

    def next_line(self, position: int) -> int:
        return self.text.find("\n", position) + 1 or len(self.text)
