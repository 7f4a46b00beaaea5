"""Excel's .xlsx."""

import io
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.cell.text import InlineFont
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

from patients.importers.documents.markup.tree import Look, attribute, emphasis
from patients.importers.documents.package import Package
from patients.importers.tables.excel.cells import OBJECTS, shown, shown_runs
from patients.importers.tables.grid import Merge, Sheet

_CONDITIONAL = "The sheet strikes out or rewrites cells by conditional formatting, which is not applied."
_MARGINS = "The sheet's page header or footer is not read."
# What a header or a footer says of any sheet: codes for fonts, dates and names, and the words around a page's number.
_PAGE_WORDS = re.compile(r'&"[^"]*"|&K\w{6}|&\d+|&.|(?:page|of|sivu|sida)\b', re.IGNORECASE)
_LAST_COLUMN = 16_384


class _Parser(WorkSheetParser):
    """openpyxl's read-only mode loses merges and hidden rows, and its other mode holds every cell as an object."""

    def parse_cell(self, element: Any) -> Any:
        cell = super().parse_cell(element)
        cell["formula"] = element.find(FORMULA_TAG) is not None
        cell["empty_text"] = element.get("t") == "str" and element.find(VALUE_TAG) is not None
        return cell


def sheets(data: bytes) -> Iterator[Sheet]:
    package = Package(data)
    # With defusedxml installed, openpyxl refuses XML entities.
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False, rich_text=True)
    # A program that cannot calculate saves 0 for each formula, and asks Excel to work them out.
    uncalculated = attribute(package.xml("xl/workbook.xml").find("{*}calcPr"), "fullCalcOnLoad") in ("1", "true")
    for source in book.worksheets:
        sheet = Sheet(source.title, hidden=source.sheet_state != "visible")
        _read_attached(sheet, package, package.targets(source._worksheet_path))
        sheet.rows = _rows(sheet, source, book, uncalculated)
        yield sheet


def _rows(sheet: Sheet, source: Any, book: Any, uncalculated: bool) -> Iterator[tuple[int, list[str]]]:
    @cache
    def style(key: int) -> tuple[str, Look]:
        cell = ReadOnlyCell(source, 1, 1, None, style_id=key)
        return cell.number_format, _look(cell.font)._replace(backed=getattr(cell.fill, "patternType", "") is not None)

    with source._get_source() as xml:
        parser = _Parser(
            xml, source._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats, True
        )
        for number, cells in parser.parse():
            texts: dict[int, str] = {}
            for cell in cells:
                value, column = cell["value"], cell["column"] - 1
                if cell["formula"] and not cell["empty_text"] and (value is None or (uncalculated and value == 0)):
                    sheet.unsaved.add((number, column))
                elif value is not None:
                    number_format, look = style(cell["style_id"] or 0)
                    rich = isinstance(value, list)
                    texts[column] = (
                        shown_runs(_runs(value, look), number_format) if rich else shown(value, number_format, look)
                    )
                    if look.white and not look.backed:
                        sheet.invisible.add((number, column))
            if _is_hidden(parser.row_dimensions.pop(str(number), {}), "ht"):
                sheet.hidden_rows.add(number)
            yield number, [texts.get(column, "") for column in range(max(texts, default=-1) + 1)]
    _read_layout(sheet, parser, book)


def _read_layout(sheet: Sheet, parser: Any, book: Any) -> None:
    for column in parser.column_dimensions.values():
        if _is_hidden(column, "width"):
            sheet.hidden_columns.update(range(int(column["min"]) - 1, min(int(column["max"]), _LAST_COLUMN)))
    for each in parser.merged_cells.mergeCell if parser.merged_cells else ():
        sheet.merges.append(Merge(each.min_row, each.max_row, each.min_col - 1, each.max_col - 1))
    used = {rule.dxfId for formatting in parser.formatting for rule in formatting.rules}
    changes = (each for key, each in enumerate(book._differential_styles.styles) if key in used)
    if any(each.numFmt or (each.font and each.font.strike) for each in changes):
        sheet.problems.append(_CONDITIONAL)
    if margins := getattr(parser, "HeaderFooter", None):
        texts = (str(getattr(margins, name) or "") for name in margins.__elements__)
        if any(re.search(r"[^\W\d]", _PAGE_WORDS.sub("", text)) for text in texts):
            sheet.problems.append(_MARGINS)


def _read_attached(sheet: Sheet, package: Package, targets: dict[str, str]) -> None:
    for note in package.xml(targets.get("comments", "")).iterfind(".//{*}comment"):
        texts = (shown_runs(_runs(CellRichText.from_tree(text), Look())) for text in note.iterfind("{*}text"))
        sheet.comments[_place(note.get("ref", ""))] = "".join(texts)
    # A thread is also saved as a note, with a long apology to older programs.
    threads: dict[tuple[int, int], list[str]] = {}
    for post in package.xml(targets.get("threadedComment", "")).iterfind("{*}threadedComment"):
        threads.setdefault(_place(post.get("ref", "")), []).append(post.findtext("{*}text") or "")
    sheet.comments |= {place: "\n".join(posts) for place, posts in threads.items()}

    drawn = package.xml(targets.get("drawing", "")).iter("{*}t", "{*}pic")
    shapes = package.read(name) if (name := targets.get("vmlDrawing", "")) in package.names else b""
    controls = re.search(rb'ObjectType="(?:Checkbox|Radio|Drop|List|Edit|Pict)"', shapes)
    if controls or next(drawn, None) is not None or targets.keys() & {"oleObject", "package", "control"}:
        sheet.problems.append(OBJECTS)


def _place(reference: str) -> tuple[int, int]:
    row, column = coordinate_to_tuple(reference.partition(":")[0])
    return row, column - 1


def _is_hidden(dimension: dict[str, str], size: str) -> bool:
    return dimension.get("hidden") in ("1", "true") or float(dimension.get(size, 1)) == 0


def _runs(text: Any, look: Look) -> list[tuple[str, Look]]:
    return [(run, look) if isinstance(run, str) else (run.text, _look(run.font)) for run in text]


def _look(font: Any) -> Look:
    colour = font.color.value if font.color is not None and font.color.type in ("rgb", "theme") else None
    return Look(
        struck=bool(font.strike),
        shift={"superscript": "sup", "subscript": "sub"}.get(font.vertAlign) or emphasis(font.u, False),
        font=(font.rFont if isinstance(font, InlineFont) else font.name) or "",
        white=str(colour).upper().endswith("FFFFFF") or (colour == 0 and not font.color.tint),
    )
