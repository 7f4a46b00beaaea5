import errno
import runpy
import sqlite3

import psycopg
import pytest
from django.db import DataError, IntegrityError, InterfaceError, OperationalError, connection
from django.test import Client

from ccqa_core.outages import is_disk_full, is_outage
from ccqa_site.settings import database as database_settings


def caused_by(cause, kind=OperationalError):
    error = kind(str(cause))
    error.__cause__ = cause
    return error


def from_sqlite(*statements):
    database = sqlite3.connect(":memory:")
    with pytest.raises(sqlite3.Error) as raised:
        database.executescript(";".join(statements))
    database.close()
    return caused_by(raised.value)


@pytest.mark.parametrize(
    ("error", "outage", "full"),
    [
        (caused_by(psycopg.OperationalError("connection refused")), True, False),
        (caused_by(psycopg.errors.AdminShutdown()), True, False),
        (caused_by(psycopg.errors.DeadlockDetected()), True, False),
        (caused_by(psycopg.errors.DiskFull()), True, True),
        (caused_by(psycopg.errors.ProgramLimitExceeded()), False, False),
        (caused_by(psycopg.errors.UniqueViolation(), IntegrityError), False, False),
        (InterfaceError(), True, False),
        (from_sqlite("SELECT * FROM nothing_here"), False, False),
        (from_sqlite("PRAGMA max_page_count=1", "CREATE TABLE t (a)"), True, True),
        (OSError(errno.ENOSPC, ""), False, True),
        (KeyError(), False, False),
    ],
)
def test_what_counts_as_an_outage(error, outage, full):
    assert (is_outage(error), is_disk_full(error)) == (outage, full)


def test_a_sites_own_options_keep_the_limit_on_locks_and_an_empty_one_sends_none(monkeypatch):
    def sent(query):
        monkeypatch.setenv("DATABASE_URL", f"postgresql:///ccqa{query}")
        return runpy.run_path(database_settings.__file__)["DATABASES"]["default"]["OPTIONS"].get("options")

    assert "lock_timeout=30s" in sent("")
    assert sent("?options=-c%20jit%3Doff") == f"{sent('')} -c jit=off"
    assert sent("?options=") is None


@pytest.fixture
def failing(clinician):
    client = Client(raise_request_exception=False)
    client.force_login(clinician.user)

    def get(error, **options):
        def fail(*_):
            raise error

        with connection.execute_wrapper(fail):
            return client.get("/patients/", **options)

    return get


def test_with_the_database_down_a_page_says_so_and_keeps_its_headers(failing):
    response = failing(OperationalError())
    assert (response.status_code, response["Retry-After"], response["Cache-Control"]) == (503, "5", "no-store")
    assert "<h1>CCQA is unavailable for now</h1>" in response.text


def test_a_poll_gets_the_message_alone(failing):
    assert failing(OperationalError(), headers={"HX-Request": "true"}).text.startswith("The database cannot be")


def test_other_errors_are_not_called_outages(failing):
    assert failing(RuntimeError()).status_code == 500
    assert failing(DataError("PostgreSQL text fields cannot contain NUL (0x00) bytes")).status_code == 422
