"""Read one row of a table as a patient and entries."""

import datetime as dt
import re
from dataclasses import replace

from ccqa_core.messages import Message, joined
from patients.importers.dates import DateError, parse_time, parse_timestamp
from patients.importers.kinds import kind_by_title, kind_of
from patients.importers.limits import MAX_DOCUMENT_CHARACTERS, MAX_IDENTIFIER, MAX_NAME, MAX_SOURCE
from patients.importers.rows import Entry, Kind, LabResult, Lineage, Rejection, Row
from patients.importers.tables.export_cells import split_cell
from patients.importers.tables.hospital_export import COLUMNS
from patients.importers.tables.layout import Layout, is_prose
from patients.importers.tables.table import TableRow
from patients.importers.text import undo_r_escapes

# How R, pandas and databases write an empty cell.
_MISSING = frozenset({"NA", "<NA>", "NaN", "NULL", "\\N"})
_YES = frozenset({"yes", "true", "1", "kyllä"})


class _Rejected(Exception):
    pass


def read_row(row: TableRow, layout: Layout) -> Row | Rejection:
    cells = {column: "" if value in _MISSING else undo_r_escapes(value) for column, value in row.cells.items()}
    if analyte := layout.result.get("analyte"):
        cells[analyte] = undo_r_escapes(row.cells[analyte])  # NA is sodium
    try:
        return Row(
            where=row.where,
            identifier=_identifier(cells[layout.identifier], layout.identifier),
            entries=_entries(cells, layout),
            name=_name(cells, layout),
            birth_date=_timestamp(cells, layout.birth_date, layout)[0],
            synthetic=cells.get(layout.synthetic or "", "").lower() in _YES,
        )
    except _Rejected as rejected:
        return Rejection(row.where, str(rejected))


def _identifier(value: str, column: str) -> str:
    # ="007" is how exports keep Excel from dropping the zeros.
    value = re.sub(r'^="(.*)"$', r"\1", value).strip("\ufeff\u200b ")
    # pandas writes 101 as 101.0 once a column has an empty cell.
    value = re.sub(r"^(\d+)\.0$", r"\1", value)
    if not value:
        raise _Rejected(Message("The identifier in column {column} is empty.", column=column))
    if len(value) > MAX_IDENTIFIER:
        raise _Rejected(
            Message(
                "The identifier in column {column} is longer than {most} characters.",
                column=column,
                most=MAX_IDENTIFIER,
            )
        )
    if re.search(r"[\x00-\x1f]", value):
        raise _Rejected(
            Message("The identifier in column {column} holds a line break or a control character.", column=column)
        )
    if re.fullmatch(r"\d([.,]\d+)?[eE]\+\d+", value):
        raise _Rejected(
            Message(
                "The identifier in column {column} is in scientific notation, which can give two patients the same "
                "one. Export that column as text.",
                column=column,
            )
        )
    return value


def _name(cells: dict[str, str], layout: Layout) -> str:
    name = " ".join(word for column in layout.names for word in cells[column].split())
    if len(name) > MAX_NAME:
        raise _Rejected(
            Message(
                "The name in column {column} is longer than {most} characters.", column=layout.names[0], most=MAX_NAME
            )
        )
    return name


def _timestamp(cells: dict[str, str], column: str | None, layout: Layout) -> tuple[dt.date | None, dt.time | None]:
    if not column or not cells[column]:
        return None, None
    try:
        return parse_timestamp(cells[column], layout.day_first[column])
    except DateError as error:
        raise _Rejected(
            joined(Message("The value in column {column} {fault}.", column=column, fault=error), error.advice)
        ) from None


def _entries(cells: dict[str, str], layout: Layout) -> tuple[Entry, ...]:
    entries = [
        entry
        for column, name in layout.export.items()
        if cells[column]
        for entry in split_cell(
            cells[column], name[:MAX_SOURCE], COLUMNS[name].kind if name in COLUMNS else kind_of(name)
        )
    ]
    if long := next((column for column in layout.texts if len(cells[column]) > MAX_DOCUMENT_CHARACTERS), None):
        raise _Rejected(
            Message(
                "The text in column {column} is over the limit of {most:,} characters.",
                column=long,
                most=MAX_DOCUMENT_CHARACTERS,
            )
        )
    others = [column for column in layout.others if cells[column]]
    if layout.result and any(cells[layout.result[part]] for part in ("analyte", "value")):
        return (*entries, _result(cells, layout, others))
    if not (entries or any(cells[c] for c in layout.texts) or any(is_prose(cells[c]) for c in others)):
        if layout.texts:
            raise _Rejected(Message("The row has no text in column {column}.", column=layout.texts[0]))
        if layout.result:
            raise _Rejected("The row has no analyte and no value.")
        raise _Rejected("The row has no text in any column of the export.")
    if layout.texts:
        return (*entries, *_notes(cells, layout, others))
    return (*entries, *(entry for column in others for entry in _unknown_column(column, cells[column])))


def _unknown_column(column: str, value: str) -> list[Entry]:
    """An export may gain a column of dated entries, or of single facts that mean nothing unlabelled."""
    source = column[:MAX_SOURCE]
    entries = split_cell(value, source, kind_of(source))
    if is_prose(value) and any(entry.date for entry in entries):
        return entries
    return [Entry(f"{_label(column)}: {value}", source, kind_of(source))]


def _result(cells: dict[str, str], layout: Layout, others: list[str]) -> Entry:
    result = LabResult(**{part: " ".join(cells[column].split()) for part, column in layout.result.items()})
    if not result.analyte:
        raise _Rejected(Message("The row has no text in column {column}.", column=layout.result["analyte"]))
    date, time, details = _when(cells, layout, others)
    details += [column for column in (layout.type, layout.title, *layout.texts) if column and cells[column]]
    lines = [result.line, *(f"{_label(column)}: {cells[column]}" for column in details)]
    if lineage := _lineage(cells, layout, date):
        # One order's number stands on the rows of all its analytes, and of all the samples of a day's series.
        names, replaces = (tuple(f"{n} {result.analyte}" for n in own) for own in (lineage.names, lineage.replaces))
        series = tuple(f"{each} {result.analyte} {time}" for each in lineage.series)
        lineage = replace(lineage, names=names, replaces=replaces, series=series)
    return Entry("\n".join(lines), "laboratory", Kind.LABORATORY, date, time, lineage=lineage, results=(result,))


def _when(cells: dict[str, str], layout: Layout, others: list[str]) -> tuple[dt.date | None, dt.time | None, list[str]]:
    """With the columns of details, to which a time is added if it cannot be the entry's."""
    date, time = _timestamp(cells, layout.date, layout)
    details = list(others)
    if layout.time and cells[layout.time]:
        try:
            clock = parse_time(cells[layout.time])
        except DateError:
            clock = None
        if date and clock and time in (None, clock, dt.time()):
            time = clock
        else:
            details.append(layout.time)
    return date, time, details


def _notes(cells: dict[str, str], layout: Layout, others: list[str]) -> list[Entry]:
    date, time, details = _when(cells, layout, others)
    note_type = " ".join(cells[layout.type].split()) if layout.type else ""
    if layout.type and len(note_type) > MAX_SOURCE:
        details.append(layout.type)

    texts = {column: cells[column] for column in layout.texts if cells[column]} or {layout.texts[0]: ""}
    first = next(iter(texts))
    title = cells[layout.title] if layout.title else ""
    lines = [title, texts[first], *(f"{_label(column)}: {cells[column]}" for column in details)]
    texts[first] = "\n".join(filter(None, lines))
    sources = {column: (note_type or column)[:MAX_SOURCE] for column in texts}
    lineage = _lineage(cells, layout, date)
    titled = Kind.NOTE if note_type else kind_by_title(title)
    return [
        Entry(text, sources[column], kind_of(sources[column], titled), date, time, lineage=lineage)
        for column, text in texts.items()
        if text
    ]


def _lineage(cells: dict[str, str], layout: Layout, date: dt.date | None) -> Lineage | None:
    number, version, replaces = (cells.get(c or "", "") for c in (layout.document, layout.version, layout.replaces))
    if not (number or replaces):
        return None
    names, replaced = (f"row {number}",) if number else (), (f"row {replaces}",) if replaces else ()
    if version.isdigit():
        return Lineage(names, replaced, names, version.zfill(12))
    # Each extract may number its notes from 1, so with no version the date must agree too.
    return Lineage(names, replaced, tuple(f"{name} {date}" for name in names if date), None)


def _label(column: str) -> str:
    return column.replace("_", " ")
