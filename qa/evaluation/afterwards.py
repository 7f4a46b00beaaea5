"""What a run was asked to do once it is done."""

import logging
from collections.abc import Callable
from typing import Any

from django.dispatch import receiver

from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from qa.answers.models import Job
from qa.answers.queue.worker import work_done
from qa.evaluation.adjudication import adjudicate_run
from qa.evaluation.calibration import calibrate_run
from qa.evaluation.models import Run
from qa.evaluation.trial import vouch_for_model

logger = logging.getLogger(__name__)

STEPS: dict[str, Callable[[Run], object]] = {
    "adjudicate_when_done": lambda run: adjudicate_run(SYSTEM, run.pk),
    "calibrate_when_done": lambda run: calibrate_run(SYSTEM, run.pk, run.max_error),
    "vouch_when_done": vouch_for_model,
}


@receiver(work_done)
def follow_up_finished_runs(**_: Any) -> None:
    for field, step in STEPS.items():
        waiting = Run.objects.filter(**{field: True})
        for run in waiting.exclude(items__job__status__in=[*Job.PENDING, Job.Status.CANCELLED]):
            # The update is the claim: of several workers, one takes the step.
            if waiting.filter(pk=run.pk).update(**{field: False}):
                try:
                    step(run)
                except Refusal as refusal:
                    logger.warning("After run %s: %s", run.pk, refusal)
