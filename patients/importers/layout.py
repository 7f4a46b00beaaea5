"""Decide what each column of a table of records holds."""

from dataclasses import dataclass

from patients.importers import headers
from patients.importers.rows import UnreadableFile
from patients.importers.table import Table, TableRow

# What R, pandas and readr call a first column that has no header.
_UNNAMED = ("column_1", "x", "x1", "1", "unnamed_0")


@dataclass(frozen=True)
class Layout:
    """Column names by role. `export` maps a column to its name in the hospital export."""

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


def is_prose(value: str) -> bool:
    words = value.split(maxsplit=20)
    return len(words) >= 3 and sum(word[:3].isalpha() for word in words) >= 2


def find_layout(table: Table) -> Layout:
    free = list(table.columns)

    def take(names: headers.Names) -> str | None:
        if column := headers.find(free, names):
            free.remove(column)
        return column

    export = {column: name for column in free if (name := headers.export_column(column))}
    texts = [column for column in free if column not in export and headers.is_text(column)]
    _refuse_labels(table, has_text=bool(export or texts))
    free = [column for column in free if column not in export and column not in texts]
    if free and _numbers_the_rows(table, free[0]):
        del free[0]

    _refuse_two_identifiers(free)
    identifier = take(headers.IDENTIFIER)
    full_name = take(headers.FULL_NAME)
    names = [full_name] if full_name else [take(headers.FIRST_NAME), take(headers.LAST_NAME)]
    birth_date, synthetic = take(headers.BIRTH_DATE), take(headers.SYNTHETIC)
    if identifier is None:
        if not export or len(free) != 1 or headers.is_known(free[0]):
            # The first row may be data, so its cells are not listed.
            raise UnreadableFile(
                "No column identifies the patient. The file needs a header row with a column named "
                "patient_id (or id, mrn, potilasnumero, henkilotunnus)."
            )
        identifier = free.pop()

    about_note: dict[str, str | None] = {}
    if texts or not export:
        # A lone `time` or `aika` column holds whole timestamps.
        about_note = {"date": take(headers.DATE + headers.TIME), "time": take(headers.TIME)}
        about_note["title"] = take(headers.TITLE)
        # Several texts are told apart by their columns, so there the type is one more detail.
        about_note["type"] = take(headers.TYPE) if len(texts) <= 1 else None
    if not texts and not export:
        texts = [_prose_column(table, free)]
        free.remove(texts[0])
    return Layout(
        identifier=identifier,
        names=tuple(filter(None, names)),
        birth_date=birth_date,
        synthetic=synthetic,
        export=export,
        texts=tuple(texts),
        others=tuple(free),
        **about_note,
    )


def _refuse_labels(table: Table, has_text: bool) -> None:
    labelled = headers.find(table.columns, headers.QUESTION) and headers.find(table.columns, headers.ANSWER)
    # A labels file may carry a column of remarks.
    only_remarks = all(column in ("note", "notes") for column in table.columns if headers.is_text(column))
    if labelled and (not has_text or (only_remarks and not any(map(headers.export_column, table.columns)))):
        raise UnreadableFile(
            "The file holds labels (a question and an answer in each row), not records. "
            "Import it with `ccqa import_labels`."
        )


def _refuse_two_identifiers(columns: list[str]) -> None:
    bare, patient = headers.find(columns, headers.BARE_IDENTIFIER), headers.find(columns, headers.PATIENT)
    if bare and patient and not headers.find(columns, headers.SURE_IDENTIFIER):
        raise UnreadableFile(
            f"Either column {bare} or column {patient} could identify the patient. Rename the right one to patient_id."
        )


def _numbers_the_rows(table: Table, column: str) -> bool:
    if column != table.columns[0] or column not in _UNNAMED:
        return False
    values = (row.cells[column] for row in table.rows() if isinstance(row, TableRow))
    return all(not value or value.isdigit() for value in values)


def _prose_column(table: Table, columns: list[str]) -> str:
    """With no name to go by, the text is in the column that has the most prose."""
    lengths = dict.fromkeys(columns, 0)
    for row in table.rows():
        if isinstance(row, TableRow):
            for column in columns:
                lengths[column] += len(row.cells[column]) if is_prose(row.cells[column]) else 0
    if not any(lengths.values()):
        raise UnreadableFile(
            "No column holds the text of a note or report. Name that column text, "
            "or use the hospital export's column names."
        )
    return max(lengths, key=lengths.__getitem__)
