from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients import synthetic
from patients.commands import SiteCommand
from patients.synthetic import metastatic

MAX_COUNT = 100_000
# A long history is some twenty ordinary ones, and all are held in memory.
MAX_HISTORIES = 5_000
MAX_NOTES = 250_000


class Command(SiteCommand):
    help = "Write synthetic patients as records.csv, and their truth as labels.csv or, with --metastatic, truth.jsonl."
    needs_home = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, metavar="DIR")
        parser.add_argument("--count", type=int, default=24)
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument("--language", choices=synthetic.LANGUAGES, help="the default mixes them")
        parser.add_argument("--metastatic", action="store_true", help="long histories, with their true events")
        parser.add_argument("--notes", type=int, metavar="N", help="pad each long history to N notes")

    def run(self, **options: Any) -> Outcome:
        _check_sizes(options["count"], options["metastatic"], options["notes"])
        key, name = ("truth", "truth.jsonl") if options["metastatic"] else ("labels", "labels.csv")
        records, truth = options["folder"] / "records.csv", options["folder"] / name
        if existing := next((path for path in (records, truth) if path.exists()), None):
            raise Refusal(f"{existing} is already there. Choose another folder, or remove it.")
        texts = _texts(options)
        options["folder"].mkdir(parents=True, exist_ok=True)
        for path, text in zip((records, truth), texts, strict=True):
            path.write_bytes(text.encode())
        return Outcome(
            {"patients": options["count"], "records": str(records), key: str(truth)},
            f"Wrote {options['count']} synthetic patients to {records}, and their truth to {truth}.",
        )


def _check_sizes(count: int, long_histories: bool, notes: int | None) -> None:
    most = MAX_HISTORIES if long_histories else MAX_COUNT
    if not 1 <= count <= most:
        raise Refusal(f"--count takes 1 to {most:,}.")
    if notes is not None and not long_histories:
        raise Refusal("--notes needs --metastatic.")
    if notes is not None and not 1 <= notes * count <= MAX_NOTES:
        raise Refusal(f"--notes takes 1 to {MAX_NOTES // count:,} with --count {count}.")


def _texts(options: dict[str, Any]) -> tuple[str, str]:
    """The records and their truth."""
    chosen = options["count"], options["seed"], options["language"]
    if options["metastatic"]:
        histories = metastatic.generate(*chosen, notes=options["notes"] or 0)
        return metastatic.records_csv(row for each in histories for row in each.rows), metastatic.truth_jsonl(histories)
    patients = synthetic.generate(*chosen)
    return synthetic.export_csv(patients), synthetic.labels_csv(patients)
