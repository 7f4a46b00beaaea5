"""Excel workbooks. A cell reads as Excel shows it, and a formula as its last saved value."""

import datetime as dt
import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

import openpyxl
import xlrd
from openpyxl.utils.escape import unescape

from ccqa_core.messages import Message
from patients.importers.archives import open_package
from patients.importers.rows import Rejection, UnreadableFile
from patients.importers.tables import grid
from patients.importers.tables.table import Table

_Sheet = tuple[str, bool, Iterator[list[str]]]

# Excel's own limit. A row number past it would have the reader count empty rows for hours.
_MAX_ROWS = 1_048_576
_MAX_CELLS = 50_000_000

# They are about styles and extensions, and may quote cells.
warnings.filterwarnings("ignore", module="openpyxl")


def tables(name: str, data: bytes) -> list[tuple[str, Table] | Rejection]:
    """Each sheet that is not empty, with its place."""
    found: list[tuple[str, Table] | Rejection] = []
    try:
        for title, hidden, rows in _xlsx_sheets(data) if data.startswith(b"PK") else _xls_sheets(data):
            where = Message("{file} sheet {title}", file=name, title=title)
            if table := grid.table_of(where, _within_limits(rows)):
                found.append(
                    Rejection(where, "The sheet is hidden. Unhide it to import it.") if hidden else (where, table)
                )
    except UnreadableFile:
        raise
    except Exception:
        # The libraries raise errors of every type on a damaged file.
        raise UnreadableFile("The workbook is damaged, or locked with a password.") from None
    if not found:
        raise UnreadableFile("The workbook is empty.")
    return found


def _within_limits(rows: Iterator[list[str]]) -> Iterator[list[str]]:
    cells = 0
    for number, row in enumerate(rows, 1):
        cells += len(row)
        if number > _MAX_ROWS or cells > _MAX_CELLS:
            raise UnreadableFile(
                Message(
                    "A sheet is over the limit of {rows:,} rows or {cells:,} cells.", rows=_MAX_ROWS, cells=_MAX_CELLS
                )
            )
        yield row


def _xlsx_sheets(data: bytes) -> Iterator[_Sheet]:
    open_package(data)
    # With defusedxml installed, openpyxl refuses XML entities.
    workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    for sheet in workbook.worksheets:
        # The size that a sheet states may be too small, and rows past it would be lost.
        sheet.reset_dimensions()
        rows = (["" if c.value is None else _shown(c.value, c.number_format) for c in row] for row in sheet.iter_rows())
        yield sheet.title, sheet.sheet_state != "visible", rows


def _xls_sheets(data: bytes) -> Iterator[_Sheet]:
    book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())

    def shown(cell: Any) -> str:
        if cell.ctype == xlrd.XL_CELL_DATE:
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return _shown(moment.time() if cell.value < 1 else moment, "")
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code[cell.value])
        value = bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value
        number_format = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        return _shown(value, number_format.format_str if number_format else "")

    for sheet in book.sheets():
        yield sheet.name, bool(sheet.visibility), (list(map(shown, row)) for row in sheet.get_rows())


def _shown(value: Any, number_format: str) -> str:
    if isinstance(value, str):
        return str(unescape(value))
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, dt.datetime):
        value = (value + dt.timedelta(milliseconds=500)).replace(microsecond=0)
        return str(value.date() if value.time() == dt.time() else value)
    if not isinstance(value, int | float):
        return str(value)
    if "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
        return f"{value * 100:.12g}%"
    # Excel keeps 15 digits, so a longer identifier has lost its end. The notation has it refused.
    if value != int(value) or abs(value) >= 10**15:
        return f"{value:.15g}"
    return str(int(value)).zfill(len(number_format) if set(number_format) == {"0"} else 0)
