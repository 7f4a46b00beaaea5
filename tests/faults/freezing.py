import signal
from contextlib import contextmanager, suppress

import psutil

from benchmarks.stack.site import family_of


@contextmanager
def frozen(pid):
    """With its children, one by one: PostgreSQL's are each in a group of their own."""
    psutil.Process(pid).suspend()  # first, so that it starts no more
    family = family_of(pid)
    _send(family, signal.SIGSTOP)
    try:
        yield
    finally:
        _send(family, signal.SIGCONT)


def _send(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
