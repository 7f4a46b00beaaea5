"""Adds rows to the log.

SQLite has one writer at a time, so a row is linked as it is written. On PostgreSQL that would take a lock until the
caller's transaction ends, and one long import would stop every page. There a row is written signed, and linked after
its commit in a short transaction that nobody waits for: a writer who finds it running leaves the row to it.
"""

from collections.abc import Sequence
from functools import partial

from django.db import connection, transaction

from patients.audit.chain import anchor, signatures
from patients.audit.chain.signatures import Head
from patients.audit.chain.triggers import TABLE
from patients.models import AuditEvent

_LINKING_LOCK = int.from_bytes(b"ccqa log")
_ROWS_AT_ONCE = 2000
# Under a steady stream of rows, no one request should go on linking those of others.
_EXTRA_ROUNDS = 2


def append(events: Sequence[AuditEvent]) -> None:
    if not events:
        return
    for event in events:
        signatures.sign(event)
    if connection.vendor == "sqlite":
        with transaction.atomic(savepoint=False):
            new_head = signatures.link(events, head())
            AuditEvent.objects.bulk_create(events)
        transaction.on_commit(lambda: anchor.advance(new_head), robust=True)
    else:
        AuditEvent.objects.bulk_create(events, _ROWS_AT_ONCE)
        transaction.on_commit(link_waiting, robust=True)


def head() -> Head:
    last = AuditEvent.objects.filter(position__isnull=False).order_by("-position").values_list("position", "link")
    return Head(*last.first() or ())


def link_waiting() -> None:
    waiting = AuditEvent.objects.filter(position=None).order_by("position", "pk").only("signature")
    rounds = _EXTRA_ROUNDS
    while rounds >= 0:
        with transaction.atomic():
            if not _take_turn() or not (events := list(waiting[:_ROWS_AT_ONCE])):
                return
            new_head = signatures.link(events, head())
            with connection.cursor() as cursor:
                places = [(event.position, event.link, event.pk) for event in events]
                cursor.executemany(f"UPDATE {TABLE} SET position = %s, link = %s WHERE id = %s", places)
            transaction.on_commit(partial(anchor.advance, new_head))
        # Whoever found the lock taken had committed before it was given up, so this sees their rows.
        if not waiting.exists():
            return
        rounds -= len(events) < _ROWS_AT_ONCE


def _take_turn() -> bool:
    if connection.vendor == "sqlite":
        return True
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [_LINKING_LOCK])
        return bool(cursor.fetchone()[0])
