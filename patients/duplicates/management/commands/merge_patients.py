from argparse import BooleanOptionalAction
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients import access
from patients.audit import SYSTEM
from patients.commands import SiteCommand
from patients.duplicates.comparison import Comparison, Side, open_pair
from patients.duplicates.merging import Unsettled, merge_patients


class Command(SiteCommand):
    help = "Merge two patients who are one person. `unmerge_patients` undoes it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("keep", help="the identifier of the patient who stays")
        parser.add_argument("other", help="the identifier of the patient whose documents join that record")
        parser.add_argument("--reason", required=True, help="how you know that they are one person")
        parser.add_argument("--source", help="of the patient who stays, where several sources have that identifier")
        parser.add_argument("--other-source", help="of the other, if it is not the same")
        parser.add_argument(
            "--add-units",
            action=BooleanOptionalAction,
            help="whether the other's care units may see the merged record; needed where it has some of its own",
        )
        parser.add_argument("--despite-names", action="store_true", help="the names differ, and are one person's")

    def run(self, **options: Any) -> Outcome:
        kept_id = access.identify(SYSTEM, options["keep"], options["source"])
        other_id = access.identify(SYSTEM, options["other"], options["other_source"] or options["source"])
        kept, other = open_pair(SYSTEM, kept_id, other_id)
        compared = Comparison(Side(kept), Side(other))
        transfer, state = compared.transfer, compared.state
        choices = {name: options[name] for name in ("reason", "add_units", "despite_names")}
        try:
            merge = merge_patients(SYSTEM, kept_id, other_id, state=state, **choices)
        except Unsettled as refusal:
            about_names = compared.names_differ and not options["despite_names"]
            flags = "--despite-names" if about_names else "--add-units or --no-add-units"
            raise Refusal(f"{refusal} Give {flags}.") from None
        offered = [unit.name for unit in compared.offered_units]
        counts = {
            "documents_added": len(transfer.new),
            "documents_shared": len(transfer.shared),
            "corrected": len(transfer.corrected),
            "stayed_out": len(transfer.staying_out),
            "stayed_in": len(transfer.staying_in),
        }
        units = {
            "units_gaining": [unit.name for unit in compared.gaining_units],
            "units_added": offered if options["add_units"] else [],
            "units_losing": [] if options["add_units"] else offered,
        }
        lines = [f"{other.identifier} is merged into {kept.identifier}, whose record is at version {merge.version}."]
        lines += [f"{_LINES[name]}: {count}" for name, count in counts.items() if count]
        lines += [f"{_LINES[name]}: {', '.join(names)}" for name, names in units.items() if names]
        data = {"kept": kept.identifier, "other": other.identifier, "version": merge.version}
        return Outcome(data | counts | units, "\n".join(lines))


_LINES = {
    "documents_added": "Documents added",
    "documents_shared": "Documents that both had",
    "corrected": "Documents that the other record corrects or takes back",
    "stayed_out": "Documents left out, as they were withdrawn from the kept record",
    "stayed_in": "Documents that stay, though they were withdrawn from the other record",
    "units_gaining": "Care units that now see the other's documents",
    "units_added": "Care units that now see the whole record",
    "units_losing": "Care units that no longer see the patient",
}
