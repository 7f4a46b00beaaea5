from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.commands import SiteCommand, add_patient_arguments
from patients.privacy import erased
from patients.privacy.readmission import readmit_patient


class Command(SiteCommand):
    help = "Allow an erased patient to be imported again. Nothing that was erased comes back by it."

    def add_arguments(self, parser: CommandParser) -> None:
        add_patient_arguments(parser)
        parser.add_argument("--reason", required=True, help="such as a case number; it must not name the patient")

    def run(self, **options: Any) -> Outcome:
        if not (found := erased.erased_ids(options["id"], options["source"])):
            raise Refusal("No erased patient had exactly that identifier.")
        theirs = erased.barred().filter(erasure__patient_id__in=found, digest__in=erased.digests(options["id"]))
        if not options["source"] and theirs.filter(own=True).values("source").distinct().count() > 1:
            raise Refusal("Erased patients of several sources had that identifier. Give --source.")
        latest = theirs.order_by("own", "pk").values_list("erasure__patient_id", flat=True).last()
        done = readmit_patient(SYSTEM, latest or found[-1], options["reason"])
        return Outcome(
            {"patient_id": done.patient_id, "readmitted": True},
            "The patient may be imported again. Files that were rejected meanwhile are not taken again by themselves.",
        )
