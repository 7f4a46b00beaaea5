from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients import synthetic
from patients.commands import SiteCommand

MAX_COUNT = 100_000


class Command(SiteCommand):
    help = "Write synthetic patients as records.csv, and the truth for the 21 questions as labels.csv."
    needs_home = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, metavar="DIR")
        parser.add_argument("--count", type=int, default=24)
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument("--language", choices=synthetic.LANGUAGES, help="the default mixes them")

    def run(self, **options: Any) -> Outcome:
        if not 1 <= options["count"] <= MAX_COUNT:
            raise Refusal(f"--count takes 1 to {MAX_COUNT:,}.")
        records, labels = (options["folder"] / name for name in ("records.csv", "labels.csv"))
        if existing := next((path for path in (records, labels) if path.exists()), None):
            raise Refusal(f"{existing} is already there. Choose another folder, or remove it.")
        patients = synthetic.generate(options["count"], options["seed"], options["language"])
        options["folder"].mkdir(parents=True, exist_ok=True)
        records.write_bytes(synthetic.export_csv(patients).encode())
        labels.write_bytes(synthetic.labels_csv(patients).encode())
        return Outcome(
            {"patients": len(patients), "records": str(records), "labels": str(labels)},
            f"Wrote {len(patients)} synthetic patients to {records}, and their truth to {labels}.",
        )
