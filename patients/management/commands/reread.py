from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from patients import access
from patients.audit import SYSTEM
from patients.commands import SiteCommand
from patients.importers.documents import ocr
from patients.models import Original
from patients.records.originals.rereading import reread


class Command(SiteCommand):
    help = "Read kept originals again, after an upgrade or after installing Tesseract."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("ids", nargs="*", metavar="ID", help="patients' identifiers; with none, everyone")
        parser.add_argument("--source", help="only this source's patients")
        parser.add_argument("--dry-run", action="store_true", help="say what would change, and change nothing")

    def run(self, **options: Any) -> Outcome:
        patients, source = access.readable_patients(SYSTEM).filter(merged_into=None), options["source"]
        if options["ids"]:
            patients = patients.filter(public_id__in=[access.identify(SYSTEM, each, source) for each in options["ids"]])
        else:
            patients = patients.filter(
                pk__in=Original.objects.values("patient"), **{"source": source} if source else {}
            )
        if lacking := ocr.missing():
            self.say(lacking)
        listed = list(patients.order_by("pk").values_list("public_id", "identifier"))
        counts = {"patients": len(listed), "originals": 0, "changed": 0, "documents_added": 0}
        replaced, kept = [], []
        for done, (public_id, identifier) in enumerate(listed, 1):
            result = reread(SYSTEM, public_id, dry_run=options["dry_run"])
            counts["originals"] += result.originals
            counts["changed"] += result.changed
            counts["documents_added"] += result.added
            replaced += [{"id": identifier, "document": pk} for pk in result.replaced]
            kept += [{"id": identifier, "document": pk, "reason": reason} for pk, reason in result.kept]
            if done % 100 == 0:
                self.say(f"{done} of {len(listed)} patients")
        verb = "would be" if options["dry_run"] else "was"
        lines = [
            "Patients: {patients}. Originals read: {originals}. Read differently now: {changed}.".format(**counts),
            *(f"  {each['id']}: document {each['document']} {verb} replaced." for each in replaced),
            *("  {id}: document {document} stays as it is. {reason}".format(**each) for each in kept),
        ]
        return Outcome(counts | {"dry_run": options["dry_run"], "replaced": replaced, "kept": kept}, "\n".join(lines))
