from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome, rejection_lines
from patients.access.accounts import care_unit
from patients.audit import SYSTEM
from patients.commands import SiteCommand
from patients.importers.options import ANY_TABLE, DATE_ORDERS, Options
from patients.importers.tables.headers import column_name
from patients.importers.tables.layout import Use
from patients.imports.runs import files_under, import_files
from patients.models import DEFAULT_SOURCE, DEFAULT_UNIT


class Command(SiteCommand):
    help = "Import tables, documents, FHIR, CDA and HL7 v2, from files, folders or zips. Only what is new is added."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files or folders")
        parser.add_argument("--source", default=DEFAULT_SOURCE, help="the system that the identifiers are from")
        parser.add_argument("--unit", default=DEFAULT_UNIT, help="the care unit whose members may see them")
        parser.add_argument(
            "--column",
            action="append",
            default=[],
            type=_column_use,
            metavar="NAME=USE",
            help=f"what a table's column holds: {', '.join(Use)}",
        )
        parser.add_argument("--dates", choices=DATE_ORDERS, help="how to read a date such as 01/02/2024")
        whose = parser.add_mutually_exclusive_group()
        whose.add_argument("--patient-from", choices=["folder", "name"], help="what names a document's patient")
        whose.add_argument("--patient", metavar="ID", help="the patient of every text, Word and PDF file")

    def run(self, **options: Any) -> Outcome:
        files = list(files_under(options["paths"]))
        reading = Options(
            columns={ANY_TABLE: dict(options["column"])},
            day_first=DATE_ORDERS.get(options["dates"]),
            patient_from=options["patient_from"] or "",
            patient=(options["patient"] or "").strip(),
        )
        run = import_files(SYSTEM, files, options["source"].strip(), care_unit(options["unit"]), reading)
        names = ("patients", "added", "unchanged", "rejected", "superseded", "withdrawn", "unread", "kept_apart")
        summary = (
            f"Patients: {run.patients}. Rows added: {run.added}, unchanged: {run.unchanged}, "
            f"rejected: {len(run.rejected)}. New documents: {run.documents}, superseded: {run.superseded}, "
            f"withdrawn: {run.withdrawn}, not read: {len(run.unread)}."
        )
        rejected = {each["where"] for each in run.rejected}
        unread = [each for each in run.unread if each["where"] not in rejected]
        return Outcome(
            {name: getattr(run, name) for name in names} | {"documents_added": run.documents},
            summary + rejection_lines(run.rejected + unread + run.kept_apart),
            "" if run.patients or not run.rejected else f"Nothing was imported. {run.rejected[0]['reason']}",
        )


def _column_use(text: str) -> tuple[str, Use]:
    name, _, use = text.rpartition("=")
    if not name or use not in list(Use):
        raise ArgumentTypeError(f"write NAME=USE, where USE is one of {', '.join(Use)}")
    return column_name(name), Use(use)
