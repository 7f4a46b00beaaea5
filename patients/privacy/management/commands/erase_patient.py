from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from patients.audit import SYSTEM
from patients.commands import SiteCommand, add_patient_arguments
from patients.privacy import requests, secure_delete
from patients.privacy.erasure import erase_patient

NOT_REACHED = "Backup files, an external OMOP database and exported files are not reached. The access log stays."


class Command(SiteCommand):
    help = f"Erase one patient, for good. {NOT_REACHED}"

    def add_arguments(self, parser: CommandParser) -> None:
        add_patient_arguments(parser)
        parser.add_argument("--reason", required=True, help="such as a case number; it must not name the patient")
        parser.add_argument("--yes", action="store_true", help="without it, only what would be erased is listed")

    def run(self, **options: Any) -> Outcome:
        patient_id = requests.identify(SYSTEM, options["id"], options["source"])
        if not options["yes"]:
            patient, counts = requests.open_summary(SYSTEM, patient_id)
            return Outcome(
                {"patient_id": patient_id, "erased": False, "wiped": False, "counts": counts},
                f"{patient.name or 'No name'}, born {patient.birth_date or 'on an unknown day'}.{_lines(counts)}",
                "Nothing was erased. To erase all this, for good, add --yes.",
            )
        erasure = erase_patient(SYSTEM, patient_id, options["reason"])
        return Outcome(
            {"patient_id": patient_id, "erased": True, "wiped": erasure.wiped, "counts": erasure.counts},
            f"Erased:{_lines(erasure.counts)}\n{NOT_REACHED}",
            "" if erasure.wiped else secure_delete.FAILED,
        )


def _lines(counts: dict[str, int]) -> str:
    return "".join(f"\n  {name}: {count}" for name, count in counts.items())
