import datetime as dt
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any
from uuid import UUID

from django.core.management.base import CommandParser
from django.db.models import QuerySet

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients import access
from patients.audit import SYSTEM, integrity, logs
from patients.audit.chain import log_writer
from patients.audit.chain.signatures import Head
from patients.audit.entries import COLUMNS, Reading
from patients.commands import SiteCommand
from patients.models import AuditEvent


class Command(SiteCommand):
    help = "Print who has done what with a patient's record, or what a user has done; or verify the log."

    def add_arguments(self, parser: CommandParser) -> None:
        which = parser.add_mutually_exclusive_group(required=True)
        which.add_argument("id", nargs="?", help="the patient's identifier, as the source gave it; also if erased")
        which.add_argument("--user", metavar="NAME")
        which.add_argument("--refusals", action="store_true")
        which.add_argument("--changes", action="store_true", help="changes to users, units, grants and tokens")
        which.add_argument("--verify", action="store_true", help="check every row, and fail if any was tampered with")
        which.add_argument("--head", action="store_true", help="print the chain's head, to be kept elsewhere")
        which.add_argument("--reset-head", action="store_true", help="accept a database put back to an earlier time")
        parser.add_argument("--source", help="needed where several sources have that identifier")
        parser.add_argument("--since", metavar="YYYY-MM-DD")
        parser.add_argument("--until", metavar="YYYY-MM-DD")
        parser.add_argument("--csv", type=Path, metavar="FILE", help="write the rows to a file")
        parser.add_argument("--against", action="append", metavar="HEAD", help="for --verify: a head kept earlier")

    def run(self, **options: Any) -> Outcome:
        if options["verify"]:
            return _verify(options["against"] or [])
        if options["against"]:
            raise Refusal("--against goes with --verify.")
        if options["head"]:
            log_writer.link_waiting()
            if not (head := log_writer.head()).position:
                raise Refusal("The audit log is empty.")
            return Outcome({"head": str(head)}, str(head))
        if options["reset_head"]:
            lost = integrity.reset_head()
            return Outcome({"given_up": lost and str(lost)}, "The head is reset, and the log says so.")
        return _rows(options)


def _verify(against: list[str]) -> Outcome:
    heads = [head for text in against if (head := Head.parse(text))]
    if len(heads) < len(against):
        raise Refusal("--against takes a head as --head prints it: a number, a colon and 64 characters.")
    verdict = integrity.check(SYSTEM, heads)
    data = {
        "intact": not verdict.problems,
        "rows": verdict.rows,
        "head": str(verdict.head),
        "anchored": verdict.anchored and str(verdict.anchored),
        "problems": verdict.problems,
    }
    lines = [
        *verdict.problems,
        f"Rows checked: {verdict.rows}. Problems: {verdict.problem_count}. Head: {verdict.head}",
    ]
    if verdict.rows and not (verdict.anchored or heads):
        lines.append("No head was kept outside the database, so rows removed from the end would not show.")
    return Outcome(data, "\n".join(lines), "The audit log is not as it was written." if verdict.problems else "")


def _rows(options: dict[str, Any]) -> Outcome:
    period = logs.Period(_day(options, "since"), _day(options, "until"))
    if period.since and period.until and period.since > period.until:
        raise Refusal("The period ends before it begins.")
    action = logs.EXPORT if options["csv"] else logs.VIEW
    patients = [] if options["id"] is None else _patients(options["id"], options["source"])
    events, reading = _selected(options, patients, period, action), Reading(SYSTEM, action, patients)
    if file := options["csv"]:
        file.touch(mode=0o600)
        with file.open("wb") as target:
            target.writelines(reading.csv(events))
        return Outcome({"file": str(file)}, f"Wrote {file}.")
    rows = [entry.as_dict() for entry in reading.oldest_first(events)]
    lines = [COLUMNS, *(("" if value is None else str(value) for value in row.values()) for row in rows)]
    return Outcome(rows, "\n".join("\t".join(line) for line in lines))


def _selected(options: dict[str, Any], patients: list[UUID], period: logs.Period, action: str) -> QuerySet[AuditEvent]:
    if patients:
        return reduce(or_, (logs.of_patient(SYSTEM, each, period, action) for each in patients))
    if options["user"] is not None:
        return logs.of_user(SYSTEM, options["user"], period, action)
    return (logs.refusals if options["refusals"] else logs.access_changes)(SYSTEM, period, action)


def _patients(identifier: str, source: str | None) -> list[UUID]:
    """The living patient, and those with the identifier who were erased. The rows tell them apart by `patient_id`."""
    found = logs.find_patients(SYSTEM, identifier, source)
    if not found:
        raise Refusal("No patient has that identifier" + (f" in the source {source}." if source else "."))
    living = [patient_id for patient_id, patient in found.items() if patient]
    if len(living) > 1:
        living = [access.identify(SYSTEM, identifier, source)]
    return [*living, *(patient_id for patient_id, patient in found.items() if not patient)]


def _day(options: dict[str, Any], name: str) -> dt.date | None:
    try:
        return dt.date.fromisoformat(options[name]) if options[name] else None
    except ValueError:
        raise Refusal(f"--{name} takes a date such as 2025-01-31, not {options[name]!r}.") from None
