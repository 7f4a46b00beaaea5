"""Reads the file of one table, as a database, a script or a spreadsheet saved it."""

import codecs
import csv
import gzip
import io
import shutil
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any

from qa.cohorts.errors import CohortError

_MAX_LINES_BEFORE_HEADER = 20
_MAX_HEADER_LENGTH = 100_000


def read_rows(connection: Any, path: Path, known: Collection[str], scratch: Path) -> tuple[Any, str]:
    """A DuckDB relation, or None for an empty file, and the delimiter. The header names one of the `known` columns."""
    if path.is_dir():
        return connection.read_parquet(str(path / "**" / "*.parquet"), union_by_name=True), ""
    if path.suffix.lower() == ".parquet":
        return connection.read_parquet(str(path)), ""
    text = _in_utf8(path, scratch)
    with io.TextIOWrapper(_open(text), "utf-8-sig") as file:
        lines = list(islice(iter(lambda: file.readline(_MAX_HEADER_LENGTH), ""), _MAX_LINES_BEFORE_HEADER + 1))
    if not "".join(lines).strip():
        return None, ""
    for number, line in enumerate(lines):
        delimiter = max(",\t;|", key=line.count)
        names = [name.strip().lower() for name in next(csv.reader([line], delimiter=delimiter), [])]
        if not set(names).isdisjoint(known):
            return _read_csv(connection, text, names, number, line, delimiter), delimiter
    raise CohortError("It names no column of its table. The first line must be the header.")


def _read_csv(connection: Any, path: Path, names: list[str], skipped: int, header: str, delimiter: str) -> Any:
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise CohortError(f"Two columns are named {twice}.")
    # The vocabulary comes separated by tabs and unquoted, with stray quotation marks in names.
    quote = "" if delimiter == "\t" and '"' not in header and "person_id" not in names else '"'
    return connection.read_csv(
        str(path),
        header=True,
        skiprows=skipped,
        auto_detect=False,
        hive_partitioning=False,
        # R and pandas number the rows in a column without a name, and spreadsheets add empty ones.
        columns={name or f"unnamed_{number}": "VARCHAR" for number, name in enumerate(names, 1)},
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
