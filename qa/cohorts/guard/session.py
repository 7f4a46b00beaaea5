"""A connection to the database, held by a process that is killed when it goes past a limit."""

import json
import os
import selectors
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ccqa_core.messages import Message
from qa.cohorts.cdm.schema import Schema
from qa.cohorts.errors import CohortError, Rejected

Supplied = Mapping[str, list[dict[str, Any]]]


@dataclass(frozen=True)
class Database:
    """A DuckDB file, or a PostgreSQL URL with the schema that holds the CDM."""

    dialect: str
    location: str = field(repr=False)
    namespace: str = "main"


@dataclass(frozen=True)
class Limits:
    seconds: float = 60
    megabytes: int = 2048
    rows: int = 10_000
    result_bytes: int = 16 * 2**20


# For CCQA's own queries, which read the vocabulary.
HOUSEKEEPING = Limits(seconds=1800, megabytes=8192, rows=20_000_000, result_bytes=2**32)


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[list[Any]]
    truncated: bool = False


class OverLimit(Rejected):
    """Its message holds nothing from the data."""

    def __init__(self, message: str) -> None:
        super().__init__("run", message)


class Session:
    """Runs SQL as given: whatever is untrusted goes through `checks` first. `checkpoint` may raise to stop a query."""

    def __init__(self, database: Database, limits: Limits, checkpoint: Callable[[], None] = lambda: None) -> None:
        self.database, self.limits, self.checkpoint = database, limits, checkpoint
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(BrokenPipeError), process:
                pass

    @cached_property
    def schema(self) -> Schema:
        columns = self.run(
            "SELECT table_name, column_name, data_type FROM information_schema.columns "
            f"WHERE table_schema = {literal(self.database.namespace)} ORDER BY table_name, ordinal_position",
            limits=HOUSEKEEPING,
        )
        catalog = self.run("SELECT current_database()").rows[0][0]
        schema = Schema.of(self.database.dialect, self.database.namespace, columns.rows, catalog)
        if "person" not in schema.tables:
            raise CohortError(f"The schema {schema.namespace} has no table person that CCQA may read.")
        return schema

    def table(self, name: str) -> str:
        return '"' + self.database.namespace.replace('"', '""') + f'".{name}'

    def run(
        self, sql: str, supplied: Supplied | None = None, *, plan: bool = False, limits: Limits | None = None
    ) -> Table:
        limits = limits or self.limits
        request = {"sql": sql, "plan": plan, "rows": limits.rows + 1, "seconds": limits.seconds}
        request["supplied"] = {name: json.dumps(rows) for name, rows in (supplied or {}).items()}
        try:
            reply = self._exchange(request, limits)
        except BaseException:
            self.close()
            raise
        if "error" not in reply:
            return Table(reply["columns"], reply["rows"][: limits.rows], len(reply["rows"]) > limits.rows)
        if "Memory" in reply["kind"] or "bad_alloc" in reply["error"]:
            self.close()
            raise self._out_of_memory()
        if reply["kind"] == "QueryCanceled":
            raise _out_of_time(limits)
        message = " ".join(reply["error"].split("\nLINE ")[0].split())[:400]
        if not reply["open"]:
            raise CohortError(f"The OMOP database cannot be opened: {message}")
        raise Rejected("plan" if plan else "run", message)

    def _exchange(self, request: dict[str, Any], limits: Limits) -> dict[str, Any]:
        messages = [request]
        if self._process is None:
            self._process = _start()
            database = self.database
            messages.insert(0, {"dialect": database.dialect, "location": database.location} | vars(self.limits))
        sending, receiving = self._process.stdin, self._process.stdout
        assert sending and receiving
        with suppress(BrokenPipeError):
            sending.write("".join(json.dumps(message) + "\n" for message in messages).encode())
            sending.flush()
        deadline, reply = time.monotonic() + limits.seconds, bytearray()
        with selectors.DefaultSelector() as selector:
            selector.register(receiving, selectors.EVENT_READ)
            while not reply.endswith(b"\n"):
                if time.monotonic() > deadline:
                    raise _out_of_time(limits)
                if not selector.select(0.25):
                    self.checkpoint()
                    continue
                if not (received := os.read(receiving.fileno(), 2**20)):
                    raise self._out_of_memory()
                reply += received
                if len(reply) > limits.result_bytes:
                    raise OverLimit(f"The result is larger than {limits.result_bytes // 2**20} MB.")
        return json.loads(reply)

    def _out_of_memory(self) -> OverLimit:
        return OverLimit(
            Message("The query was stopped: it needs more than {size} MB of memory.", size=self.limits.megabytes)
        )


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _out_of_time(limits: Limits) -> OverLimit:
    return OverLimit(Message("The query was stopped after {seconds:g} seconds.", seconds=limits.seconds))


def _start() -> subprocess.Popen[bytes]:
    # libpq finds passwords and certificates through these.
    kept = {name: value for name, value in os.environ.items() if name.startswith(("PG", "KRB5")) or name == "HOME"}
    return subprocess.Popen(
        [sys.executable, "-I", "-B", str(Path(__file__).with_name("child.py"))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=kept | {"OPENBLAS_NUM_THREADS": "1"},
    )
