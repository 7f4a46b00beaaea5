"""Reporting tools export a table of many patients as HTML, often under the name .xls. A letter may have one too."""

from collections.abc import Iterator
from itertools import pairwise

from patients.importers.documents.markup import Element, cells, text_of
from patients.importers.documents.markup.wording import mark_of
from patients.importers.rows import Rejection
from patients.importers.tables import headers
from patients.importers.tables.csv_header import SAMPLE_RECORDS
from patients.importers.tables.grid.rows import is_header, table_of
from patients.importers.tables.grid.sheet import Merge, Sheet
from patients.importers.tables.table import Table, TableRow

# A longer line is no title, and no footer with a date and a page's number.
_TITLE_WORDS = 8
_TITLE_LINES = 2
# Stands for a table in the text around it.
_PLACE = "\ufffc"


def html_table(name: str, page: Element) -> Table | None:
    """None if the page is a document: it has no table of patients, or one that only heads a letter.

    The tables of patients are taken out of `page`.
    """
    sheet, rows = Sheet(), list[list[str]]()
    for table in list(page.iter("table")):
        holders = list(table.iterancestors())
        if page in holders and all(each.get("hidden") is None for each in (table, *holders)):
            _take(table, sheet, rows)
    sheet.rows = enumerate(rows, 1)
    if not (found := table_of(name, sheet)):
        return None

    patients = _patients(rows)
    before, _, after = (part.replace(_PLACE, "").strip().splitlines() for part in text_of(page).partition(_PLACE))
    prose = any(len(line.split()) > _TITLE_WORDS for line in before + after)
    if len(set(patients) - {""}) <= 1:
        # In a table of one patient, any other row is a paragraph or a form that is laid out in it.
        below = rows[next(index for index, row in enumerate(rows) if is_header(row)) :]
        others = sum(any(row) and not is_header(row) for row in below) > len(patients)
        has_text = any(headers.is_text(each) or headers.export_column(each) for each in found.columns)
        lone = len(patients) == 1 and (after or others or len(before) > (_TITLE_LINES if has_text else 0))
        if prose or lone or not patients:
            return None
    if prose or {word.strip(".,:;()") for line in before + after for word in line.split()} & set(patients) - {""}:
        sheet.problems.append("The text outside the table of patients is not read.")

    def reported() -> Iterator[TableRow | Rejection]:
        yield from found.rows()
        yield from (Rejection(name, problem) for problem in sheet.problems)

    return Table(found.columns, reported)


def banner_lines(text: str) -> str:
    """`Patient ID: P1` and the like, from a document's table that has such names above their values."""
    rows = ([cell.strip() for cell in line.split("|")] for line in text.split("\n"))
    pairs = (zip(names, values, strict=False) for names, values in pairwise(rows) if is_header(names))
    return "\n".join(f"{name}: {value}" for each in pairs for name, value in each)


def _take(table: Element, sheet: Sheet, rows: list[list[str]]) -> None:
    """If it has a header of patients."""
    placed = dict(cells.placed(table))
    own: list[list[str]] = []
    merges: dict[Element, Merge] = {}
    hidden = set()
    for number, (row, shown) in enumerate(cells.rows_of(table), len(rows) + 1):
        mark = next(filter(None, map(mark_of, (row, *row.iterancestors()))), "")
        texts: list[str] = []
        for start, end, cell in placed.get(row, ()):
            texts += [""] * (min(start, headers.MAX_COLUMNS) - len(texts))
            if cell is not None and cell not in merges:
                texts.append(text_of(cell, mark=mark))
            if cell is not None and (end - start > 1 or cell.get("rowspan")):
                merges[cell] = merges.get(cell, Merge(number, number, start, end - 1))._replace(bottom=number)
        if not shown:
            hidden.add(number)
        own.append(texts if shown else ["".join(map(str, cell.itertext())) for cell in row])
        if len(own) == SAMPLE_RECORDS and not any(map(is_header, own)):
            return
    if any(map(is_header, own[:SAMPLE_RECORDS])):
        rows += own
        sheet.merges += merges.values()
        sheet.hidden_rows |= hidden
        sheet.hidden_columns |= cells.hidden_columns(table)
        table.clear(keep_tail=True)  # type: ignore[call-arg]
        table.text = _PLACE


def _patients(rows: list[list[str]]) -> list[str]:
    """The identifier in each row that is as wide as a row of data."""
    found, column = [], None
    for row in rows:
        if is_header(row):
            column = row.index(headers.find(row, headers.IDENTIFIER) or row[0])
        elif column is not None and sum(map(bool, row)) > 1:
            found.append(row[column] if column < len(row) else "")
    # An identifier that is merged down leaves its later rows empty, and a form's labels have no digits.
    numbered = [each for each in found if not each or any(map(str.isdigit, each))]
    return numbered if any(numbered) else found
