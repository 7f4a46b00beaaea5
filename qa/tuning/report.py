"""A tuning as plain data, for the page and for `--json`."""

from typing import Any

from django.db.models import Count

from qa.catalog.questions import Question
from qa.tuning.models import Tuning


def describe(tuning: Tuning) -> dict[str, Any]:
    taught, calibrator = tuning.taught, tuning.calibrator
    by_key = dict(taught.values_list("label__key").annotate(Count("pk")).order_by())
    return {
        "tuning": tuning.pk,
        "name": tuning.name,
        "base": tuning.base.name,
        "state": tuning.status,
        "failure": tuning.failure,
        "progress": tuning.progress,
        "seconds_left": tuning.seconds_left if tuning.status == Tuning.Status.RUNNING else None,
        "patients": taught.values("label__version__patient").distinct().count(),
        "labels": {key: by_key[key] for key in tuning.questions.questions if key in by_key},
        "left_out": tuning.left_out,
        "records_too_long": tuning.records_too_long,
        "epochs": tuning.epochs,
        "losses": tuning.losses,
        "curve": tuning.curve,
        "resources": tuning.resources,
        "file": str(tuning.model.path) if tuning.model else None,
        "calibrator": calibrator and calibrator.pk,
        "cross_fitted_accuracy": calibrator and sum(row[2] for row in calibrator.outcomes) / len(calibrator.outcomes),
    }


def curve_rows(tuning: Tuning) -> list[tuple[Question, int, list[float]]]:
    """Each question with its labels set aside, and its accuracy on them at each point of the curve."""
    rows = []
    for key, question in tuning.questions.questions.items():
        tallies = [point["questions"].get(key) for point in tuning.curve]
        if any(tallies):
            rows.append((question, tallies[-1]["n"], [each["right"] / each["n"] for each in tallies]))
    return rows
