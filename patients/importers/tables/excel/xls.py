"""Excel 97–2003."""

import io
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import xlrd

from patients.importers.documents.markup.tree import Look, emphasis
from patients.importers.tables.excel.cells import OBJECTS, shown, shown_runs
from patients.importers.tables.grid import Merge, Sheet

# The start of an OBJ record for a rectangle, a text box, a picture or object, a check box or an option button.
# xlrd reads these only to find the notes among them, and does not say which sheet has the others.
_OBJECT = re.compile(rb"\x5d\0..\x15\0\x12\0[\x02\x06\x08\x0b\x0c]\0", re.DOTALL)


def sheets(data: bytes) -> Iterator[Sheet]:
    book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    problems = [OBJECTS] if _OBJECT.search(data) else []
    for source in book.sheets():
        sheet = Sheet(source.name, hidden=bool(source.visibility), problems=problems)
        problems = problems if sheet.hidden else []
        sheet.merges = [Merge(top + 1, bottom, left, right - 1) for top, bottom, left, right in source.merged_cells]
        sheet.hidden_rows = {index + 1 for index, row in source.rowinfo_map.items() if row.hidden}
        sheet.hidden_columns = {index for index, each in source.colinfo_map.items() if each.hidden or not each.width}
        sheet.comments = {(row + 1, column): note.text for (row, column), note in source.cell_note_map.items()}
        sheet.rows = _rows(sheet, source, book)
        yield sheet


def _rows(sheet: Sheet, source: Any, book: Any) -> Iterator[tuple[int, list[str]]]:
    looks = [
        Look(
            struck=bool(font.struck_out),
            shift={1: "sup", 2: "sub"}.get(font.escapement) or emphasis(font.underline_type, False),
            font=font.name,
            white=book.colour_map.get(font.colour_index) == (255, 255, 255),
        )
        for font in book.font_list
    ]

    def text(row: int, column: int, cell: Any) -> str:
        style = book.xf_list[cell.xf_index]
        look, stated = looks[style.font_index], book.format_map.get(style.format_key)
        number_format = stated.format_str or "" if stated else ""
        if look.white and not style.background.fill_pattern:
            sheet.invisible.add((row + 1, column))
        if changes := source.rich_text_runlist_map.get((row, column)):
            starts = [(0, look), *((start, looks[font]) for start, font in changes), (None, look)]
            return shown_runs(
                [(cell.value[start:end], own) for (start, own), (end, _) in pairwise(starts)], number_format
            )
        return shown(_value(cell, book.datemode), number_format, look)

    for row, cells in enumerate(source.get_rows()):
        yield row + 1, [text(row, column, cell) for column, cell in enumerate(cells)]


def _value(cell: Any, datemode: int) -> Any:
    if cell.ctype == xlrd.XL_CELL_DATE:
        moment = xlrd.xldate_as_datetime(cell.value, datemode)
        return moment.time() if cell.value < 1 else moment
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code[cell.value]
    return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value
