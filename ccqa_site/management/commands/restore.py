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

    def run(self, **options: Any) -> Outcome:
        if options["check"]:
            return outcome("Checked", restore.check(options["file"]))
        clean_up_when_stopped()
        return outcome("Restored", restore.restore(SYSTEM, options["file"], options["other_key"]))
