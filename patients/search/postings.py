"""The one question put to the database's inverted index: which rows hold any of these runs of tokens?

Words are cut, folded and inflected in Python, so both databases give the same answer.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import F, Lookup, Q
from django.db.models.expressions import RawSQL

from patients.search.models import IndexedDocument, Word

Runs = Iterable[Sequence[str]]

# FTS5 looks at every alternative of a query for each row that it returns.
ALTERNATIVES_AT_ONCE = 32

_SQLITE = "SELECT found.rowid FROM json_each(%s) AS wanted CROSS JOIN {table}_fts(wanted.value) AS found"
# OFFSET 0 keeps the planner to one look-up in the index for each run.
_POSTGRESQL = """
    SELECT found.{key} FROM unnest(%s::text[]) AS wanted, LATERAL (
        SELECT {key} FROM {table}
        WHERE string_to_array(tokens COLLATE "C", ' ') @> string_to_array(wanted, ' ')
        AND (strpos(wanted, ' ') = 0 OR strpos(' ' || tokens || ' ', ' ' || wanted || ' ') > 0)
        OFFSET 0
    ) AS found
"""


class _Among(Lookup):
    def as_sql(self, compiler: Any, connection: Any) -> Any:
        (key, _), (subquery, parameters) = (
            self.process_lhs(compiler, connection),
            self.process_rhs(compiler, connection),
        )
        # An array is fetched in one pass over the index, in under half the time of a join.
        template = "{} = ANY(ARRAY{})" if connection.vendor == "postgresql" else "{} IN {}"
        return template.format(key, subquery), parameters


def holding(model: type[IndexedDocument | Word], *terms: Runs) -> Q:
    """A filter on the primary key: the rows of `model` that hold a run of each term."""
    return Q(_Among(F("pk"), RawSQL(*_select(model, terms))))


def among(keys: list[int]) -> Q:
    """A filter on the primary key, for more keys than a statement can have parameters."""
    if connection.vendor == "postgresql":
        return Q(_Among(F("pk"), RawSQL("SELECT unnest(%s::bigint[])", [keys])))
    return Q(_Among(F("pk"), RawSQL("SELECT value FROM json_each(%s)", [json.dumps(keys)])))


def is_held(model: type[IndexedDocument | Word], token: str) -> bool:
    sql, parameters = _select(model, [[[token]]])
    with connection.cursor() as cursor:
        cursor.execute(f"{sql} LIMIT 1", parameters)
        return cursor.fetchone() is not None


@transaction.atomic
def renew(model: type[IndexedDocument | Word]) -> None:
    """Builds the inverted index from the rows, which leaves no trace of deleted ones in it."""
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # REINDEX alone locks in two steps, and deadlocks with an import that has read and is about to write.
            cursor.execute(f"LOCK TABLE {table}")
            cursor.execute(f"REINDEX TABLE {table}")
            cursor.execute(f"ANALYZE {table}")
        else:
            cursor.execute(f"INSERT INTO {table}_fts ({table}_fts) VALUES ('rebuild')")


def _select(model: type[IndexedDocument | Word], terms: Sequence[Runs]) -> tuple[str, list[Any]]:
    postgresql = connection.vendor == "postgresql"
    one = (_POSTGRESQL if postgresql else _SQLITE).format(table=model._meta.db_table, key=model._meta.pk.column)
    phrases = [sorted({" ".join(run) for run in runs}) for runs in terms]
    # Not a join: PostgreSQL cannot tell how common a word is, and would look one up again for each hit of another.
    return " INTERSECT ".join([one] * len(terms)), [each if postgresql else _fts_queries(each) for each in phrases]


def _fts_queries(phrases: list[str]) -> str:
    quoted = [f'"{phrase}"' for phrase in phrases]
    starts = range(0, len(quoted), ALTERNATIVES_AT_ONCE)
    return json.dumps([" OR ".join(quoted[start : start + ALTERNATIVES_AT_ONCE]) for start in starts])
