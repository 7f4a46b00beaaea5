"""Calibrating as a run's plan says, where that is one of several tests that share the site's confidence."""

from collections import Counter

from django.db import transaction
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.audit import Actor
from qa.answers.models import Calibrator
from qa.evaluation.barred import without_barred
from qa.evaluation.calibration import MIN_PATIENTS, calibrate_run, check_can_calibrate, fit_on
from qa.evaluation.evidence import evidence_of
from qa.evaluation.models import Run
from qa.evaluation.runs import open_run


def calibrate_as_planned(actor: Actor, run: Run) -> Calibrator:
    """A planned test rests on its own sample alone, and so takes no scores from the model's tuning."""
    if run.error_confidence is None:
        return calibrate_run(actor, run.pk, run.max_error)
    check_can_calibrate(open_run(actor, run.pk, "calibrate"), run.max_error)
    scored = [each for each in evidence_of(run) if each.current]
    scored = without_barred(run.model, scored, lambda each: each.item.job.version.patient_id)[0]
    labels = Counter(each.item.job.key for each in scored)
    if not (usable := [each for each in scored if labels[each.item.job.key] >= MIN_PATIENTS]):
        message = _("No question has %(least)s labels that the model has answered with today's prompts.")
        raise Refusal(message % {"least": MIN_PATIENTS})
    store = fit_on(actor, usable, run.max_error, confidence=run.error_confidence)
    with transaction.atomic():
        calibrator = store()
        run.calibrators.add(calibrator)
    return calibrator
