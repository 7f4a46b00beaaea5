"""A sheet of cells as a table. Its header is found as in a CSV file."""

from collections.abc import Iterable, Iterator

from ccqa_core.messages import Message
from patients.importers.documents.markup import Element, tag, text_of
from patients.importers.rows import Rejection, UnreadableFile
from patients.importers.tables import headers
from patients.importers.tables.csv_header import SAMPLE_RECORDS, has_record_header, pick_header
from patients.importers.tables.csv_records import Record
from patients.importers.tables.table import Table, TableRow
from patients.importers.text import normalise


def table_of(name: str, grid: Iterable[list[str]]) -> Table | None:
    """None for an empty sheet."""
    records = []
    for number, raw in enumerate(grid, 1):
        width = next((index for index in range(len(raw), 0, -1) if raw[index - 1].strip()), 0)
        if width > headers.MAX_COLUMNS:
            raise UnreadableFile(f"The sheet has more than {headers.MAX_COLUMNS:,} columns.")
        if width:
            records.append(Record(number, number, [normalise(cell).strip() for cell in raw[:width]]))
    if not records:
        return None
    header = pick_header(records[:SAMPLE_RECORDS])
    width = max(len(record.cells) for record in records if record.start >= header.start)
    columns = headers.column_names(header.cells + [""] * (width - len(header.cells)))

    def rows() -> Iterator[TableRow | Rejection]:
        under_another_header = False
        for record in records:
            where = Message("{file} row {number}", file=name, number=record.start)
            if record.start < header.start:
                if record.filled >= max(2, header.filled) and any(map(str.isdigit, record.cells[0])):
                    yield Rejection(where, "The row is above the header.")
            elif record.cells == header.cells:
                under_another_header = False
            elif under_another_header or _is_header(record.cells):
                under_another_header = True
                yield Rejection(where, "The row belongs to a table with other columns. Give each table its own sheet.")
            else:
                cells = record.cells + [""] * (width - len(record.cells))
                yield TableRow(where, dict(zip(columns, cells, strict=True)))

    return Table(columns, rows)


def html_table(name: str, page: Element) -> Table | None:
    """Reporting tools export a table of many patients as HTML, often under the name .xls."""
    for table in page.iter("table"):
        rows = (row for row in table.iter("tr") if next(row.iterancestors("table")) is table)
        grid = [[text_of(cell) for cell in row if tag(cell) in ("td", "th")] for row in rows]
        if any(map(_is_header, grid[:SAMPLE_RECORDS])):
            return table_of(name, grid)
    return None


def _is_header(cells: list[str]) -> bool:
    """A row of data, or of a form's names and values, has a number in one of its first two cells."""
    numbered = any(any(map(str.isdigit, cell)) and not headers.is_known(cell) for cell in cells[:2])
    return not numbered and has_record_header(cells)
