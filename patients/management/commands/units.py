from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.access import units
from patients.audit import SYSTEM
from patients.commands import SiteCommand
from patients.importers.files import file_at
from patients.records.patient_picker import listed_identifiers


class Command(SiteCommand):
    help = "List care units, add or rename one, or change which patients belong to it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["list", "add", "rename", "add-patients", "remove-patients"])
        parser.add_argument("name", nargs="?")
        parser.add_argument("--to", help="the new name")
        parser.add_argument("--patients", type=Path, metavar="FILE", help="a CSV with a patient_id column")
        parser.add_argument("--source", help="needed where several sources have an identifier")

    def run(self, **options: Any) -> Outcome:
        action, name = options["action"], options["name"]
        if action == "list":
            return _list()
        if not name:
            raise Refusal(f"Name the care unit: ccqa units {action} NAME")
        if action == "add":
            unit = units.add_unit(SYSTEM, name)
        elif action == "rename":
            if not options["to"]:
                raise Refusal("Give the new name with --to.")
            unit = units.rename_unit(SYSTEM, units.named(name), options["to"])
        else:
            return _place(name, options["patients"], options["source"], remove=action == "remove-patients")
        return Outcome({"name": unit.name}, f"The care unit {unit.name} is saved.")


def _list() -> Outcome:
    rows: list[dict[str, Any]] = [
        {"name": u.name, "members": sorted(m.username for m in u.members.all()), "patients": u.patient_count}
        for u in units.all_units(SYSTEM)
    ]
    lines = [f"{row['name']}\t{row['patients']} patients\t{', '.join(row['members'])}" for row in rows]
    return Outcome(rows, "\n".join(lines) or "There are no care units yet.")


def _place(name: str, file: Path | None, source: str | None, *, remove: bool) -> Outcome:
    if not file:
        raise Refusal("Give the patients with --patients FILE.")
    identifiers = listed_identifiers(file_at(file))
    placed = units.place_patients(SYSTEM, units.named(name), identifiers, source, remove=remove)
    lines = [
        f"{placed.changed} {'removed' if remove else 'added'}, {placed.unchanged} unchanged.",
        *([f"{placed.in_no_unit} are now in no care unit."] if placed.in_no_unit else []),
        *(f"{each}: no patient has this identifier." for each in placed.unknown),
        *(f"{each}: several patients have this identifier. Give --source." for each in placed.ambiguous),
    ]
    missed = len(placed.unknown) + len(placed.ambiguous)
    return Outcome(asdict(placed), "\n".join(lines), f"{missed} of the identifiers were left out." if missed else "")
