from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from patients.audit import SYSTEM
from patients.commands import SiteCommand, add_patient_arguments
from patients.privacy import requests
from patients.privacy.data_export import export_patient


class Command(SiteCommand):
    help = "Write all that is held of one patient to a zip, as JSON and as a readable page."

    def add_arguments(self, parser: CommandParser) -> None:
        add_patient_arguments(parser)
        parser.add_argument("--to", type=Path, required=True, metavar="FILE", help="a new file, such as export.zip")
        parser.add_argument("--reason", required=True, help="such as a case number; it must not name the patient")
        parser.add_argument("--with-withdrawn", action="store_true", help="also documents that may be someone else's")

    def run(self, **options: Any) -> Outcome:
        patient_id, target = requests.identify(SYSTEM, options["id"], options["source"]), options["to"]
        # First, so that no export is logged that could not be written.
        target.touch(mode=0o600, exist_ok=False)
        try:
            export, packed = export_patient(SYSTEM, patient_id, options["reason"], options["with_withdrawn"])
            target.write_bytes(packed)
        except BaseException:
            target.unlink()
            raise
        return Outcome({"patient_id": patient_id, "file": str(target), "counts": export.counts}, f"Wrote {target}.")
