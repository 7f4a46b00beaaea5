"""What a run was asked to do once it is done."""

import logging
from collections.abc import Callable

from ccqa_core import tasks
from ccqa_core.errors import Refusal
from ccqa_core.messages import Message
from ccqa_core.outages import is_outage
from patients.audit import SYSTEM
from qa.answers.models import Job
from qa.evaluation.adjudication import adjudicate_run
from qa.evaluation.calibration import calibrate_run
from qa.evaluation.models import FollowUp, Item, Run
from qa.evaluation.trial import vouch_for_model

logger = logging.getLogger(__name__)

STEPS: dict[str, Callable[[Run], object]] = {
    FollowUp.Step.ADJUDICATE: lambda run: adjudicate_run(SYSTEM, run.pk),
    FollowUp.Step.CALIBRATE: lambda run: calibrate_run(SYSTEM, run.pk, run.max_error),
    FollowUp.Step.VOUCH: vouch_for_model,
}


def work_through() -> None:
    waited_for = Run.objects.filter(follow_ups__status=FollowUp.Status.QUEUED)
    unfinished = Item.objects.filter(run__in=waited_for, job__status__in=[*Job.PENDING, Job.Status.CANCELLED])
    while claim := tasks.claim_oldest(FollowUp.objects.exclude(run__in=unfinished.values("run"))):
        with claim.working():
            failure = _attempt(claim.task)
            claim.end(FollowUp.Status.FAILED if failure else FollowUp.Status.DONE, failure=failure)


def _attempt(follow_up: FollowUp) -> str:
    """Why it failed, if it did."""
    try:
        STEPS[follow_up.step](follow_up.run)
    except Refusal as refusal:
        return str(refusal)
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("Follow-up %s failed.", follow_up.pk)
        return Message("An unexpected error stopped the work ({error}). It is in the log.", error=type(error).__name__)
    return ""
