"""Decide what each column of a table of records holds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import islice

from ccqa_core.messages import Message
from patients.importers.dates import has_either_order, order_shown
from patients.importers.rows import UnreadableFile
from patients.importers.tables import headers
from patients.importers.tables.table import Table, TableRow

# What R, pandas and readr call a first column that has no header.
_UNNAMED = ("column_1", "x", "x1", "1", "unnamed_0")
_SAMPLE_ROWS = 100


class Use(StrEnum):
    PATIENT_ID = "patient_id"
    TEXT = "text"
    DATE = "date"
    TIME = "time"
    TYPE = "type"
    TITLE = "title"
    NAME = "name"
    FIRST_NAME = "first_name"
    LAST_NAME = "last_name"
    BIRTH_DATE = "birth_date"
    DOCUMENT_ID = "document_id"
    VERSION = "version"
    REPLACES = "replaces"
    SYNTHETIC = "synthetic"
    ANALYTE = "analyte"
    VALUE = "value"
    UNIT = "unit"
    REFERENCE = "reference"
    FLAG = "flag"
    ENTRIES = "entries"
    DETAIL = "detail"
    IGNORE = "ignore"


REPEATABLE = (Use.TEXT, Use.ENTRIES, Use.DETAIL, Use.IGNORE)
# These stay in the note's text as well, where a reader can cite them.
_ALSO_DETAILS = (Use.DETAIL, Use.DOCUMENT_ID, Use.VERSION, Use.REPLACES)
_ABOUT_NOTE = (Use.DATE, Use.TIME, Use.TYPE, Use.TITLE)
# Each is named as a field of LabResult.
_OF_RESULT = {
    Use.ANALYTE: headers.ANALYTE,
    Use.VALUE: headers.VALUE,
    Use.UNIT: headers.UNIT,
    Use.REFERENCE: headers.REFERENCE,
    Use.FLAG: headers.FLAG,
}


@dataclass(frozen=True)
class Layout:
    """Column names by use. `export` maps a column of dated entries to its name in the hospital export, or its own."""

    identifier: str
    names: tuple[str, ...]
    birth_date: str | None
    synthetic: str | None
    export: dict[str, str]
    texts: tuple[str, ...]
    others: tuple[str, ...]
    date: str | None = None
    time: str | None = None
    type: str | None = None
    title: str | None = None
    document: str | None = None
    version: str | None = None
    replaces: str | None = None
    # In a table of laboratory results, the columns by the fields of LabResult.
    result: dict[str, str] = field(default_factory=dict)
    day_first: dict[str, bool | None] = field(default_factory=dict)


def is_prose(value: str) -> bool:
    words = value.split(maxsplit=20)
    return len(words) >= 3 and sum(word[:3].isalpha() for word in words) >= 2


def guess_uses(table: Table, chosen: Mapping[str, Use]) -> dict[str, Use]:
    """A use for every column, in the table's order. What the user has chosen stands."""
    uses = dict(chosen)

    def free() -> list[str]:
        return [column for column in table.columns if column not in uses]

    def having(*wanted: Use) -> int:
        return sum(use in wanted for use in uses.values())

    def take(use: Use, names: headers.Names) -> None:
        if not having(use) and (column := headers.find(free(), names)):
            uses[column] = use

    uses |= {column: Use.ENTRIES for column in free() if headers.export_column(column)}
    uses |= {column: Use.TEXT for column in free() if headers.is_text(column)}
    if free() and _numbers_the_rows(table, free()[0]):
        uses[free()[0]] = Use.IGNORE
    if not _rival_identifiers(free()):
        take(Use.PATIENT_ID, headers.IDENTIFIER)
    if not having(Use.FIRST_NAME, Use.LAST_NAME):
        take(Use.NAME, headers.FULL_NAME)
    if not having(Use.NAME):
        take(Use.FIRST_NAME, headers.FIRST_NAME)
        take(Use.LAST_NAME, headers.LAST_NAME)
    take(Use.BIRTH_DATE, headers.BIRTH_DATE)
    take(Use.SYNTHETIC, headers.SYNTHETIC)
    if not having(Use.PATIENT_ID) and having(Use.ENTRIES) and len(free()) == 1 and not headers.is_known(free()[0]):
        uses[free()[0]] = Use.PATIENT_ID

    def at_hand(*wanted: Use) -> bool:
        return all(having(use) or headers.find(free(), _OF_RESULT[use]) for use in wanted)

    # A test and a result may also be a scan and its report, which has no unit.
    if at_hand(Use.ANALYTE, Use.VALUE) and (having(Use.ANALYTE, Use.VALUE) or at_hand(Use.UNIT)):
        for use, names in _OF_RESULT.items():
            take(use, names)

    if having(Use.TEXT, Use.ANALYTE) or not having(Use.ENTRIES):
        # A lone `time` or `aika` column holds whole timestamps.
        take(Use.DATE, headers.DATE + headers.TIME)
        take(Use.TIME, headers.TIME)
        take(Use.TITLE, headers.TITLE)
        # Several texts are told apart by their columns, so there the type is one more detail.
        if having(Use.TEXT) <= 1:
            take(Use.TYPE, headers.TYPE)
        take(Use.DOCUMENT_ID, headers.DOCUMENT_ID)
        take(Use.VERSION, headers.VERSION)
        take(Use.REPLACES, headers.REPLACES)
    if not having(Use.TEXT, Use.ENTRIES, Use.ANALYTE) and (prose := _prose_column(table, free())):
        uses[prose] = Use.TEXT
    return {column: uses.get(column, Use.DETAIL) for column in table.columns}


def layout_of(table: Table, uses: Mapping[str, Use], day_first: bool | None = None) -> Layout:
    """Raises UnreadableFile where the uses do not make a table of records."""

    def all_of(*wanted: Use) -> tuple[str, ...]:
        return tuple(column for column, use in uses.items() if use in wanted)

    def one(use: Use) -> str | None:
        return next(iter(all_of(use)), None)

    _refuse_labels(table, has_text=any(map(headers.is_text, table.columns)) or bool(all_of(Use.ENTRIES)))
    for use in Use:
        if use not in REPEATABLE and len(columns := all_of(use)) > 1:
            raise UnreadableFile(
                Message(
                    "Columns {first} and {second} are both set to hold {use}. Only one can.",
                    first=columns[0],
                    second=columns[1],
                    use=use,
                )
            )
    if not (identifier := one(Use.PATIENT_ID)):
        if rivals := _rival_identifiers(list(all_of(Use.DETAIL, Use.TEXT))):
            raise UnreadableFile(
                Message(
                    "Either column {first} or column {second} could identify the patient. "
                    "Rename the right one to patient_id, or choose it as the patient's identifier.",
                    first=rivals[0],
                    second=rivals[1],
                )
            )
        # The first row may be data, so its cells are not listed.
        raise UnreadableFile(
            "No column identifies the patient. The file needs a header row. Name the column "
            "patient_id (or id, mrn, potilasnumero, henkilotunnus), or choose it as the patient's identifier."
        )
    result = {use.value: column for use in _OF_RESULT if (column := one(use))}
    if result and not (one(Use.ANALYTE) and one(Use.VALUE)):
        raise UnreadableFile("A table of laboratory results needs a column for the analyte and one for its value.")
    if not (all_of(Use.TEXT, Use.ENTRIES) or result):
        raise UnreadableFile(
            "No column holds the text of a note or report. Name that column text, or choose it as the text."
        )
    return Layout(
        identifier=identifier,
        names=all_of(Use.NAME) or all_of(Use.FIRST_NAME) + all_of(Use.LAST_NAME),
        birth_date=one(Use.BIRTH_DATE),
        synthetic=one(Use.SYNTHETIC),
        export={column: headers.export_column(column) or column for column in all_of(Use.ENTRIES)},
        texts=all_of(Use.TEXT),
        others=all_of(*_ALSO_DETAILS, *(() if all_of(Use.TEXT) or result else _ABOUT_NOTE)),
        result=result,
        date=one(Use.DATE),
        time=one(Use.TIME),
        type=one(Use.TYPE),
        title=one(Use.TITLE),
        document=one(Use.DOCUMENT_ID),
        version=one(Use.VERSION),
        replaces=one(Use.REPLACES),
        day_first={
            column: _date_order(table, column) if day_first is None else day_first
            for column in all_of(Use.DATE, Use.BIRTH_DATE)
        },
    )


def _date_order(table: Table, column: str) -> bool | None:
    def values() -> Iterator[str]:
        return (row.cells[column] for row in table.rows() if isinstance(row, TableRow))

    return order_shown(values()) if any(map(has_either_order, islice(values(), _SAMPLE_ROWS))) else None


def _refuse_labels(table: Table, has_text: bool) -> None:
    labelled = headers.find(table.columns, headers.QUESTION) and headers.find(table.columns, headers.ANSWER)
    # A labels file may carry a column of remarks.
    only_remarks = all(column in ("note", "notes") for column in table.columns if headers.is_text(column))
    if labelled and (not has_text or (only_remarks and not any(map(headers.export_column, table.columns)))):
        raise UnreadableFile(
            "The file holds labels (a question and an answer in each row), not records. Import it as labels."
        )


def _rival_identifiers(columns: list[str]) -> tuple[str, str] | None:
    bare, patient = headers.find(columns, headers.BARE_IDENTIFIER), headers.find(columns, headers.PATIENT)
    return (bare, patient) if bare and patient and not headers.find(columns, headers.SURE_IDENTIFIER) else None


def _numbers_the_rows(table: Table, column: str) -> bool:
    if column != table.columns[0] or column not in _UNNAMED:
        return False
    values = (row.cells[column] for row in table.rows() if isinstance(row, TableRow))
    return all(not value or value.isdigit() for value in values)


def _prose_column(table: Table, columns: list[str]) -> str | None:
    """With no name to go by, the text is in the column that has the most prose."""
    lengths = dict.fromkeys(columns, 0)
    for row in table.rows():
        if isinstance(row, TableRow):
            for column in columns:
                lengths[column] += len(row.cells[column]) if is_prose(row.cells[column]) else 0
    return max(lengths, key=lengths.__getitem__) if any(lengths.values()) else None
