"""Writes CSV and Excel files in which text stays text: no cell of theirs is run as a formula or opened as a link."""

import csv
import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import xlsxwriter
from django.conf import settings

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MAX_CELL_LENGTH = 32_767
MAX_SHEET_ROWS = 1_048_576
CUT_SHORT = " [cut short]"

# Finnish Excel splits a CSV at semicolons, and takes no notice of quotes that do not open one of its own cells.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=(?:[^\S\t\r\n]|\")*[=+\-@＝＋－＠])")


def inert(value: object) -> object:
    """For CSV: an apostrophe goes wherever a spreadsheet could take what follows for a formula."""
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value


def csv_chunks(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    yield "\ufeff".encode() + _csv_line(header)  # without the mark, Excel reads UTF-8 as Windows-1252
    yield from map(_csv_line, rows)


def _csv_line(row: Sequence[object]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(str(value).lower() if isinstance(value, bool) else inert(value) for value in row)
    return line.getvalue().encode()


class Sheet:
    """Rows go to disk as they are added, so a sheet of any length takes little memory."""

    def __init__(self, book: xlsxwriter.Workbook, name: str, header: Sequence[str], frozen_columns: int = 0) -> None:
        self._sheet = book.add_worksheet(name)
        self._rows = 0
        self._sheet.freeze_panes(1, frozen_columns)
        self._sheet.set_row(0, None, book.add_format({"bold": True}))
        for column, title in enumerate(header):
            self._sheet.set_column(column, column, min(max(len(title) + 2, 14), 40))
        self.add(header)

    def add(self, row: Sequence[object]) -> None:
        if self._rows == MAX_SHEET_ROWS:
            raise ValueError("The sheet is full.")  # XlsxWriter would drop the row in silence
        for column, value in enumerate(row):
            if isinstance(value, bool):
                self._sheet.write_boolean(self._rows, column, value)
            elif isinstance(value, int | float):
                self._sheet.write_number(self._rows, column, value)
            elif value is not None and (text := str(value)):
                self._write_text(column, text)
        self._rows += 1

    def _write_text(self, column: int, text: str) -> None:
        if len(text) > MAX_CELL_LENGTH:
            text = text[: MAX_CELL_LENGTH - len(CUT_SHORT)] + CUT_SHORT
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and write it unescaped.
            self._sheet.write_rich_string(self._rows, column, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(self._rows, column, text)


@contextmanager
def workbook(target: IO[bytes]) -> Iterator[xlsxwriter.Workbook]:
    """Its working files hold patients' text, so they stay in the installation's home."""
    with (
        tempfile.TemporaryDirectory(prefix="export-", dir=settings.CCQA_HOME) as folder,
        xlsxwriter.Workbook(target, {"constant_memory": True, "tmpdir": folder}) as book,
    ):
        yield book
