from django.db import connection

# Any number will do that no other advisory lock has.
_IMPORT_LOCK = 0x43435141_494D50


def wait_for_other_imports() -> None:
    """Until the transaction ends. Whom a row is about depends on those stored, and a new one has no row to lock."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_IMPORT_LOCK])
