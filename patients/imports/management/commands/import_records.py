from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome, rejection_lines
from patients.access.accounts import care_unit
from patients.audit import SYSTEM
from patients.commands import SiteCommand
from patients.importers.files import files_under
from patients.importers.options import ANY_TABLE, DATE_ORDERS, Options
from patients.importers.tables.headers import column_name
from patients.importers.tables.layout import Use
from patients.imports.choices import Choices
from patients.imports.runs import import_files
from patients.imports.summaries import summary_of
from patients.models import DEFAULT_SOURCE, DEFAULT_UNIT

_SUMMED_UP_FROM = 10
# A reason is shown on pages too, so it names no option.
_SETTLED_BY = {
    "--column": "choose it as",
    "--dates": "the day or the month",
    "--patient-from": "the folder or the file's name",
    "--near-matches": "is the same person",
}


class Command(SiteCommand):
    help = "Import tables, documents, FHIR, CDA and HL7 v2, from files, folders or zips. Only what is new is added."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files or folders")
        parser.add_argument("--source", default=DEFAULT_SOURCE, help="the system that the identifiers are from")
        parser.add_argument("--unit", default=DEFAULT_UNIT, help="the care unit whose members may see new patients")
        parser.add_argument("--share", action="store_true", help="give that unit the stored patients' records too")
        parser.add_argument(
            "--near-matches",
            choices=["same", "different"],
            help="whether an identifier that is nearly a stored patient's is that person's; else its rows are rejected",
        )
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
        choices = Choices(reading, options["share"], options["near_matches"] or "reject")
        run = import_files(SYSTEM, files, options["source"].strip(), care_unit(options["unit"]), choices)
        rejected, unread, kept_apart = run.rejected, run.unread, run.kept_apart
        facts = summary_of(run) | {"rejected": rejected, "unread": unread, "kept_apart": kept_apart}
        facts["filed_twice"] = run.filed_twice
        lines = [
            f"Patients: {run.patients}, of whom {facts['new_patients']} new. Rows added: {run.added}, "
            f"unchanged: {run.unchanged}, rejected: {len(rejected)}. New documents: {run.documents}, "
            f"superseded: {run.superseded}, withdrawn: {run.withdrawn}, not read: {len(unread)}."
        ]
        places = {each["where"] for each in rejected}
        listed = rejected + [each for each in unread if each["where"] not in places] + kept_apart + facts["filed_twice"]
        lines[0] += rejection_lines(listed)
        if len(rejected) > _SUMMED_UP_FROM:
            lines += [f"{each['count']} rejected: {each['reason']}" for each in facts["rejected_by_reason"]]
        if flags := [flag for flag, words in _SETTLED_BY.items() if any(words in each["reason"] for each in rejected)]:
            lines.append(f"To choose, see {' and '.join(flags)} in --help.")
        if not run.finished:
            return Outcome(facts, "\n".join(lines), "The import was cancelled. What was stored by then stays.")
        failure = "" if run.patients or not rejected else f"Nothing was imported. {rejected[0]['reason']}"
        return Outcome(facts, "\n".join(lines), failure)


def _column_use(text: str) -> tuple[str, Use]:
    name, _, use = text.rpartition("=")
    if not name or use not in list(Use):
        raise ArgumentTypeError(f"write NAME=USE, where USE is one of {', '.join(Use)}")
    return column_name(name), Use(use)
