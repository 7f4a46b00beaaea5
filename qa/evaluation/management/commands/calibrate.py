from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from patients.audit import SYSTEM
from qa.answers.commands import ModelCommand
from qa.chart.formats import figure, interval, percent
from qa.evaluation.calibration import calibrate_run
from qa.evaluation.calibrator_report import describe
from qa.evaluation.runs import left_out_of, open_run


class Command(ModelCommand):
    help = "Fit a calibrator on a run, certify each question, and use it from now on."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("run", type=int, metavar="RUN")
        parser.add_argument("--max-error", type=float, help="among accepted answers; default: CCQA_MAX_ERROR, 0.05")
        parser.add_argument("--max-missed", type=float, help="findings accepted as all-clears; default: 0.02")

    def run(self, **options: Any) -> Outcome:
        calibrator = calibrate_run(SYSTEM, options["run"], options["max_error"], options["max_missed"])
        facts = describe(calibrator)
        left_out = left_out_of(open_run(SYSTEM, options["run"]))
        lines = [
            f"Calibrator {calibrator.pk} is in use for {', '.join(calibrator.covers)}: "
            f"{facts['n']} labels on {facts['patients']} patients.",
            f"Cross-fitted accuracy {percent(facts['accuracy'], 1)}, ECE {figure(facts['ece'])}.",
            *(f"Left out, because {reason}: {n}." for reason, n in left_out.items()),
            *(f"{key}: {_standing(each)}" for key, each in facts["per_question"].items()),
            *facts["warnings"],
        ]
        return Outcome(facts | {"run": options["run"], "left_out": left_out}, "\n".join(lines))


def _standing(question: dict[str, Any]) -> str:
    sentences = []
    if question["threshold"] is not None:
        sentences.append(
            f"Certified. Answers from {percent(question['threshold'], 1)} up are accepted: "
            f"{question['accepted']} of these {question['n']}, {question['errors']} of them wrong "
            f"({interval(question['error_when_accepted_ci'])})."
        )
    if question["all_clear_threshold"] is not None:
        sentences.append(
            f"All-clears are accepted from {percent(question['all_clear_threshold'], 1)} up, "
            f"which misses {question['missed']} of {question['findings']} findings."
        )
    return " ".join(filter(None, [*sentences, question["lacks"]]))
