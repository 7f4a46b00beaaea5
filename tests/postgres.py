"""A real PostgreSQL server for tests, on a socket in a folder of its own. `.ci/install-postgres` installs one."""

import atexit
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest

_ROOT = Path(__file__).parent.parent
_USER = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
_numbers = itertools.count()


def new_database(extension=None):
    """The URL of an empty database, as its superuser. Skips the test where there is no such server."""
    url = _server()
    name = f"test_{next(_numbers)}"
    with psycopg.connect(url.format("postgres"), autocommit=True) as connection:
        available = {row[0] for row in connection.execute("SELECT name FROM pg_available_extensions")}
        if extension and extension not in available:
            pytest.skip(f"This PostgreSQL has no extension {extension}. Run .ci/install-postgres.")
        connection.execute(f"CREATE DATABASE {name}")
    return url.format(name)


def _binaries():
    folders = [
        os.environ.get("CCQA_TEST_POSTGRES"),
        _ROOT / ".cache" / "postgres" / "bin",
        *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
        os.environ["PATH"],
    ]
    for found in filter(None, (shutil.which("initdb", path=folder) for folder in folders if folder)):
        with suppress(PermissionError):  # in a folder that the server's user cannot enter
            subprocess.run([found, "--version"], check=True, cwd="/", stdout=subprocess.DEVNULL, user=_USER)
            return Path(found).parent
    return pytest.skip("PostgreSQL is not installed. Run .ci/install-postgres.")


@cache
def _server():
    binaries = _binaries()
    folder = Path(tempfile.mkdtemp(prefix="ccqa-postgres-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    options = {"cwd": folder, "stdout": subprocess.DEVNULL, "user": _USER}
    if _USER:
        shutil.chown(folder, _USER)
    initdb = [binaries / "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
    subprocess.run(initdb, check=True, **options)
    command = [binaries / "postgres", "-D", "data", "-k", folder, "-h", "", "-p", "5432", "-F"]
    server = subprocess.Popen(command, stderr=subprocess.DEVNULL, **options)
    atexit.register(lambda: (server.send_signal(signal.SIGQUIT), server.wait(30)))
    url = f"postgresql://postgres@{quote(str(folder), safe='')}:5432/{{}}"
    deadline = time.monotonic() + 60
    while True:
        try:
            psycopg.connect(url.format("postgres")).close()
            return url
        except psycopg.OperationalError:
            assert server.poll() is None and time.monotonic() < deadline, "PostgreSQL did not start."
            time.sleep(0.1)
