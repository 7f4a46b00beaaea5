from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.commands import SiteCommand, add_patient_arguments
from patients.duplicates.merging import Unsettled
from patients.duplicates.models import Merge
from patients.duplicates.unmerging import unmerge


class Command(SiteCommand):
    help = "Undo the merge of a patient into another."

    def add_arguments(self, parser: CommandParser) -> None:
        add_patient_arguments(parser)
        parser.add_argument("--reason", required=True)
        parser.add_argument(
            "--move",
            nargs="*",
            type=int,
            metavar="N",
            help="which of the documents that came after the merge are this patient's; with no number, none",
        )

    def run(self, **options: Any) -> Outcome:
        merges = Merge.objects.filter(undone_at=None, other__identifier=options["id"].strip())
        found = list(merges.filter(other__source=options["source"]) if options["source"] else merges)
        if not found:
            raise Refusal("No patient with that identifier is merged into another.")
        if len(found) > 1:
            raise Refusal("That identifier was merged in several sources. Give --source.")
        kept, other = found[0].kept, found[0].other
        try:
            unmerge(SYSTEM, kept.public_id, other.public_id, options["reason"], moved=options["move"])
        except Unsettled as refusal:
            raise Refusal(f"{refusal} Give their numbers after --move, or --move alone for none.") from None
        counts = [each.documents.filter(until_version=None).count() for each in (kept, other)]
        data = {
            "kept": kept.identifier,
            "other": other.identifier,
            "kept_documents": counts[0],
            "other_documents": counts[1],
        }
        return Outcome(
            data,
            "{kept} and {other} are apart again. Documents: {kept_documents} and {other_documents}.".format(**data),
        )
