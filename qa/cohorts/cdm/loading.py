"""Builds a DuckDB file from a folder of CSV or Parquet files. The old file stays until the new one is whole."""

import codecs
import gzip
import io
import re
import shutil
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qa.cohorts.cdm.schema import specification, version_of
from qa.cohorts.errors import CohortError

_FILE_NAME = re.compile(r"(\w+?)(\.(csv|tsv|txt)(\.gz)?|\.parquet)?", re.IGNORECASE)
# Beside ISO's. A date with slashes could have its day or its month first, and is refused.
_OTHER_DATES = "['%Y%m%d', '%d.%m.%Y', '%d.%m.%Y %H:%M', '%d.%m.%Y %H:%M:%S']"
# Beside the CDM's tables: the source whose identifiers person_source_value holds.
SOURCE_TABLE = "ccqa_source"


@dataclass(frozen=True)
class Loaded:
    version: str
    rows: dict[str, int]
    skipped: list[str]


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
                except (duckdb.Error, gzip.BadGzipFile, zlib.error, EOFError, UnicodeError) as error:
                    cause = " ".join(str(error).split("\n\n")[0].split("\n")[:3])
                    raise CohortError(f"{path.name} could not be loaded, so nothing was changed: {cause}") from error
            version = version_of(found)
            for table, specified in specification().items():
                if not found.get(table) and (columns := specified.columns(version)):
                    fields = ", ".join(f'"{name}" {kind}' for name, kind in columns.items())
                    connection.execute(f"CREATE TABLE {table} ({fields})")
            connection.execute(f"CREATE TABLE {SOURCE_TABLE} AS SELECT ? AS name", [source])
            rows = {t: connection.sql(f"SELECT count(*) FROM {t}").fetchall()[0][0] for t in found if found[t]}
        draft.chmod(0o600)
        draft.replace(target)
    return Loaded(version, rows, skipped)


def _load_table(connection: Any, table: str, path: Path, scratch: Path) -> list[str]:
    """Its columns. There are no key constraints: real extracts repeat ids and have orphan rows."""
    if (rows := _read(connection, path, scratch)) is None:
        if table == "person":
            raise CohortError(f"{path.name} is empty, so nothing was changed.")
        return []
    specified = specification()[table].columns()
    names = {column: column.strip().lower() for column in rows.columns}
    if not set(names.values()) & set(specified):
        raise CohortError(f"The first line of {path.name} names no column of the table {table}.")
    casts = (
        f"{_cast(_quoted(column), specified.get(name, 'TEXT'))} AS {_quoted(name)}" for column, name in names.items()
    )
    rows.project(", ".join(casts)).create(table)
    return list(names.values())


def _read(connection: Any, path: Path, scratch: Path) -> Any:
    if path.is_dir():
        return connection.read_parquet(str(path / "**" / "*.parquet"), union_by_name=True)
    if path.suffix.lower() == ".parquet":
        return connection.read_parquet(str(path))
    path = _in_utf8(path, scratch)
    with _open(path) as file:
        header = file.readline(100_000).decode(errors="replace")
    if not header.strip():
        return None
    delimiter = max(",\t;|", key=header.count)
    # The vocabulary comes separated by tabs and unquoted, with stray quotation marks in names.
    quote = "" if delimiter == "\t" and '"' not in header else '"'
    names = [name.strip('\ufeff"\r\n ') for name in header.split(delimiter)]
    return connection.read_csv(
        str(path),
        header=True,
        auto_detect=False,
        columns=dict.fromkeys(names, "VARCHAR"),
        sep=delimiter,
        quotechar=quote,
        escapechar=quote,
        compression="gzip" if path.suffix.lower() == ".gz" else "none",
    )


def _open(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _in_utf8(path: Path, scratch: Path) -> Path:
    """Excel saves text as Windows-1252 or UTF-16."""
    with _open(path) as file:
        wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        file.seek(0)
        try:
            for _ in codecs.iterdecode(iter(lambda: file.read(2**20), b""), "utf-8"):
                pass
            return path
        except UnicodeDecodeError:
            file.seek(0)
        with (copy := scratch / "recoded.csv").open("w", encoding="utf-8") as target:
            shutil.copyfileobj(io.TextIOWrapper(file, "utf-16" if wide else "cp1252"), target)
    return copy


def _cast(column: str, kind: str) -> str:
    text = f"CAST({column} AS TEXT)"
    if kind == "TEXT":
        return text
    text = f"CASE WHEN trim({text}) NOT IN ('', 'NA', 'NULL', '\\N') THEN trim({text}) END"
    if kind in ("DATE", "TIMESTAMP"):
        return f"CAST(coalesce(try_strptime({text}, {_OTHER_DATES}), CAST({text} AS TIMESTAMP)) AS {kind})"
    return f"CAST({text} AS {kind})"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
