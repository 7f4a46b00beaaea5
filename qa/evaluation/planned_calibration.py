"""Calibrating as a run's plan says, where that is one of several tests that share the site's confidence."""

from django.db import transaction

from patients.audit import Actor
from qa.answers.models import Calibrator
from qa.evaluation.calibration import calibrate_run, check_can_calibrate, fit_on, usable_evidence
from qa.evaluation.models import Run
from qa.evaluation.runs import open_run


def calibrate_as_planned(actor: Actor, run: Run) -> Calibrator:
    """A planned test rests on its own sample alone, and so takes no scores from the model's tuning."""
    if run.error_confidence is None:
        return calibrate_run(actor, run.pk, run.max_error)
    check_can_calibrate(open_run(actor, run.pk, "calibrate"), run.max_error)
    store = fit_on(actor, usable_evidence(run), run.max_error, confidence=run.error_confidence)
    with transaction.atomic():
        calibrator = store()
        run.calibrators.add(calibrator)
    return calibrator
