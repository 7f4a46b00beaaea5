"""A table's rows as lines of JSON that mean the same in either database."""

import base64
import datetime as dt
import json
import math
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.apps import apps
from django.db import DataError, IntegrityError, connection, models, transaction
from django.db.models.functions import Cast
from django.utils.duration import duration_string

from ccqa_core.errors import Refusal
from ccqa_core.message_fields import MessageField, MessagesJSONField

ROWS_AT_ONCE = 500
BYTES_AT_ONCE = 2**22
# A column of messages is written in English. One more, with this after its name, has their codes, or else null.
CODED = ".coded"

Model = type[models.Model]


def fields_of(model: Model) -> list[Any]:
    return [field for field in model._meta.local_concrete_fields if not field.generated]


class Dump:
    """Lines in the order of the primary key. Once they are read, it knows what the manifest says of the table."""

    def __init__(self, model: Model, empty: bool = False) -> None:
        self._fields = fields_of(model)
        # JSON goes as its text, which also keeps SQL's NULL apart from JSON's null.
        wanted = [Cast(each.name, models.TextField()) if _is_json(each) else each.attname for each in self._fields]
        rows = model._base_manager.order_by(model._meta.pk.attname).values_list(*wanted)
        self._rows = rows.none() if empty else rows
        columns = [each.column for each in self._fields]
        self._coded = {columns.index(each.column): each for each in _message_fields(model) if each.column in columns}
        columns += [each.column + CODED for each in self._coded.values()]
        self.facts: dict[str, Any] = {"columns": columns, "rows": 0, "overlong": {}}

    def __iter__(self) -> Iterator[bytes]:
        limited = [(at, each) for at, each in enumerate(self._fields) if _is_limited(each)]
        overlong = self.facts["overlong"]
        # A row may hold a whole file.
        holds_files = any(isinstance(each, models.BinaryField) for each in self._fields)
        for row in self._rows.iterator(1 if holds_files else ROWS_AT_ONCE):
            self.facts["rows"] += 1
            for at, field in limited:
                if len(row[at] or "") > overlong.get(field.column, field.max_length):
                    overlong[field.column] = len(row[at])
            values = [_plain(value) for value in row]
            for at, field in self._coded.items():
                values[at] = field.in_english(row[at])
                values.append(None if values[at] == row[at] else row[at])
            yield json.dumps(values, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def own_columns(columns: list[str]) -> list[str]:
    return [name for name in columns if not name.endswith(CODED)]


def load(model: Model, written: list[str], lines: Iterable[bytes]) -> None:
    """By plain SQL, so that no signal is sent and no time is stamped anew."""
    columns = own_columns(written)
    by_column = {field.column: field for field in fields_of(model)}
    fields, quote = [by_column[name] for name in columns], connection.ops.quote_name
    table = model._meta.db_table
    insert = (
        f"INSERT INTO {quote(table)} ({', '.join(map(quote, columns))}) VALUES ({', '.join(['%s'] * len(columns))})"
    )
    for batch in _batches(lines):
        rows = [[_stored(*pair) for pair in zip(fields, _values(written, line), strict=True)] for line in batch]
        if _insert(insert, rows):
            for row in rows:
                if cause := _insert(insert, [row]):
                    key = row[columns.index(model._meta.pk.column or "")]
                    raise Refusal(f"{connection.display_name} cannot store row {key} of {table}: {cause}")


def _message_fields(model: Model) -> list[Any]:
    """Those of today's model, as the one that migrations give cannot tell them from other fields."""
    current = (each for each in apps.get_models() if each._meta.db_table == model._meta.db_table)
    return [
        field for each in current for field in fields_of(each) if isinstance(field, MessageField | MessagesJSONField)
    ]


def _values(written: list[str], line: bytes) -> list[Any]:
    row = dict(zip(written, json.loads(line), strict=True))
    return [row.get(name + CODED) or value for name, value in row.items() if not name.endswith(CODED)]


def _insert(statement: str, rows: list[list[Any]]) -> str:
    """Why it failed, if it did."""
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(statement, rows)
    except (DataError, IntegrityError) as error:
        return str(error).partition("\n")[0] or type(error).__name__
    return ""


def _batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if len(batch) >= ROWS_AT_ONCE or size >= BYTES_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _is_json(field: Any) -> bool:
    return isinstance(field, models.JSONField)


def _is_limited(field: Any) -> bool:
    return isinstance(field, models.CharField) and bool(field.max_length)


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, (dt.date, dt.time)):
        return value.isoformat()
    if isinstance(value, (UUID, Decimal)):
        return str(value)
    if isinstance(value, dt.timedelta):
        return duration_string(value)
    return base64.b64encode(value).decode()


def _stored(field: Any, value: Any) -> Any:
    if not isinstance(value, str) or isinstance(field, (models.CharField, models.TextField, models.JSONField)):
        return value
    return field.get_db_prep_save(field.to_python(value), connection)
