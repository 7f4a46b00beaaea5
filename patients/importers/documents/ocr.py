"""Character recognition, by Tesseract."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

DOUBTFUL_BELOW = 0.8

_postponed = ContextVar("postponed", default=False)


@contextmanager
def postponed() -> Iterator[None]:
    """Within it scans are left unread, as in a web request, which cannot wait for them."""
    token = _postponed.set(True)
    try:
        yield
    finally:
        _postponed.reset(token)
