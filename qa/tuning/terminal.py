"""Tunings on the command line: seeing one through, and its result in a few lines."""

import sys
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from ccqa_core.tasks import Claim
from patients.audit import SYSTEM
from qa.chart.formats import percent
from qa.tuning import claims
from qa.tuning.launcher import NOT_INSTALLED, can_tune
from qa.tuning.lifecycle import cancel_tuning
from qa.tuning.models import Tuning
from qa.tuning.report import describe

LINE_SECONDS = 30


def require_extra() -> None:
    if not can_tune():
        raise Refusal(NOT_INSTALLED)


def run_here(claim: Claim[Tuning], shown: Callable[[], None] = lambda: None) -> None:
    try:
        from qa.tuning.trainer import run
    except (ImportError, OSError) as error:
        failure = f"The tune extra could not be loaded ({error}). Install it again: make install-tune"
        claim.end(Tuning.Status.FAILED, seconds_left=None, failure=failure)
    else:
        run(claim, shown)


def run_until_done(tuning: Tuning) -> Outcome:
    """Runs it here, or else follows the process that does, and takes over if that one dies."""
    commentary = _Commentary(tuning.pk)
    try:
        while Tuning.objects.get(pk=tuning.pk).is_pending:
            if claim := claims.claim(tuning.pk):
                run_here(claim, commentary.update)
            else:
                commentary.update()
                time.sleep(1)
    except KeyboardInterrupt:
        cancel_tuning(SYSTEM, tuning)
    claims.clear_away()
    tuning.refresh_from_db()
    stopped = "" if tuning.status == Tuning.Status.DONE else tuning.failure or f"Tuning {tuning.pk} is cancelled."
    report = describe(tuning)
    return Outcome(report, text(report), stopped)


class _Commentary:
    def __init__(self, number: int) -> None:
        self._number, self._losses, self._stage, self._said_at = number, 0, "", 0.0

    def update(self) -> None:
        tuning = Tuning.objects.get(pk=self._number)
        lines = [
            f"Loss on patients set aside after epoch {each['epoch']}: {each['set_aside']}" for each in tuning.losses
        ]
        lines, self._losses = lines[self._losses :], len(lines)
        if tuning.stage != self._stage or time.monotonic() - self._said_at > LINE_SECONDS:
            self._stage, self._said_at = tuning.stage, time.monotonic()
            left = f", about {timedelta(seconds=round(tuning.seconds_left))} left" if tuning.seconds_left else ""
            lines.append(f"Tuning {tuning.pk}: {percent(tuning.progress)}{left}. {tuning.get_stage_display()}.")
        sys.stderr.writelines(f"{line}\n" for line in lines)


def text(report: dict[str, Any]) -> str:
    labels = ", ".join(f"{key} {count}" for key, count in report["labels"].items())
    lines = [
        f"Tuning {report['tuning']}, {report['state']}: {report['name']}, from {report['base']}.",
        f"Patients: {report['patients']}. Labels: {labels}. Records too long: {report['records_too_long']}.",
        *(f"Labels left out, because {reason}: {count}." for reason, count in report["left_out"].items()),
    ]
    if report["calibrator"]:
        accuracy = percent(report["cross_fitted_accuracy"], 1)
        lines.append(
            f"It is calibrated already, by calibrator {report['calibrator']}: {accuracy} right when set aside."
        )
    if report["file"]:
        lines.append(f"It is not in use yet. Compare it on other patients: ccqa models compare {report['name']}")
    return "\n".join(lines)
