from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from patients.accounts import care_unit
from patients.audit import SYSTEM
from patients.commands import Outcome, SiteCommand, rejection_lines
from patients.importing import files_under, import_files
from patients.models import DEFAULT_SOURCE, DEFAULT_UNIT


class Command(SiteCommand):
    help = "Import records from CSV, TSV or JSONL files. Only what is new is added."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files or folders")
        parser.add_argument("--source", default=DEFAULT_SOURCE, help="the system that the identifiers are from")
        parser.add_argument("--unit", default=DEFAULT_UNIT, help="the care unit whose members may see them")

    def run(self, **options: Any) -> Outcome:
        files = list(files_under(options["paths"]))
        run = import_files(SYSTEM, files, options["source"].strip(), care_unit(options["unit"]))
        counts = {name: getattr(run, name) for name in ("patients", "added", "unchanged", "rejected")}
        summary = (
            f"Patients: {run.patients}. Rows added: {run.added}, unchanged: {run.unchanged}, "
            f"rejected: {len(run.rejected)}. New documents: {run.documents}."
        )
        return Outcome(
            counts | {"documents_added": run.documents},
            summary + rejection_lines(run.rejected),
            "" if run.patients or not run.rejected else f"Nothing was imported. {run.rejected[0]['reason']}",
        )
