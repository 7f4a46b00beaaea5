from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from patients.importers.files import file_at
from qa.answers.commands import ModelCommand
from qa.evaluation import criteria
from qa.registry.screening.measuring import HALVES


class Command(ModelCommand):
    help = "Measure met, not met and not documented with the model in use, as a screen finds them. Ctrl-C cancels."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="JSONL of patient_id, question, answer, evidence")
        parser.add_argument("--source", help="needed where several sources have the same identifiers")
        parser.add_argument("--half", choices=HALVES, help="only that half of the patients")
        parser.add_argument("--each", type=int, metavar="N", help="a sample with N of each answer")
        parser.add_argument("--seed", type=int, default=0, help="of that sample")
        parser.add_argument(
            "--without", action="append", metavar="WORDS", help="that open or close each criterion; may be repeated"
        )
        parser.add_argument("--no-computing", action="store_true", help="have the model read every criterion")
        parser.add_argument("--to", type=Path, metavar="FILE", help="each verdict with its scores, as JSONL")

    def run(self, **options: Any) -> Outcome:
        sample = {name: options[name] for name in ("source", "half", "each", "seed")}
        without, computes = tuple(options["without"] or ()), not options["no_computing"]
        chosen = criteria.Options(**sample, without=without, computes=computes, details=options["to"])
        return criteria.measure(file_at(options["file"]), chosen)
