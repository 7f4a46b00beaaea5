"""The chain under real commits. `make test-services` runs these on PostgreSQL."""

import importlib
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection, transaction

from patients import audit
from patients.audit import SYSTEM
from patients.audit.chain import anchor, log_writer, triggers, verifier
from patients.models import AuditEvent


@pytest.fixture(autouse=True)
def own_head_file(settings, tmp_path):
    settings.CCQA_AUDIT_HEAD = tmp_path / "audit_head"


def in_own_connection(work, *arguments):
    try:
        return work(*arguments)
    finally:
        connection.close()


def test_many_writers_make_one_chain(transactional_db):
    def write(writer):
        for number in range(10):
            audit.record(SYSTEM, "alone", subject=f"{writer} {number}")
            with transaction.atomic():
                audit.record(SYSTEM, "in_a_transaction", subject=f"{writer} {number}")
                transaction.set_rollback(number % 2 == 0)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(in_own_connection, [write] * 6, range(6)))
    verdict = verifier.verify()
    assert (verdict.rows, verdict.problems, verdict.anchored) == (6 * 15, [], log_writer.head())


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time.")
def test_nobody_waits_for_a_long_transaction(transactional_db):
    written, may_commit = threading.Event(), threading.Event()

    def slow():
        with transaction.atomic():
            audit.record(SYSTEM, "slow")
            written.set()
            assert may_commit.wait(120)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(in_own_connection, slow)
        assert written.wait(120)
        audit.record(SYSTEM, "quick")
        assert anchor.read().position == 1
        may_commit.set()
        running.result()
    assert list(AuditEvent.objects.order_by("position").values_list("action", "position")) == [
        ("quick", 1),
        ("slow", 2),
    ]
    assert verifier.verify().problems == []


def test_a_head_file_that_cannot_be_written_loses_no_row(transactional_db, settings, tmp_path, caplog):
    settings.CCQA_AUDIT_HEAD = tmp_path / "no such folder" / "audit_head"
    audit.record(SYSTEM, "use_model")
    assert log_writer.head().position == 1
    assert "could not be written" in caplog.text


def test_the_migration_seals_the_rows_that_were_there(db):
    triggers.remove(connection)
    AuditEvent.objects.bulk_create(AuditEvent(username="ann", action="sign_in") for _ in range(3))
    migration = importlib.import_module("patients.migrations.0005_seal_audit_log")
    migration.seal(apps, SimpleNamespace(connection=connection))
    audit.record(SYSTEM, "use_model")
    verdict = verifier.verify()
    assert (verdict.rows, verdict.problems) == (4, [])


def test_the_newest_rows_can_be_checked_alone(db):
    for _ in range(5):
        audit.record(SYSTEM, "use_model")
    verdict = verifier.verify(newest=2)
    assert (verdict.rows, verdict.problems) == (2, [])
