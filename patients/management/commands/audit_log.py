from typing import Any

from django.core.management.base import CommandParser

from patients.commands import Outcome, SiteCommand, add_patient_arguments, patient_from
from patients.models import AuditEvent

FIELDS = ("at", "username", "address", "action", "allowed", "basis", "subject")


class Command(SiteCommand):
    help = "Print who has done what with a patient's record."

    def add_arguments(self, parser: CommandParser) -> None:
        add_patient_arguments(parser)

    def run(self, **options: Any) -> Outcome:
        patient = patient_from(options, "view_audit_log")
        events = list(AuditEvent.objects.filter(patient_id=patient.public_id).order_by("pk").values(*FIELDS))
        lines = [FIELDS, *(map(str, event.values()) for event in events)]
        return Outcome(events, "\n".join("\t".join(line) for line in lines))
