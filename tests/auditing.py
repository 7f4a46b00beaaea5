"""What the tests of access and of the audit log share."""

from contextlib import contextmanager

from django.db import connection, transaction
from django.db.models import Max

from patients.audit.chain import triggers
from patients.models import AuditEvent


@contextmanager
def new_rows():
    """A list that holds, after the block, the audit rows written within it."""
    last, rows = AuditEvent.objects.aggregate(last=Max("pk"))["last"] or 0, []
    yield rows
    rows += AuditEvent.objects.filter(pk__gt=last).order_by("pk")


def sql(statement):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(statement.format(log=triggers.TABLE))


def tamper(*statements):
    """As the database's owner could: with the triggers off, and back on afterwards."""
    with transaction.atomic(), triggers.lifted(connection):
        for statement in statements:
            sql(statement)
