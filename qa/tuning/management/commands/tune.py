from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from patients.audit import SYSTEM
from patients.importers.files import file_at
from patients.records.patient_picker import listed_or_all
from qa.answers.commands import ModelCommand
from qa.catalog.questions import DEFAULT_SET
from qa.tuning import terminal
from qa.tuning.lifecycle import DEFAULT_EPOCHS, TuningOptions, start_or_find


class Command(ModelCommand):
    help = "Teach a model the gold labels of some patients. Ctrl-C cancels. After a crash, the same command goes on."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--name", required=True, help="of the tuned model")
        parser.add_argument("--model", help="the base; default: the model in use")
        parser.add_argument(
            "--patients", type=Path, metavar="FILE", help="a CSV with a patient_id column; default: all"
        )
        parser.add_argument("--source", help="needed where several sources have the same identifiers")
        parser.add_argument("--keys", default="", help="such as CQ3,CQ5; default: all that have labels enough")
        parser.add_argument("--set", default=DEFAULT_SET, help="a question set")
        parser.add_argument("--epochs", type=int, default=DEFAULT_EPOCHS, help="the most passes over the labels")

    def run(self, **options: Any) -> Outcome:
        terminal.require_extra()
        listed = options["patients"]
        plan = TuningOptions(
            name=options["name"],
            model=options["model"],
            question_set=options["set"],
            keys=options["keys"].replace(",", " ").split(),
            patients=listed_or_all(SYSTEM, file_at(listed) if listed else None, options["source"]),
            epochs=options["epochs"],
        )
        return terminal.run_until_done(start_or_find(SYSTEM, plan))
