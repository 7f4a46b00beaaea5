"""Writes a checked tree as the SQL that runs."""

import json

import sqlglot
from sqlglot import exp

from qa.cohorts.cdm.schema import ABSTRACTED, PUBLIC_TABLES, Schema
from qa.cohorts.errors import Rejected
from qa.cohorts.guard.checks import is_cte

PERMITTED = "permitted_person"
IDENTIFIERS = "known_identifier"
_SUPPLIED = ABSTRACTED | {PERMITTED: {"person_id": "BIGINT"}, IDENTIFIERS: {"identifier": "TEXT"}}
# Keeps the query's own conditions from being tried on other patients' rows, where an error would betray them.
_FENCE = "LIMIT 4000000000000000000"


def render(tree: exp.Query, schema: Schema, *, permitted_only: bool = False) -> str:
    """With `permitted_only`, each table of patients shrinks to the rows of those in the supplied list."""
    tree = tree.copy()
    for table in [table for table in tree.find_all(exp.Table) if not is_cte(table)]:
        name = table.name
        stored = exp.table_(name, db=schema.namespace, catalog=schema.catalog or None, quoted=True).sql(schema.dialect)
        source = f"({supplied_rows(name, schema.dialect)}) AS supplied" if name in ABSTRACTED else stored
        if permitted_only and name not in PUBLIC_TABLES:
            if not (person := schema.person_column(name)):
                raise Rejected("privacy", f"The table {name} does not say whose its rows are, so it is closed.")
            listed = f"SELECT person_id FROM ({supplied_rows(PERMITTED, schema.dialect)}) AS listed"
            source += f" WHERE {person} IN ({listed}) {_FENCE}"
        # As text, since sqlglot would rewrite the functions that read supplied rows.
        table.set("this", exp.Var(this=source if source == stored else f"(SELECT * FROM {source})"))
    try:
        return tree.sql(schema.dialect, comments=False)
    except (sqlglot.errors.SqlglotError, RecursionError):
        raise Rejected("parse", "The query cannot be written for this database.") from None


def supplied_rows(name: str, dialect: str) -> str:
    """Rows that come with the request, since a read-only connection cannot store them."""
    columns = _SUPPLIED[name]
    if dialect == "duckdb":
        return f"SELECT unnest(from_json(getvariable('{name}'), '{json.dumps([columns])}'), recursive := true)"
    fields = ", ".join(f"{column} {kind}" for column, kind in columns.items())
    return f"SELECT * FROM json_to_recordset(current_setting('ccqa.{name}')::json) AS given({fields})"
