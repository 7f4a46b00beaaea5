"""The chain's head, kept in a file. A chain cannot show by itself that its newest rows are gone."""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from patients.audit.chain.signatures import Head
from patients.models import AuditEvent

logger = logging.getLogger(__name__)


def read() -> Head | None:
    try:
        with _locked() as file:
            return _head_in(file)
    except OSError:
        logger.exception("The head of the audit log could not be read from its file.")
        return None


def advance(head: Head) -> None:
    """Only along the chain that the file knows: after a cut it stays, as the evidence."""
    try:
        with _locked() as file:
            known = _head_in(file)
            if known is None or (known.position < head.position and is_in_chain(known)):
                os.ftruncate(file, os.pwrite(file, f"{head}\n".encode(), 0))
    except OSError:
        # The row itself is safe in the database, and the next one moves the head past it.
        logger.exception("The head of the audit log could not be written to its file.")


def forget() -> None:
    with _locked() as file:
        os.ftruncate(file, 0)


def is_in_chain(head: Head) -> bool:
    return AuditEvent.objects.filter(position=head.position, link=head.link).exists()


@contextmanager
def _locked() -> Iterator[int]:
    file = os.open(settings.CCQA_AUDIT_HEAD, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file
    finally:
        os.close(file)


def _head_in(file: int) -> Head | None:
    return Head.parse(os.pread(file, 200, 0).decode(errors="replace"))
