from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandParser
from django.utils.timezone import localdate

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.access import units
from patients.audit import SYSTEM
from patients.audit.widenings import cases
from patients.commands import SiteCommand


class Command(SiteCommand):
    help = "List the care units that imports of earlier releases gave a record unlogged, or decide on one."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", nargs="?", default="list", choices=["list", "remove", "accept"])
        parser.add_argument("id", nargs="?", help="the patient's identifier, as the list gives it")
        parser.add_argument("--unit", metavar="NAME")
        parser.add_argument("--source", help="needed where several sources have that identifier")

    def run(self, **options: Any) -> Outcome:
        found = cases.all_cases(SYSTEM)
        if options["action"] == "list":
            cases.note_shown(SYSTEM, found)
            text = "\n".join(map(_line, found)) or "No import has given a care unit a record without a row in the log."
            return Outcome([_row(case) for case in found], text)
        if not (options["id"] and options["unit"]):
            raise Refusal(f"Name the patient and the care unit: ccqa widened_access {options['action']} ID --unit NAME")
        unit, remove = units.named(options["unit"]), options["action"] == "remove"
        named = {case.patient for case in found if case.stay.unit == unit and case.patient.identifier == options["id"]}
        patients = [each for each in named if options["source"] in (None, each.source)]
        if len(patients) != 1:
            raise Refusal(
                "That identifier is in several sources. Give --source." if patients else "There is no such case."
            )
        cases.settle(SYSTEM, patients[0].public_id, unit.pk, remove=remove)
        data = {"id": options["id"], "unit": unit.name, "decision": cases.REMOVED if remove else cases.ACCEPTED}
        return Outcome(data, "The decision is in the log.")


def _row(case: cases.Case) -> dict[str, Any]:
    return {
        "id": case.patient.identifier,
        "source": case.patient.source,
        "patient_id": case.patient.public_id,
        "unit": case.stay.unit.name,
        "certain": case.certain,
        "removed_at": case.stay.until,
        "imports": [{"run": each.subject, "at": each.at, "username": each.username} for each in case.imports],
        "readers": [asdict(reader) for reader in case.readers],
        "decision": case.decision or None,
    }


def _line(case: cases.Case) -> str:
    imports = ", ".join(f"{each.username} on {localdate(each.at)}" for each in case.imports[:3]) or "unknown"
    return "\t".join(
        (
            f"{case.patient.identifier} ({case.patient.source})",
            case.stay.unit.name,
            "certain" if case.certain else "only possible: it may have been the patient's first unit",
            "removed since" if case.stay.until else "still has the record",
            f"one of {len(case.imports)} imports: {imports}" if len(case.imports) > 1 else f"import: {imports}",
            f"reached only through it by: {', '.join(each.username for each in case.readers) or 'nobody'}",
            case.decision or "undecided",
        )
    )
