"""Builds a DuckDB file from a folder of CSV or Parquet files. The old file stays until the new one is whole."""

import csv
import gzip
import re
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qa.cohorts.cdm.files import read_rows
from qa.cohorts.cdm.schema import specification, version_of
from qa.cohorts.cdm.values import as_text, quoted, typed
from qa.cohorts.errors import CohortError

_FILE_NAME = re.compile(r"(\w+?)(\.(csv|tsv|txt)(\.gz)?|\.parquet)?", re.IGNORECASE)
# Beside the CDM's tables: the source whose identifiers person_source_value holds.
SOURCE_TABLE = "ccqa_source"


@dataclass(frozen=True)
class Loaded:
    version: str
    rows: dict[str, int]
    skipped: list[str]
    # Persons who were left out, as their patients have been erased.
    erased: int = 0


def load_folder(folder: Path, target: Path, source: str) -> Loaded:
    if not folder.is_dir():
        raise CohortError(f"There is no folder {folder}.")
    files, skipped = _files_by_table(folder)
    if "person" not in files and (folder / "cdm").is_dir():
        return load_folder(folder / "cdm", target, source)
    if "person" not in files:
        raise CohortError(f"{folder} has no person.csv or person.parquet, so it is not an OMOP database.")
    return _build(files, skipped, target, source)


def create_empty(target: Path, source: str) -> None:
    _build({}, [], target, source)


def _files_by_table(folder: Path) -> tuple[dict[str, Path], list[str]]:
    files: dict[str, Path] = {}
    skipped = []
    for path in sorted(folder.iterdir()):
        match = _FILE_NAME.fullmatch(path.name)
        table = match[1].lower() if match and (match[2] or path.is_dir()) else ""
        if table in files:
            raise CohortError(f"Both {files[table].name} and {path.name} hold the table {table}. Keep one.")
        if table in specification():
            files[table] = path
        else:
            skipped.append(path.name)
    return files, skipped


def _build(files: dict[str, Path], skipped: list[str], target: Path, source: str) -> Loaded:
    import duckdb

    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        draft = Path(scratch) / "omop.duckdb"
        with duckdb.connect(draft, config={"autoinstall_known_extensions": False}) as connection:
            found = {}
            for table, path in files.items():
                try:
                    found[table] = _load_table(connection, table, path, Path(scratch))
                except (
                    CohortError,
                    csv.Error,
                    duckdb.Error,
                    gzip.BadGzipFile,
                    zlib.error,
                    EOFError,
                    UnicodeError,
                ) as error:
                    cause = _cause(str(error))
                    raise CohortError(f"{path.name} could not be loaded, so nothing was changed: {cause}") from error
            version = version_of(found)
            connection.begin()  # one write to disk for all the empty tables
            for table, specified in specification().items():
                if not found.get(table) and (columns := specified.columns(version)):
                    fields = ", ".join(f'"{name}" {kind}' for name, kind in columns.items())
                    connection.execute(f"CREATE TABLE {table} ({fields})")
            connection.execute(f"CREATE TABLE {SOURCE_TABLE} AS SELECT ? AS name", [source])
            connection.commit()
            rows = {t: connection.sql(f"SELECT count(*) FROM {t}").fetchall()[0][0] for t in found if found[t]}
        draft.chmod(0o600)
        draft.replace(target)
    return Loaded(version, rows, skipped)


def _cause(message: str) -> str:
    if "state machine" in message:
        return "Its lines do not all end alike, or a quotation mark is out of place."
    return " ".join(message.split("\n\n")[0].split("\n")[:3]).removeprefix("Invalid Input Error: ")


def _load_table(connection: Any, table: str, path: Path, scratch: Path) -> list[str]:
    """Its columns. There are no key constraints: real extracts repeat ids and have orphan rows."""
    specified = specification()[table].columns()
    rows, delimiter = read_rows(connection, path, specified, scratch)
    if rows is None:
        if table == "person":
            raise CohortError("It is empty.")
        return []
    names = {column: column.strip().lower() for column in rows.columns}
    if set(names.values()).isdisjoint(specified):
        raise CohortError("It names no column of its table.")
    kinds = {name: specified.get(name, "TEXT") for name in names.values()}
    texts = (f"{as_text(column, name, kinds[name])} AS {quoted(name)}" for column, name in names.items())
    # A spreadsheet's empty row is no patient.
    filled = " OR ".join(f"{quoted(name)} IS NOT NULL" for name in kinds)
    values = (f"{typed(name, kind, delimiter)} AS {quoted(name)}" for name, kind in kinds.items())
    rows.project(", ".join(texts)).filter(filled).project(", ".join(values)).create(table)
    return list(kinds)
