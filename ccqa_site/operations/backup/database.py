"""What a backup needs of the database besides rows: a snapshot, migration states, sequences and a clean slate."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management.sql import emit_post_migrate_signal
from django.db import connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from ccqa_site.operations.backup.rows import Model

_quote = connection.ops.quote_name


def _execute(sql: str, *values: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values or None)
        return cursor.fetchall() if cursor.description else []


def _be_patient() -> None:
    """A site's own time-outs are meant for pages."""
    _execute("SET LOCAL statement_timeout = 0")
    _execute("SET LOCAL idle_in_transaction_session_timeout = 0")


@contextmanager
def snapshot() -> Iterator[None]:
    """Every read sees the database as the first one did, and no writer waits."""
    if connection.vendor == "postgresql":
        with transaction.atomic(durable=True):
            _execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            _be_patient()
            yield
        return
    _execute("BEGIN DEFERRED")  # Django's own transactions take the write lock
    try:
        yield
    finally:
        connection.connection.rollback()


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """One transaction, in which tables can be made and filled in any order."""
    with connection.constraint_checks_disabled(), transaction.atomic(durable=True):
        if connection.vendor == "postgresql":
            _be_patient()
        yield


def known_migrations() -> set[str]:
    return {".".join(node) for node in MigrationLoader(None).graph.nodes}


def applied_migrations() -> list[str]:
    return sorted(".".join(node) for node in MigrationLoader(connection).applied_migrations)


def tables_after(migrations: Collection[str]) -> dict[str, Model]:
    """By table, the models as these migrations left them."""
    loader = MigrationLoader(None)
    state = loader.project_state([node for node in loader.graph.nodes if ".".join(node) in migrations])
    found = state.apps.get_models(include_auto_created=True)
    return {each._meta.db_table: each for each in found if each._meta.managed and not each._meta.proxy}


def migrate(only: Collection[str] | None = None) -> None:
    def settle(action: str, *_: Any) -> None:
        # PostgreSQL alters no table that has deferred checks waiting.
        if action == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()

    executor = MigrationExecutor(connection, settle)
    latest = executor.loader.graph.leaf_nodes()
    plan = [step for step in executor.migration_plan(latest) if only is None or str(step[0]) in only]
    executor.migrate(latest, plan)
    if only is None:
        emit_post_migrate_signal(0, False, connection.alias)


def drop(tables: Collection[str]) -> None:
    """A PostgreSQL database may hold other tables too, such as pgvector's. SQLite's file is all ours."""
    if connection.vendor == "postgresql":
        for table in (*tables, "django_migrations"):
            _execute(f"DROP TABLE IF EXISTS {_quote(table)} CASCADE")
        return
    listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY rootpage"
    for (table,) in _execute(listing):  # virtual tables come first, and take their own tables with them
        _execute(f"DROP TABLE IF EXISTS {_quote(table)}")


def has_rows(table: str) -> bool:
    return bool(_execute(f"SELECT 1 FROM {_quote(table)} LIMIT 1"))


def count_rows(table: str) -> int:
    return _execute(f"SELECT count(*) FROM {_quote(table)}")[0][0]


def prepare(table: str, overlong: dict[str, int]) -> None:
    """SQLite keeps a text that is longer than its column allows. PostgreSQL's column is widened rather than lose it."""
    if connection.vendor == "postgresql":
        for column, length in overlong.items():
            _execute(f"ALTER TABLE {_quote(table)} ALTER {_quote(column)} TYPE varchar({int(length)})")
    if has_rows(table):  # that a migration put there, and that the backup holds too
        _execute(f"DELETE FROM {_quote(table)}")


def last_key(model: Model) -> int:
    """The last key that was handed out. Audit rows name erased rows by it, so none may be given again."""
    if not isinstance(model._meta.pk, models.AutoField):
        return 0
    table = model._meta.db_table
    if connection.vendor == "sqlite":
        return _execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = %s", table)[0][0]
    query = "SELECT coalesce(pg_sequence_last_value(pg_get_serial_sequence(%s, %s)), 0)"
    return _execute(query, _quote(table), model._meta.pk.column)[0][0]


def continue_keys(model: Model, last: int) -> None:
    if not isinstance(model._meta.pk, models.AutoField):
        return
    table = model._meta.db_table
    if not (last := max(last, model._base_manager.aggregate(most=models.Max("pk"))["most"] or 0)):
        return
    if connection.vendor == "sqlite":
        _execute("DELETE FROM sqlite_sequence WHERE name = %s", table)
        _execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", table, last)
    else:
        _execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", _quote(table), model._meta.pk.column, last)


def refresh_statistics(tables: Collection[str]) -> None:
    if connection.vendor == "postgresql":
        _execute(f"ANALYZE {', '.join(map(_quote, tables))}")
