"""A real PostgreSQL whose processes are stopped, while its host goes on acknowledging."""

import os
import signal
import threading
import time
from contextlib import closing
from contextvars import copy_context

import psycopg
import pytest

from benchmarks.stack.servers import NotInstalled, Postgres, wait_until
from ccqa_core import outages
from ccqa_core.postgresql import patience
from ccqa_core.postgresql.patience import Connection, Silent
from ccqa_site import outages as site_outages
from tests.faults.freezing import frozen

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server():
    try:
        server = Postgres()
    except NotInstalled as error:
        pytest.skip(str(error))
    yield server
    server.stop(signal.SIGQUIT)


@pytest.fixture
def connect(server, monkeypatch):
    monkeypatch.setattr(patience, "QUIET_SECONDS", 0.3)
    monkeypatch.setattr(patience, "gate", patience._Gate())
    monkeypatch.setattr(outages, "_silent_at", float("-inf"))
    return lambda: Connection.connect(server.url(), autocommit=True, connect_timeout=2)


def test_a_slow_statement_is_waited_for(connect):
    with connect() as connection:
        assert connection.execute("SELECT 1 FROM pg_sleep(1.2)").fetchone() == (1,)
    assert not outages.was_silent_within(60)


def test_a_frozen_server_is_given_up_and_then_not_waited_for_until_it_thaws(server, connect, monkeypatch):
    connection = connect()
    with frozen(server.process.pid):
        with pytest.raises(Silent):
            connection.execute("SELECT 1")
        with monkeypatch.context() as patch, pytest.raises(Silent):
            patch.setattr(patience, "REST_SECONDS", 600)
            patch.setattr(psycopg.Connection, "connect", None)
            connect()
    assert connection.closed and outages.was_silent_within(60)
    monkeypatch.setattr(patience, "REST_SECONDS", 0)
    with connect() as connection:
        assert connection.execute("SELECT 1").fetchone() == (1,)


def test_a_reply_on_any_connection_lets_new_ones_in_again(connect, monkeypatch):
    monkeypatch.setattr(patience, "REST_SECONDS", 600)
    with connect() as old:
        patience.gate.shut_at = time.monotonic()
        with pytest.raises(Silent):
            connect()
        old.execute("SELECT 1")
    with connect() as new:
        assert new.execute("SELECT 1").fetchone() == (1,)


def test_only_one_thread_tries_a_silent_server(server, connect, monkeypatch):
    monkeypatch.setattr(patience, "REST_SECONDS", 0)
    patience.gate.shut_at = 0
    with frozen(server.process.pid):
        first = threading.Thread(target=lambda: connect().close())
        first.start()
        wait_until(patience.gate._trying.locked)
        with pytest.raises(Silent) as refused:
            connect()
    first.join()
    assert (refused.value.__cause__, patience.gate.shut_at) == (None, None)


def test_one_frozen_process_of_a_working_server_is_given_up(connect):
    connection = connect()
    os.kill(pid := connection.info.backend_pid, signal.SIGSTOP)
    try:
        with pytest.raises(Silent):
            connection.execute("SELECT 1")
    finally:
        os.kill(pid, signal.SIGCONT)
    assert patience.gate.shut_at is None


def test_a_page_does_not_wait_for_ever_for_a_server_that_claims_to_be_at_work(connect, monkeypatch):
    def serve(method, seconds):
        site_outages.limit_statements({"REQUEST_METHOD": method})
        with closing(connect()) as connection:
            return connection.execute("SELECT 1 FROM pg_sleep(%s)", [seconds]).fetchone()

    monkeypatch.setattr(site_outages, "VIEWING_SECONDS", 0.4)
    assert copy_context().run(serve, "POST", 1) == (1,)
    with pytest.raises(Silent):
        copy_context().run(serve, "GET", 60)
