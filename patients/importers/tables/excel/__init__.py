"""Excel workbooks. A cell reads as Excel shows it, and a formula as its last saved value."""

import warnings
from collections.abc import Iterable, Iterator

from ccqa_core.messages import Message
from patients.importers.rows import Rejection, UnreadableFile
from patients.importers.tables import grid
from patients.importers.tables.excel import xls, xlsx
from patients.importers.tables.table import Table

# Excel's own limit.
_MAX_ROWS = 1_048_576
_MAX_CELLS = 50_000_000

# They are about styles and extensions, and may quote cells.
warnings.filterwarnings("ignore", module="openpyxl")


def tables(name: str, data: bytes) -> list[tuple[str, Table] | Rejection]:
    """Each sheet that is not empty, with its place, and what it holds that is not read."""
    found: list[tuple[str, Table] | Rejection] = []
    try:
        for sheet in (xlsx if data.startswith(b"PK") else xls).sheets(data):
            where = Message("{file} sheet {title}", file=name, title=sheet.title)
            sheet.rows = _within_limits(sheet.rows)
            table = grid.table_of(where, sheet)
            if table and sheet.hidden:
                found.append(Rejection(where, "The sheet is hidden. Unhide it to import it."))
            elif not sheet.hidden:
                found += [(where, table)] if table else []
                found += [Rejection(where, problem) for problem in sheet.problems]
    except UnreadableFile:
        raise
    except Exception:
        # The libraries raise errors of every type on a damaged file.
        raise UnreadableFile("The workbook is damaged, or locked with a password.") from None
    if not found:
        raise UnreadableFile("The workbook is empty.")
    return found


def _within_limits(rows: Iterable[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
    cells = 0
    for number, row in rows:
        cells += len(row)
        if number > _MAX_ROWS or cells > _MAX_CELLS:
            raise UnreadableFile(
                Message(
                    "A sheet is over the limit of {rows:,} rows or {cells:,} cells.", rows=_MAX_ROWS, cells=_MAX_CELLS
                )
            )
        yield number, row
