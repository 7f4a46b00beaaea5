"""Triggers by which the database itself refuses to change the log. A row may be given its place in the chain, once."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.backends.base.base import BaseDatabaseWrapper

TABLE = "patients_auditevent"
_REFUSAL = "'The audit log cannot be changed.'"
_FIXED = "id at username user_id address channel token action allowed basis patient_id subject signature"


def _changed(differs: str) -> str:
    return " OR ".join(["OLD.position IS NOT NULL", *(f'OLD."{c}" {differs} NEW."{c}"' for c in _FIXED.split())])


_ABORT = f"BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
_RAISE = "EXECUTE FUNCTION audit_log_refuse()"
_TRIGGERS = {
    "sqlite": {
        "audit_log_no_update": f"BEFORE UPDATE ON {TABLE} WHEN {_changed('IS NOT')} {_ABORT}",
        "audit_log_no_delete": f"BEFORE DELETE ON {TABLE} {_ABORT}",
        # INSERT OR REPLACE deletes without running the trigger above.
        "audit_log_no_replace": (
            f"BEFORE INSERT ON {TABLE} "
            f"WHEN EXISTS (SELECT 1 FROM {TABLE} WHERE id = NEW.id OR position = NEW.position) {_ABORT}"
        ),
    },
    "postgresql": {
        "audit_log_no_update": f"BEFORE UPDATE ON {TABLE} FOR EACH ROW WHEN ({_changed('IS DISTINCT FROM')}) {_RAISE}",
        "audit_log_no_delete": f"BEFORE DELETE ON {TABLE} FOR EACH ROW {_RAISE}",
        "audit_log_no_truncate": f"BEFORE TRUNCATE ON {TABLE} {_RAISE}",
    },
}
_FUNCTION = (
    "CREATE OR REPLACE FUNCTION audit_log_refuse() RETURNS trigger LANGUAGE plpgsql AS "
    f"$$ BEGIN RAISE EXCEPTION {_REFUSAL} USING ERRCODE = 'integrity_constraint_violation'; END $$"
)
_IN_FORCE = {
    "sqlite": f"SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = '{TABLE}'",
    "postgresql": f"SELECT tgname FROM pg_trigger WHERE tgrelid = to_regclass('{TABLE}') AND tgenabled IN ('O', 'A')",
}


def install(connection: BaseDatabaseWrapper) -> None:
    remove(connection)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(_FUNCTION)
        for name, definition in _TRIGGERS[connection.vendor].items():
            cursor.execute(f"CREATE TRIGGER {name} {definition}")


def remove(connection: BaseDatabaseWrapper) -> None:
    on_table = f" ON {TABLE}" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        for name in _TRIGGERS[connection.vendor]:
            cursor.execute(f"DROP TRIGGER IF EXISTS {name}{on_table}")


def in_force(connection: BaseDatabaseWrapper) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(_IN_FORCE[connection.vendor])
        return {name for (name,) in cursor.fetchall()}.issuperset(_TRIGGERS[connection.vendor])


@contextmanager
def lifted(connection: BaseDatabaseWrapper) -> Iterator[None]:
    """For emptying a whole database. Use it inside a transaction, so that a failure puts the triggers back."""
    guarded = in_force(connection)
    remove(connection)
    yield
    if guarded:
        install(connection)
