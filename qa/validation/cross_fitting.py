"""A calibrator's labelled answers, each as a fit that never saw its patient makes it."""

import math
from dataclasses import dataclass

from django.db.models import Count, Sum
from django.shortcuts import get_object_or_404

from patients import access
from patients.audit import Actor
from patients.roles import EVALUATES
from qa.answers.models import Calibrator
from qa.answers.sets import current_version
from qa.evaluation import runs
from qa.evaluation.computations import Work
from qa.evaluation.evidence import Evidence, evidence_of
from qa.evaluation.models import Item, Run
from qa.stats.calibration import Example, Observation, Prediction, cross_fit
from qa.stats.certificate import Outcome


@dataclass(frozen=True)
class CrossFitted:
    evidence: Evidence
    observation: Observation
    value: str
    confidence: float
    # As its certificate counted it. None where today's fit is no longer the one that was certified.
    accepted: bool | None

    @property
    def item(self) -> Item:
        return self.evidence.item

    @property
    def right(self) -> bool:
        return self.value == self.item.label.value


@dataclass(frozen=True)
class CalibratorWork(Work):
    calibrator_id: int

    @property
    def calibrator(self) -> Calibrator:
        return Calibrator.objects.get(pk=self.calibrator_id)

    @property
    def run(self) -> Run | None:
        return _run_of(self.calibrator_id)

    def inputs(self) -> object:
        run = self.run
        return run and [run.items.aggregate(Count("pk"), Sum("label")), current_version(run.question_set).digest]

    def is_small(self) -> bool:
        return not (run := self.run) or runs.is_small([run.pk])


def open_calibrator(actor: Actor, calibrator_id: int) -> tuple[Calibrator, Run | None]:
    """With the run that it was fitted on, all of whose patients the actor must be able to see."""
    access.require_role(actor, EVALUATES, "view_evaluation")
    calibrator = get_object_or_404(Calibrator.objects.defer("outcomes"), pk=calibrator_id)
    run = _run_of(calibrator.pk)
    return calibrator, runs.open_run(actor, run.pk) if run else None


def cross_fitted(calibrator: Calibrator, run: Run | None) -> list[CrossFitted]:
    """A calibrator keeps nothing that leads to a patient's answer, so its fit is made again."""
    patients = set(calibrator.patients.values_list("pk", flat=True))
    scored = [
        (each, each.observation)
        for each in (evidence_of(run) if run else ())
        if each.observation and each.item.job.key in calibrator.covers and each.item.job.version.patient_id in patients
    ]
    predictions = (
        cross_fit([Example(seen, each.item.label.value, each.patient) for each, seen in scored]) if scored else []
    )
    return [
        CrossFitted(each, seen, prediction.answer, prediction.confidence, accepted)
        for (each, seen), prediction, accepted in zip(
            scored, predictions, _accepted(calibrator, predictions), strict=True
        )
    ]


def _run_of(calibrator_id: int) -> Run | None:
    return Run.objects.filter(calibrators=calibrator_id).order_by("pk").first()


def _accepted(calibrator: Calibrator, predictions: list[Prediction]) -> list[bool] | list[None]:
    stored = [(key, Outcome(*row)) for key, *row in calibrator.outcomes]
    if len(stored) != len(predictions) or not all(
        math.isclose(then.confidence, now.confidence, abs_tol=1e-6)
        for (_key, then), now in zip(stored, predictions, strict=True)
    ):
        return [None] * len(predictions)
    # As they were made: a stop since then does not change what the labels showed.
    made = Calibrator(certificates=calibrator.certificates)
    least = {
        (key, clear): made.certificate(key).threshold_for(clear) for key in calibrator.covers for clear in (False, True)
    }
    return [each.acceptable and each.confidence >= (least[key, each.all_clear] or math.inf) for key, each in stored]
