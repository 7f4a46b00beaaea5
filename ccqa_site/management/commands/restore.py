from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_site.management.commands.backup import clean_up_when_stopped, outcome
from ccqa_site.operations.backup import restore
from patients.audit import SYSTEM
from patients.commands import SiteCommand
from qa.cohorts.errors import CohortError


class Command(SiteCommand):
    help = "Fill an empty site from a backup of this release or an earlier one. If it fails, nothing is changed."
    needs_home = False
    expected_errors = (*SiteCommand.expected_errors, CohortError)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--check", action="store_true", help="only check that the file is whole")
        parser.add_argument("--other-key", action="store_true", help="go on although the backup's secret key is lost")
        parser.add_argument("--key", type=Path, metavar="FILE", help="the backup key, or - to type it")
        parser.add_argument(
            "--removals",
            type=Path,
            action="append",
            default=[],
            metavar="PATH",
            help="a host's list of what was taken away since, or its old home; may be repeated",
        )

    def run(self, **options: Any) -> Outcome:
        if options["check"]:
            return outcome("Checked", restore.check(options["file"], options["key"]))
        clean_up_when_stopped()
        done = restore.restore(SYSTEM, options["file"], options["other_key"], options["key"], options["removals"])
        return outcome("Restored", done)
