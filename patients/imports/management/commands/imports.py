import os
import signal
import threading
from typing import Any
from uuid import UUID

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.commands import SiteCommand
from patients.imports import feed, queue, runs, undo
from patients.imports.summaries import summary_of
from patients.models import ImportRun

_LISTED = 100


class Command(SiteCommand):
    help = "List the latest imports, cancel or undo one, or do those that wait, as a worker does by itself."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["list", "cancel", "undo", "work"])
        parser.add_argument("id", nargs="?", type=UUID, help="of the import")
        parser.add_argument("--reason", default="", help="why it is undone")
        parser.add_argument("--all", action="store_true", help=f"list more than the latest {_LISTED}")
        parser.add_argument("--stop-with-input", action="store_true", help="end when standard input closes")

    def run(self, **options: Any) -> Outcome | None:
        if options["action"] == "work":
            _work(options["stop_with_input"])
            return None
        queue.sweep()
        if options["action"] == "list":
            listed = ImportRun.objects.order_by("-pk")[: None if options["all"] else _LISTED]
            described = [summary_of(run) | {"files": run.files} for run in listed]
            return Outcome(described, "\n".join(map(_line, described)) or "Nothing has been imported.")
        own = ImportRun.objects.filter(public_id=options["id"]) if options["id"] else None
        if not own:
            raise Refusal("Give the id of an import, as `ccqa imports list` shows it.")
        if options["action"] == "cancel":
            runs.cancel(SYSTEM, options["id"])
        else:
            undo.ask(SYSTEM, options["id"], options["reason"])
            queue.work_until_done(own)
            if not own.get().source:
                self.say("An earlier release made it. Notes that later imports repeated have left too: repeat those.")
        run = own.get()
        facts = summary_of(run) | {"files": run.files}
        return Outcome(facts, _line(facts), run.failure if options["action"] == "undo" else "")


def _line(facts: dict[str, Any]) -> str:
    state = "undone" if facts["undone"] else facts["status"]
    return (
        f"{facts['id']}  {facts['created_at']:%Y-%m-%d}  {state:9}  patients: {facts['patients']}, "
        f"rows added: {facts['added']}  {', '.join(facts['files'][:3])}"
    )


def _work(stop_with_input: bool) -> None:
    """When it is stopped, its import goes back to the queue, and is not counted as a crash."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if stop_with_input:
        threading.Thread(target=_stop_with_input, daemon=True).start()
    os.nice(5)  # pages and questions come first
    try:
        while queue.work_once() or feed.take():
            pass
    except KeyboardInterrupt:
        pass


def _stop_with_input() -> None:
    while os.read(0, 1024):
        pass
    os.kill(os.getpid(), signal.SIGTERM)
