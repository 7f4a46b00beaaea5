"""JSON objects as rows: one a line, or in an array."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice

from ccqa_core.messages import Message
from patients.importers.rows import Rejection, UnreadableFile, at_line
from patients.importers.tables import headers
from patients.importers.tables.table import Pieces, Table, TableRow
from patients.importers.text import normalise

# An object is a tuple of pairs, since a dict would drop the first of two equal keys. Numbers keep their
# spelling.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=str, strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
# Not splitlines(), which also breaks at characters that a JSON string may hold, such as U+2028.
_LINE = re.compile(r"^.*$", re.MULTILINE)
_TOO_DEEP = "The JSON is nested too deeply."


def recognises(text: str) -> bool:
    if re.match(r"\s*+(\{|\[\s*+[{\]])", text):
        return True
    # The first line may be a comment, or damaged.
    return any(re.match(r'\{ ?"\w+" ?:', line[0]) for line in islice(_LINE.finditer(text), 3))


def read(name: str, pieces: Pieces) -> Table:
    found: dict[str, None] = {}
    for row in _objects(name, pieces()):
        if isinstance(row, TableRow):
            found.update(dict.fromkeys(row.cells))
        if len(found) > headers.MAX_COLUMNS:
            raise UnreadableFile(f"The file has more than {headers.MAX_COLUMNS:,} different keys.")
    if not found:
        raise UnreadableFile("The file looks like JSON, but holds no readable object.")
    if "resourcetype" in found:
        # A resource's `id` is not its patient's.
        raise UnreadableFile("The file holds FHIR resources, but does not start as FHIR's JSON does.")

    def rows() -> Iterator[TableRow | Rejection]:
        empty = dict.fromkeys(found, "")
        for row in _objects(name, pieces()):
            yield TableRow(row.where, empty | row.cells) if isinstance(row, TableRow) else row

    return Table(tuple(found), rows)


def _objects(name: str, pieces: Iterator[str]) -> Iterator[TableRow | Rejection]:
    first = next(pieces, "")
    if re.match(r"\s*+(\[|\{[ \t]*+\n)", first):
        yield from _document(name, "".join([first, *pieces]))
        return
    lines = (line for piece in chain([first], pieces) for line in _LINE.finditer(piece.removesuffix("\n")))
    for number, line in enumerate(lines, 1):
        where = at_line(name, number)
        try:
            items = _items(line[0])
        except json.JSONDecodeError as error:
            yield Rejection(where, Message("The line is not valid JSON, at character {column}.", column=error.colno))
        except RecursionError:
            yield Rejection(where, _TOO_DEEP)
        else:
            for index, item in enumerate(items, 1):
                yield _row(
                    where if len(items) == 1 else Message("{file} item {number}", file=where, number=index), item
                )


def _document(name: str, text: str) -> Iterator[TableRow | Rejection]:
    """Values that span lines: after an error there is no telling where the next one starts."""
    try:
        items = _items(text)
    except json.JSONDecodeError as error:
        raise UnreadableFile(
            Message(
                "The file is not valid JSON, at line {line}, character {column}.", line=error.lineno, column=error.colno
            )
        ) from None
    except RecursionError:
        raise UnreadableFile(_TOO_DEEP) from None
    for index, item in enumerate(items, 1):
        yield _row(Message("{file} item {number}", file=name, number=index), item)


def _items(text: str) -> list[object]:
    items: list[object] = []
    position = 0
    while (gap := _BETWEEN_VALUES.match(text, position)) and gap.end() < len(text):
        value, position = _DECODER.raw_decode(text, gap.end())
        # An envelope, such as {"notes": [...]}.
        if isinstance(value, tuple) and len(value) == 1 and isinstance(value[0][1], list):
            value = value[0][1]
        items.extend(value if isinstance(value, list) else [value])
    return items


def _row(where: str, item: object) -> TableRow | Rejection:
    if not isinstance(item, tuple):
        return Rejection(where, "The value is not a JSON object.")
    try:
        fields = list(_fields(item))
    except RecursionError:
        return Rejection(where, _TOO_DEEP)
    names = headers.column_names(key for key, _ in fields)
    return TableRow(where, dict(zip(names, (normalise(text).strip() for _, text in fields), strict=True)))


def _fields(pairs: tuple[tuple[str, object], ...]) -> Iterator[tuple[str, str]]:
    """One level is flattened, so that {"patient": {"id": 1}} gives `patient_id`."""
    for key, value in pairs:
        if isinstance(value, tuple):
            yield from ((f"{key[:100]}_{inner}", _as_text(content)) for inner, content in value)
        else:
            yield key, _as_text(value)


def _as_text(value: object) -> str:
    if isinstance(value, tuple):
        return "\n".join([f"{key}: {_as_text(content)}" for key, content in value])
    if isinstance(value, list):
        return "\n".join([_as_text(item) for item in value])
    if isinstance(value, bool):
        return json.dumps(value)
    return "" if value is None else str(value)
