"""What is done with a run once its questions have ended, and the process that does it where the run is large."""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from django.db import transaction
from django.db.models import QuerySet

from ccqa_core import tasks
from patients.audit import SYSTEM, Actor
from qa.answers.models import Job
from qa.answers.queue import jobs
from qa.evaluation import computations
from qa.evaluation.adjudication import adjudicate_run
from qa.evaluation.attempts import failure_of
from qa.evaluation.models import Computation, FollowUp, Item, Run
from qa.evaluation.planned_calibration import calibrate_as_planned
from qa.evaluation.runs import is_small, regrade_run
from qa.evaluation.trial import vouch_for_model

STEPS: dict[str, Callable[[Actor, Run], object]] = {
    FollowUp.Step.ADJUDICATE: lambda actor, run: adjudicate_run(actor, run.pk),
    FollowUp.Step.CALIBRATE: calibrate_as_planned,
    FollowUp.Step.REGRADE: regrade_run,
    FollowUp.Step.VOUCH: lambda actor, run: vouch_for_model(run),
}
# So that a process which cannot even start is not tried again after every answer.
RETRY_SECONDS = 30

_process: subprocess.Popen[bytes] | None = None
_started_at = 0.0


@transaction.atomic
def order(actor: Actor, run: Run, step: str, max_error: float | None = None) -> FollowUp:
    """A step that a person asks for. A second click joins the first."""
    Run.objects.select_for_update().get(pk=run.pk)
    same = run.follow_ups.filter(step=step)
    # One that was planned with the run would wait for ever if the run was cancelled.
    same.filter(status=FollowUp.Status.QUEUED, asked_by=None).delete()
    if waiting := same.filter(status__in=FollowUp.PENDING).first():
        return waiting
    same.delete()
    if max_error:
        Run.objects.filter(pk=run.pk).update(max_error=max_error)
    transaction.on_commit(jobs.wake_worker)
    return run.follow_ups.create(step=step, asked_by=actor.user, asked_from=actor.address)


def work_through() -> None:
    """For a worker. What is large goes to a process of its own, so that no question waits and its memory comes back."""
    tasks.sweep(FollowUp)
    tasks.sweep(Computation)
    large = False
    for follow_up in _due().select_related("run").order_by("pk"):
        if is_small([follow_up.run_id]):
            take_steps(follow_up.run)
        else:
            large = True
    if large or Computation.objects.filter(status=Computation.Status.QUEUED).exists():
        _start_process()


def work_here() -> None:
    """All that waits, whatever its size."""
    take_steps()
    computations.work_through()


def take_steps(run: Run | None = None) -> None:
    while claim := tasks.claim_oldest(_due().filter(run=run) if run else _due()):
        task = claim.task
        with claim.working():
            failure = failure_of(task, partial(_take, task))
            claim.end(FollowUp.Status.FAILED if failure else FollowUp.Status.DONE, failure=failure)


def _take(follow_up: FollowUp) -> None:
    actor = Actor(follow_up.asked_by, follow_up.asked_from) if follow_up.asked_by else SYSTEM
    STEPS[follow_up.step](actor, follow_up.run)


def _due() -> QuerySet[FollowUp]:
    """What was planned with a run waits for the whole of it. A person may ask for a step on a cancelled one."""
    queued = FollowUp.objects.filter(status=FollowUp.Status.QUEUED)
    waited_for = Run.objects.filter(pk__in=queued.filter(asked_by=None).values("run"))
    unfinished = Item.objects.filter(run__in=waited_for, job__status__in=[*Job.PENDING, Job.Status.CANCELLED])
    return queued.exclude(asked_by=None, run__in=unfinished.values("run"))


def _start_process() -> None:
    global _process, _started_at
    if _process and (
        _process.poll() is None or (_process.returncode and time.monotonic() < _started_at + RETRY_SECONDS)
    ):
        return
    command = [sys.executable, "-m", "ccqa_site", "runs", "work"]
    root = Path(__file__).parents[2]
    _process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, cwd=root)
    _started_at = time.monotonic()
