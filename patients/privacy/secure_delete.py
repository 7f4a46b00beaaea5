"""A deleted row lingers in a database's files: in free space, the write-ahead log and the full-text index."""

import logging

from django.db import DatabaseError, connection
from django.db.backends.utils import CursorWrapper
from django.db.models import QuerySet

from patients.privacy.erased import erasures
from patients.privacy.models import PrivacyRequest
from patients.privacy.register import registered, typed_fields, unexported
from patients.search.models import IndexedDocument, Word
from patients.signals import erased_wiping

logger = logging.getLogger(__name__)

FAILED = (
    "The database's files, or the cohort database, could not be cleared: one is busy, or the disk is full. "
    "Try later: ccqa wipe_erased"
)


def unwiped() -> QuerySet[PrivacyRequest]:
    return erasures().filter(wiped=False)


def wipe() -> bool:
    """Whether it succeeded. It cannot run inside a transaction."""
    covered = list(unwiped().values_list("pk", flat=True))
    elsewhere = not any(isinstance(result, Exception) for _, result in erased_wiping.send_robust(PrivacyRequest))
    try:
        with connection.cursor() as cursor:
            if done := (_wipe_sqlite if connection.vendor == "sqlite" else _wipe_postgresql)(cursor) and elsewhere:
                erasures().filter(pk__in=covered).update(wiped=True)
    except DatabaseError:
        logger.exception("The database's files could not be cleared after an erasure.")
        return False
    return done


def _wipe_sqlite(cursor: CursorWrapper) -> bool:
    for table in (IndexedDocument._meta.db_table, Word._meta.db_table):
        # Until its segments are merged, the index keeps a deleted word beside a mark that says so.
        cursor.execute(f"INSERT INTO {table}_fts ({table}_fts) VALUES ('optimize')")
    cursor.execute("VACUUM")
    cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    held_by_a_reader = cursor.fetchone()[0]
    return not held_by_a_reader


def _wipe_postgresql(cursor: CursorWrapper) -> bool:
    """Frees the rows, and renews the samples of values in the statistics. VACUUM FULL would stop the site."""
    models = {*(each.model for each in registered.values()), *unexported, *(model for model, _ in typed_fields)}
    tables = sorted(connection.ops.quote_name(model._meta.db_table) for model in models)
    cursor.execute(f"VACUUM (ANALYZE) {', '.join(tables)}")
    return True
