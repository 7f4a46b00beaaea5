from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from patients.audit import SYSTEM
from qa.answers.commands import ModelCommand
from qa.chart.formats import figure, percent
from qa.evaluation.calibration import calibrate_run
from qa.evaluation.calibrator_report import describe
from qa.evaluation.runs import left_out_of, open_run


class Command(ModelCommand):
    help = "Fit a calibrator and a review threshold on a run, and use them from now on."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("run", type=int, metavar="RUN")
        parser.add_argument("--max-error", type=float, help="among accepted answers; default: CCQA_MAX_ERROR, 0.05")

    def run(self, **options: Any) -> Outcome:
        calibrator = calibrate_run(SYSTEM, options["run"], options["max_error"])
        facts = describe(calibrator)
        left_out = left_out_of(open_run(SYSTEM, options["run"]))
        lines = [
            f"Calibrator {calibrator.pk} is in use for {', '.join(calibrator.covers)}: "
            f"{facts['n']} labels on {facts['patients']} patients.",
            f"Cross-fitted accuracy {percent(facts['accuracy'], 1)}, ECE {figure(facts['ece'])}.",
            *(f"Left out, because {reason}: {n}." for reason, n in left_out.items()),
            *facts["warnings"],
        ]
        if calibrator.threshold is not None:
            lines.append(
                f"Answers from {percent(calibrator.threshold, 1)} up are accepted: {percent(facts['coverage'], 1)} "
                f"of these, with an error of {percent(facts['error_when_accepted'], 1)}."
            )
        return Outcome(facts | {"run": options["run"], "left_out": left_out}, "\n".join(lines))
