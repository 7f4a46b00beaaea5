"""Calibrates a candidate afresh, while leaving patients to compare it on."""

import math
from collections import Counter
from dataclasses import dataclass
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from ccqa_core import tasks
from ccqa_core.errors import Refusal
from patients.audit import Actor
from qa.evaluation import follow_ups, runs
from qa.evaluation.barred import barred_patients
from qa.evaluation.calibration import MIN_PATIENTS, calibrate_run
from qa.evaluation.models import FollowUp
from qa.evaluation.runs import RunOptions, start_run
from qa.promotion.contests import Contest
from qa.promotion.models import Recalibration


@dataclass(frozen=True)
class Offer:
    keys: list[str]
    patients: list[UUID]
    # How many patients the comparison is then left with.
    remaining: int


def offer_for(contest: Contest) -> Offer | None:
    """For the labelled questions that it has no calibrator for. None if there are none, or too few patients.

    Patients whom the comparison cannot use go first, and others are added until half of all are taken.
    """
    barred, covered = barred_patients(contest.candidate), contest.calibrated_keys(contest.candidate)
    labels = [each for each in contest.pool if each.version.patient_id not in barred and each.key not in covered]
    patients = {label.version.patient.public_id for label in labels}
    unseen = {label.version.patient.public_id for label in contest.labels}
    spent = patients - unseen
    more = max(math.ceil(len(patients) / 2), MIN_PATIENTS) - len(spent)
    # The opaque ids are random, so their order is a draw that stays the same.
    chosen = spent | set(sorted(patients & unseen)[: max(more, 0)])
    counts = Counter(label.key for label in labels if label.version.patient.public_id in chosen)
    keys = [key for key in contest.questions.questions if counts[key] >= MIN_PATIENTS]
    remaining = len(unseen - chosen)
    return Offer(keys, sorted(chosen), remaining) if keys and remaining and not contest.recalibration else None


@transaction.atomic
def start_recalibration(actor: Actor, contest: Contest) -> None:
    """Does nothing if one is under way, or the candidate needs none."""
    if offer := offer_for(contest):
        plan = RunOptions(contest.candidate.name, None, contest.questions.name, offer.keys, offer.patients)
        Recalibration.objects.create(run=start_run(actor, plan))
    elif not (contest.recalibration or contest.calibrated_keys(contest.candidate)):
        message = _(
            "Calibrating %(model)s takes %(least)s labelled patients that it did not learn from, "
            "and others to compare it on. Label more patients."
        )
        raise Refusal(message % {"model": contest.candidate.name, "least": MIN_PATIENTS})


def finish_recalibration(actor: Actor, recalibration: Recalibration, *, wait: bool = True) -> str:
    """Fits the calibrator on its finished run. Returns why that failed, if it did.

    Without `wait` a large run is left to a worker, and a later call finds the outcome.
    """
    run = recalibration.run
    ordered = run.follow_ups.filter(step=FollowUp.Step.CALIBRATE).first()
    if not wait and not runs.is_small([run.pk]):
        ordered = ordered or follow_ups.order(actor, run, FollowUp.Step.CALIBRATE)
        if ordered.is_pending:
            return ""
    if ordered and not ordered.is_pending:
        recalibration.failure = ordered.failure
    else:
        tasks.cancel(run.follow_ups.filter(step=FollowUp.Step.CALIBRATE))
        try:
            calibrate_run(actor, run.pk)
        except Refusal as refusal:
            recalibration.failure = str(refusal)
    recalibration.ended = True
    recalibration.save()
    return recalibration.failure
