"""A worker whose host has the `tune` extra starts a process for a tuning that waits, or whose own has died."""

import fcntl
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from django.conf import settings

from qa.tuning import claims

NOT_INSTALLED = "Tuning needs the tune extra, which is not installed. In CCQA's folder, run: make install-tune"

# So that a process which cannot even claim its tuning is not started again after every answer.
RETRY_SECONDS = 30

_started: list[subprocess.Popen[bytes]] = []
_next_try = 0.0


def can_tune() -> bool:
    return all(map(find_spec, ("torch", "peft", "transformers")))


@contextmanager
def hosts_turn() -> Iterator[bool]:
    """False while another process runs this host's tunings: one at a time, however many workers it has."""
    settings.CCQA_TUNE_FOLDER.mkdir(0o700, parents=True, exist_ok=True)
    with (settings.CCQA_TUNE_FOLDER / "ccqa-tuning.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            free = False
        else:
            free = True
        yield free


def _host_is_tuning() -> bool:
    try:
        with hosts_turn() as free:
            return not free
    except OSError:
        return False  # the process will meet the same, and say so in the log


def start_waiting_tuning() -> None:
    global _next_try
    claims.clear_away()
    _started[:] = [process for process in _started if process.poll() is None]
    if _started or time.monotonic() < _next_try:
        return
    if claims.unattended().exists() and can_tune() and not _host_is_tuning():
        _next_try = time.monotonic() + RETRY_SECONDS
        command = [sys.executable, "-m", "ccqa_site", "tunings", "work"]
        root = Path(__file__).parents[2]
        _started.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, cwd=root))
