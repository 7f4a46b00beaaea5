import signal
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_site.operations.backup.dump import Summary, back_up
from patients.audit import SYSTEM
from patients.commands import SiteCommand
from qa.cohorts.errors import CohortError


def clean_up_when_stopped() -> None:
    """Treats a stop as Ctrl-C, so that no half-written file stays behind."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def outcome(verb: str, summary: Summary) -> Outcome:
    data = summary.as_json()
    held = f"{data['patients']:,} patients, {data['rows']:,} rows, {len(data['files'])} files"
    line = f"{verb} {data['file']} ({data['bytes'] / 2**20:,.1f} MB): {held}, as of {data['taken_at'][:19]} UTC."
    return Outcome(data, "\n".join([line, *summary.notes]))


class Command(SiteCommand):
    help = "Write the whole site to one file, while it runs. The file is encrypted: see `ccqa backup_key`."
    expected_errors = (*SiteCommand.expected_errors, CohortError)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="a new file, or a folder in which to name one by the time")
        parser.add_argument("--with-models", action="store_true", help="also the models that could be fetched again")
        parser.add_argument("--unencrypted", action="store_true", help="for a site that encrypts the file by itself")

    def run(self, **options: Any) -> Outcome:
        clean_up_when_stopped()
        return outcome("Wrote", back_up(SYSTEM, options["path"], options["with_models"], not options["unencrypted"]))
