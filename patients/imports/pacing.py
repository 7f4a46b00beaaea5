"""SQLite has no queue for writers: one that waits tries again, at first every 25 ms or less, and needs a gap."""

import time

from django.db import connection

_WRITING_SECONDS, _GAP_SECONDS = 0.1, 0.027
# For so long after someone else has written, as every page that shows a patient does.
_IN_USE_SECONDS = 1.0


class Pace:
    """Call `give_way` between transactions."""

    def __init__(self) -> None:
        self._writing_since = time.monotonic()
        self._others_wrote_at = 0.0
        self._data_version = self._others_writes()

    def give_way(self) -> None:
        if connection.vendor != "sqlite" or connection.in_atomic_block:
            return
        now, version = time.monotonic(), self._others_writes()
        if version != self._data_version:
            self._data_version, self._others_wrote_at = version, now
        if now - self._others_wrote_at < _IN_USE_SECONDS or now - self._writing_since > _WRITING_SECONDS:
            time.sleep(_GAP_SECONDS)
            self._writing_since = time.monotonic()

    def _others_writes(self) -> int:
        if connection.vendor != "sqlite":
            return 0
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA data_version")
            return int(cursor.fetchone()[0])
