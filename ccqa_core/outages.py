"""Tells trouble with the database or its disk, which passes, from an error in the work, which would come again."""

import errno
import sqlite3
import time

from django.db import Error, InterfaceError, OperationalError

# PostgreSQL's classes: the connection, a deadlock, resources, a shutdown, the system. Then a lock, a standby, an
# idle transaction that was ended.
_PASSING_STATES = ("08", "40", "53", "57", "58", "55P03", "25006", "25P03")
_DISK_FULL_STATE = "53100"
_PASSING_CODES = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN)

_silent_at = float("-inf")


def is_outage(error: BaseException | None) -> bool:
    if not isinstance(error, Error):
        return False
    if code := _sqlite_code(error):
        return code in _PASSING_CODES
    if state := getattr(error.__cause__, "sqlstate", None):
        return state.startswith(_PASSING_STATES)
    return isinstance(error, OperationalError | InterfaceError)  # the server did not answer at all


def is_disk_full(error: BaseException | None) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    if not isinstance(error, Error):
        return False
    return _sqlite_code(error) == sqlite3.SQLITE_FULL or getattr(error.__cause__, "sqlstate", "") == _DISK_FULL_STATE


def note_silence() -> None:
    global _silent_at
    _silent_at = time.monotonic()


def was_silent_within(seconds: float) -> bool:
    """Whether this process has lately found the database frozen."""
    return time.monotonic() < _silent_at + seconds


def _sqlite_code(error: Error) -> int:
    """Without the extended part."""
    return getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
