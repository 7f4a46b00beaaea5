"""The demo's OMOP database, on DuckDB and on a real PostgreSQL server."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import psycopg

from patients import synthetic
from qa.cohorts.cdm.loading import load_folder
from qa.cohorts.cdm.schema import specification
from qa.cohorts.demo.export import VERSION, write_folder
from qa.cohorts.guard.session import Database
from tests import postgres

DIALECTS = ("duckdb", "postgres")
PATIENTS = 48


@cache
def folder():
    path = Path(tempfile.mkdtemp(prefix="ccqa-omop-"))
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    write_folder(synthetic.generate(PATIENTS), path / "csv")
    return path / "csv"


@cache
def database(dialect):
    """On PostgreSQL as its superuser, so that nothing but the guard stands in a query's way."""
    if dialect == "duckdb":
        load_folder(folder(), file := folder().parent / "omop.duckdb", "hospital")
        return Database(dialect, str(file))
    url = postgres.new_database()
    with psycopg.connect(url) as connection:
        connection.execute("CREATE SCHEMA cdm")
        connection.execute("CREATE TABLE cdm.staff_secret AS SELECT 'hunter2' AS word")
        for name, table in specification().items():
            if columns := table.columns(VERSION):
                fields = ", ".join(f'"{column}" {kind}' for column, kind in columns.items())
                connection.execute(f"CREATE TABLE cdm.{name} ({fields})")
        for file in folder().iterdir():
            with connection.cursor().copy(f"COPY cdm.{file.stem} FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write(file.read_bytes())
        connection.execute("ANALYZE")
    return Database(dialect, url, "cdm")
