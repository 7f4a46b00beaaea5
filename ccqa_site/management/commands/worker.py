import os
import resource
import signal
import threading
import warnings
from typing import Any

from celery.exceptions import SecurityWarning
from django.core.management.base import CommandParser
from django.db import connections

from ccqa_site.celery import app
from patients.commands import SiteCommand
from qa.answers.models import WorkerCrash
from qa.answers.queue import crashes
from qa.pipeline import worker


class Command(SiteCommand):
    help = "Run a Celery worker alone. It answers one batch at a time, in a child that is replaced if it fails."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--stop-with-input", action="store_true", help="end when standard input closes; `serve` uses this"
        )

    def run(self, **options: Any) -> None:
        if options["stop_with_input"]:
            threading.Thread(target=_end_with_input, args=(os.dup(0),), daemon=True).start()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # llama.cpp aborts, and its memory holds records
        connections.close_all()  # a connection must not cross the fork
        warnings.filterwarnings("ignore", category=SecurityWarning)
        alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        try:
            app.worker_main(["--quiet", "worker", "--pool", "prefork", *alone])
        finally:
            if not worker.stopping():
                crashes.note(WorkerCrash.Cause.DIED)


def _end_with_input(descriptor: int) -> None:
    """If `serve` is killed outright, its worker must not stay behind holding the model."""
    while os.read(descriptor, 1024):
        pass
    if os.getpgid(0) == os.getpid():
        os.killpg(0, signal.SIGKILL)
    os.kill(os.getpid(), signal.SIGTERM)
