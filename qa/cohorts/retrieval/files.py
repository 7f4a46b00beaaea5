"""Reads a site's own documents: its data dictionary, its conventions, and queries that it has checked."""

import csv
import io
import json
from collections import defaultdict
from pathlib import Path

from qa.cohorts.errors import CohortError
from qa.cohorts.guard import checks
from qa.cohorts.retrieval.chunks import Chunk, chunk_markdown
from qa.cohorts.retrieval.pages import markdown_table, read_html

MAX_BYTES = 5 * 2**20
SUFFIXES = (".md", ".txt", ".rst", ".html", ".htm", ".csv", ".sql", ".jsonl")

_TABLE_COLUMNS = ("cdmtablename", "table_name", "table")


def read_file(path: Path, dialect: str) -> list[Chunk]:
    """Queries that do not name their dialect are taken to be in `dialect`."""
    suffix, origin = path.suffix.lower(), str(path.resolve())
    if suffix not in SUFFIXES:
        raise CohortError(f"Only these kinds of file can be read: {', '.join(SUFFIXES)}.")
    if path.stat().st_size > MAX_BYTES:
        raise CohortError(f"It is larger than {MAX_BYTES // 2**20} MB.")
    if suffix in (".html", ".htm"):
        title, text = read_html(path.read_bytes())
        return chunk_markdown(text, title or path.stem, origin)
    text = decode(path.read_bytes())
    if suffix == ".jsonl":
        lines = enumerate(text.split("\n"), 1)
        return [_example(line, number, origin, dialect) for number, line in lines if line.strip()]
    if suffix == ".csv":
        return _tables(text, path.stem, origin)
    if suffix == ".sql":
        return [Chunk("code", path.stem, text.strip(), origin, dialect)] if text.strip() else []
    return chunk_markdown(text, path.stem, origin)


def decode(data: bytes) -> str:
    try:
        text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    if "\0" in text:
        raise CohortError("It is not text.")
    return text.replace("\r\n", "\n")


def _example(line: str, number: int, origin: str, dialect: str) -> Chunk:
    try:
        row = json.loads(line)
        question, sql, dialect = row["question"].strip(), row["sql"].strip(), row.get("dialect", dialect)
        checks.parse(sql, dialect)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise CohortError(f"Line {number} is not a JSON object with a question and its sql.") from None
    except CohortError as error:
        raise CohortError(f"Line {number}: {error}") from None
    return Chunk("example", question, sql, origin, dialect)


def _tables(text: str, title: str, origin: str) -> list[Chunk]:
    """A data dictionary gives a chunk for each table that it describes."""
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    try:
        rows = [row for row in csv.reader(io.StringIO(text), delimiter=delimiter) if any(row)]
    except csv.Error as error:
        raise CohortError(f"It cannot be read as CSV: {error}.") from None
    header = rows[0] if rows else []
    column = next((index for index, name in enumerate(header) if name.strip().lower() in _TABLE_COLUMNS), None)
    tables: dict[str, list[list[str]]] = defaultdict(list)
    for row in rows[1:]:
        tables[row[column].lower() if column is not None and column < len(row) else title].append(row)
    return [Chunk("table", name, markdown_table([header, *own]), origin) for name, own in tables.items()]
