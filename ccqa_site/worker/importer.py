"""Starts a process for imports when any wait. It ends when they are done, and gives its memory back."""

import logging
import subprocess
import sys
import time
from pathlib import Path

from django.conf import settings
from django.db import Error, connection

from patients.imports import feed, queue

logger = logging.getLogger(__name__)

_LOOK_SECONDS = 1
_RETRY_SECONDS = 10


def watch() -> None:
    """For a thread of a worker, so that an import waits for no question."""
    feed_due = 0.0
    while True:
        time.sleep(_LOOK_SECONDS)
        try:
            fed = False
            if settings.CCQA_IMPORT_FOLDER and time.monotonic() >= feed_due:
                feed_due = time.monotonic() + settings.CCQA_IMPORT_QUIET_SECONDS / 2
                fed = bool(feed.new_files(settings.CCQA_IMPORT_FOLDER))
            if (fed or queue.waiting()) and _run_importer():
                time.sleep(_RETRY_SECONDS)
        except Error:
            connection.close()  # the worker itself says that the database is away
        except Exception:
            logger.exception("The imports could not be looked for.")
            time.sleep(_RETRY_SECONDS)


def _run_importer() -> int:
    """Its input stays open for as long as this process lives."""
    command = [sys.executable, "-m", "ccqa_site", "imports", "work", "--stop-with-input"]
    root = Path(__file__).parents[2]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, cwd=root) as process:
        return process.wait()
