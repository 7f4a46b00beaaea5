"""A real PostgreSQL server for tests. `.ci/install-postgres` installs one."""

import os
import uuid
from functools import cache

import psycopg
import pytest

from benchmarks.stack.servers import NotInstalled, Postgres


def new_database(extension=None):
    """The URL of an empty database, as its superuser. Skips the test where there is no such server."""
    try:
        url = server_url()
    except NotInstalled as error:
        pytest.skip(str(error))
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{url}postgres", autocommit=True) as connection:
        available = {row[0] for row in connection.execute("SELECT name FROM pg_available_extensions")}
        if extension and extension not in available:
            pytest.skip(f"This PostgreSQL has no extension {extension}. Run .ci/install-postgres.")
        connection.execute(f"CREATE DATABASE {name}")
    return url + name


@cache
def server_url():
    """Without a database's name."""
    return os.environ.get("CCQA_TEST_POSTGRES_URL") or Postgres().url("")
