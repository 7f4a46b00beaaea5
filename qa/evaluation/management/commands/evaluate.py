from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.importers.files import file_at
from patients.records.patient_picker import listed_or_all
from qa.answers.commands import ModelCommand
from qa.catalog.questions import DEFAULT_SET
from qa.catalog.recipes import Variant
from qa.evaluation import question_runs, terminal
from qa.evaluation.events import measuring, wording
from qa.evaluation.runs import WORDINGS, RunOptions, start_run

STANDARD_ONLY = ("patients", "keys", "set", "mode", "wording", "scorer", "guidance", "example", "review_labels")
NOT_FOR_EVENTS = (*STANDARD_ONLY, "questions", "recipe", "quotes")


class Command(ModelCommand):
    help = "Measure a model against the gold labels, on free questions, or on events. Ctrl-C cancels the run."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--model", help="default: the model in use")
        parser.add_argument("--patients", type=Path, metavar="FILE", help="a CSV with a patient_id column")
        parser.add_argument("--questions", type=Path, metavar="FILE", help="free questions and their answers, as JSONL")
        parser.add_argument("--events", type=Path, metavar="FILE", help="the true course of some patients, as JSONL")
        parser.add_argument("--source", help="needed where several sources have the same identifiers")
        parser.add_argument("--keys", default="", help="such as CQ3,CQ5; default: all that have labels")
        parser.add_argument("--recipe", help="listed, opened, stem or study; default: the model's own")
        parser.add_argument("--set", default=DEFAULT_SET, help="a question set")
        parser.add_argument("--mode", choices=["choice", "free"], default="choice", help="multiple choice or free text")
        parser.add_argument("--wording", choices=list(WORDINGS), default="both")
        parser.add_argument("--scorer", choices=["mean", "sum"], help="default: the recipe's own")
        parser.add_argument("--guidance", action="store_true", help="add each question's guidance")
        parser.add_argument("--example", action="store_true", help="put a worked example first")
        parser.add_argument("--review-labels", action="store_true", help="also use labels born in review")
        parser.add_argument(
            "--quotes", action="store_true", help="find passages too; an answer needs one to be accepted"
        )

    def run(self, **options: Any) -> Outcome:
        if options["events"]:
            return self._events(options)
        if options["questions"]:
            return self._free_questions(options)
        listed = options["patients"]
        plan = RunOptions(
            model=options["model"],
            recipe=options["recipe"],
            question_set=options["set"],
            keys=options["keys"].replace(",", " ").split(),
            patients=listed_or_all(SYSTEM, file_at(listed) if listed else None, options["source"]),
            variant=Variant(
                free_text=options["mode"] == "free",
                wordings=WORDINGS[options["wording"]],
                guidance=options["guidance"],
                scorer=options["scorer"],
                quotes=options["quotes"],
            ),
            with_example=options["example"],
            review_labels=options["review_labels"],
        )
        return terminal.finish(start_run(SYSTEM, plan))

    def _free_questions(self, options: dict[str, Any]) -> Outcome:
        if flag := self._given(options, STANDARD_ONLY):
            raise Refusal(f"{flag} is for standard questions, and does not go with --questions.")
        chosen = (options[name] for name in ("model", "recipe", "source"))
        return terminal.finish_questions(question_runs.start(SYSTEM, file_at(options["questions"]), *chosen))

    def _events(self, options: dict[str, Any]) -> Outcome:
        if flag := self._given(options, NOT_FOR_EVENTS):
            raise Refusal(f"{flag} is for questions, and does not go with --events.")
        report = measuring.measure(file_at(options["events"]), options["model"], options["source"], self.say)
        return Outcome(report, wording.report_text(report), "" if report["patients"] else "No patient was scored.")

    def _given(self, options: dict[str, Any], names: tuple[str, ...]) -> str:
        parser = self.create_parser("ccqa", "evaluate")
        return next((f"--{name.replace('_', '-')}" for name in names if options[name] != parser.get_default(name)), "")
