"""Tests that commit are cleaned up by emptying every table, which the audit log's triggers refuse."""

import pytest
from django.db import transaction
from django.db.backends.base.operations import BaseDatabaseOperations

from patients.audit.chain import triggers


@pytest.fixture(scope="session", autouse=True)
def flush_the_audit_log_too():
    execute = BaseDatabaseOperations.execute_sql_flush

    def unguarded(operations, statements):
        with transaction.atomic(operations.connection.alias), triggers.lifted(operations.connection):
            execute(operations, statements)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BaseDatabaseOperations, "execute_sql_flush", unguarded)
        yield
