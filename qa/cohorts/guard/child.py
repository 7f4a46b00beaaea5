"""The process that touches the database: a JSON request on each line in, a JSON reply on each line out.

It is started by its path and imports nothing of CCQA, so it starts quickly and holds none of the site's secrets.
"""

import datetime as dt
import decimal
import json
import math
import resource
import signal
import sys
from typing import Any

Request = dict[str, Any]


class DuckDB:
    def __init__(self, opening: Request) -> None:
        import duckdb

        config: dict[str, Any] = {
            "autoload_known_extensions": False,
            "autoinstall_known_extensions": False,
            "allow_community_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": f"{opening['megabytes'] // 2}MB",
            "threads": 2,
        }
        self.connection = duckdb.connect(opening["location"], read_only=True, config=config)
        for setting in (
            "enable_progress_bar=false",
            "temp_directory=''",
            "enable_external_access=false",
            "disabled_filesystems='LocalFileSystem'",
            "lock_configuration=true",
        ):
            self.connection.execute(f"SET {setting}")

    def run(self, request: Request) -> tuple[list[str], list[Any]]:
        for name, rows in request["supplied"].items():
            self.connection.execute(f"SET VARIABLE {name} = ?", [rows])
        if len(self.connection.extract_statements(request["sql"])) != 1:
            raise ValueError("Only one statement can be run.")
        self.connection.execute(("EXPLAIN " if request["plan"] else "") + request["sql"])
        return [column[0] for column in self.connection.description], self.connection.fetchmany(request["rows"])


class PostgreSQL:
    def __init__(self, opening: Request) -> None:
        import psycopg

        self.connection = psycopg.connect(opening["location"], connect_timeout=10, application_name="ccqa")
        self.connection.read_only = True
        self.settings = {
            "search_path": "pg_catalog",
            "standard_conforming_strings": "on",
            "work_mem": f"{max(opening['megabytes'] // 16, 1)}MB",
            "cursor_tuple_fraction": "1",
        }
        if self.connection.info.server_version >= 14_00_00:
            self.settings["client_connection_check_interval"] = "1000"

    def run(self, request: Request) -> tuple[list[str], list[Any]]:
        # An older server goes on working for a client that was killed, so it has a limit of its own.
        settings = self.settings | {"statement_timeout": str(int(request["seconds"] * 1000))}
        settings |= {f"ccqa.{name}": rows for name, rows in request["supplied"].items()}
        try:
            for name, value in settings.items():
                self.connection.execute("SELECT pg_catalog.set_config(%s, %s, true)", [name, value])
            # Declaring a cursor plans the query, takes one SELECT only, and leaves the rows on the server.
            with self.connection.cursor("result") as cursor:
                cursor.execute(request["sql"])
                rows = [] if request["plan"] else cursor.fetchmany(request["rows"])
                return [column.name for column in cursor.description or []], rows
        finally:
            self.connection.rollback()


def plain(value: Any) -> Any:
    if isinstance(value, decimal.Decimal) and value.adjusted() < sys.float_info.max_10_exp:
        value = int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dt.timedelta):
        return value / dt.timedelta(days=1)
    if isinstance(value, dt.datetime) and value.time() == dt.time():
        value = value.date()
    return value if value is None or isinstance(value, int | str) else str(value)


def serve() -> None:
    opening = json.loads(sys.stdin.readline())
    resource.setrlimit(resource.RLIMIT_DATA, (opening["megabytes"] * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    database: DuckDB | PostgreSQL | None = None
    for line in sys.stdin:
        request = json.loads(line)
        signal.alarm(math.ceil(request["seconds"]) + 5)  # ends this process even if its parent has died
        try:
            database = database or (DuckDB if opening["dialect"] == "duckdb" else PostgreSQL)(opening)
            columns, rows = database.run(request)
            reply = json.dumps({"columns": columns, "rows": [[plain(value) for value in row] for row in rows]})
        except Exception as error:
            reply = json.dumps({"error": str(error)[:2000], "kind": type(error).__name__, "open": bool(database)})
        signal.alarm(0)
        print(reply, flush=True)


if __name__ == "__main__":
    serve()
