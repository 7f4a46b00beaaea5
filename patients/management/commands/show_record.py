from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.commands import SiteCommand, add_patient_arguments, patient_from
from patients.records.versions import load_record


class Command(SiteCommand):
    help = "Print a patient's record as the model reads it."

    def add_arguments(self, parser: CommandParser) -> None:
        add_patient_arguments(parser)
        parser.add_argument("--record-version", type=int, metavar="N", help="an earlier version")

    def run(self, **options: Any) -> Outcome:
        patient = patient_from(options, "view_record")
        version = patient.current_version()
        if (number := options["record_version"]) is not None:
            if not 1 <= number <= version.number:
                raise Refusal(f"The record has versions 1 to {version.number}.")
            version = patient.versions.get(number=number)
        text = load_record(version).text
        return Outcome({"id": patient.identifier, "version": version.number, "text": text}, text)
