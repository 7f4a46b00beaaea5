"""SQLite has no queue for writers: one that waits tries again, at first every 25 ms or less, and needs a gap."""

import time

from django.db import connection

_WRITING_SECONDS, _GAP_SECONDS = 0.05, 0.027
# A page that has written once, as each that shows a patient does, is about to write again.
_PAGE_SECONDS = 0.1


class Pace:
    """Call `give_way` between transactions."""

    def __init__(self) -> None:
        self._writing_since = time.monotonic()

    def give_way(self) -> None:
        is_due = time.monotonic() - self._writing_since > _WRITING_SECONDS
        if is_due and connection.vendor == "sqlite" and not connection.in_atomic_block:
            before = _others_writes()
            time.sleep(_GAP_SECONDS)
            if _others_writes() != before:
                time.sleep(_PAGE_SECONDS)
            self._writing_since = time.monotonic()


def _others_writes() -> int:
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA data_version")
        return int(cursor.fetchone()[0])
