"""Tells a slow statement from a frozen server, whose host still acknowledges every packet.

A time limit in the server cannot, as it is frozen too. So a connection that has had no reply for a while opens a
second one, and asks whether the server is at work on the first.
"""

import select
import threading
import time
from collections.abc import Generator
from contextlib import ExitStack
from contextvars import ContextVar
from typing import Any, Self

import psycopg
from psycopg.waiting import Ready

from ccqa_core import outages

QUIET_SECONDS = 3.0
# After a silence, connections fail at once for so long. Requests would otherwise queue for the web's few threads.
REST_SECONDS = 2.0
_IS_IDLE = """
    SELECT starts_with(state, 'idle') AND clock_timestamp() - state_change > make_interval(secs => %s)
    FROM pg_stat_activity WHERE pid = %s
"""

# For a server that claims to be at work, as it does on a frozen disk. A command waits for as long as it takes.
_longest_wait = ContextVar("longest_wait", default=float("inf"))


class Silent(psycopg.OperationalError):
    def __init__(self) -> None:
        super().__init__("The database does not answer.")


def wait_no_longer_than(seconds: float) -> None:
    """For each statement of this thread."""
    _longest_wait.set(seconds)


class _Gate:
    """While the server is silent, one thread at a time tries it."""

    def __init__(self) -> None:
        self.shut_at: float | None = None
        self._trying = threading.Lock()

    def connect(self, kind: type["Connection"], conninfo: str, options: dict[str, Any]) -> Any:
        with ExitStack() as stack:
            if (shut_at := self.shut_at) is not None:
                if time.monotonic() < shut_at + REST_SECONDS or not self._trying.acquire(blocking=False):
                    raise Silent
                stack.callback(self._trying.release)
            try:
                connection = super(Connection, kind).connect(conninfo, **options)
            except psycopg.errors.ConnectionTimeout as error:
                self.shut_at = time.monotonic()
                outages.note_silence()
                raise Silent from error
            self.shut_at = None
            return connection


gate = _Gate()


class Connection(psycopg.Connection[Any]):
    _target: tuple[str, dict[str, Any]] | None = None

    @classmethod
    def connect(cls, conninfo: str = "", **options: Any) -> Self:
        connection = gate.connect(cls, conninfo, options)
        connection._target = (conninfo, options)
        return connection

    def wait(self, gen: Any, *args: Any, **options: Any) -> Any:
        return super().wait(self._watched(gen), *args, **options)

    def _watched(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg sends what the socket is ready for, and nothing each tenth of a second that it is not."""
        heard = asked = time.monotonic()
        try:
            awaited = next(steps)
            while True:
                if ready := (yield awaited):
                    heard = asked = time.monotonic()
                    if ready & Ready.R:  # or a probe could say ready while new connections are still refused
                        gate.shut_at = None
                elif time.monotonic() > asked + QUIET_SECONDS:
                    if (time.monotonic() > heard + _longest_wait.get() or self._is_frozen()) and not self._has_reply():
                        outages.note_silence()
                        self.pgconn.finish()
                        raise Silent
                    asked = time.monotonic()
                awaited = steps.send(ready)
        except StopIteration as end:
            return end.value

    def _is_frozen(self) -> bool:
        if self._target is None:
            return True  # this is the second connection, and its question takes no time
        conninfo, options = self._target
        try:
            with gate.connect(Connection, conninfo, options | {"autocommit": True}) as second:
                row = second.execute(_IS_IDLE, [QUIET_SECONDS / 2, self.pgconn.backend_pid]).fetchone()
        except psycopg.Error as error:
            return isinstance(error, Silent)  # a refusal is an answer
        return bool(row and row[0])

    def _has_reply(self) -> bool:
        socket = select.poll()
        socket.register(self.pgconn.socket, select.POLLIN)
        return bool(socket.poll(0))
