"""What a running tuning tells its row, and learns from the database: to stop, or to give way."""

import resource
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models.functions import Now

from ccqa_core.tasks import Claim
from qa.answers.models import Job
from qa.answers.queue import jobs
from qa.pipeline.batch import peak_memory_mb
from qa.tuning.learning.course import Course
from qa.tuning.models import Tuning

LOOK_SECONDS, REPORT_SECONDS = 0.25, 2
# Work done, in records, before its pace says anything about the time left.
ENOUGH_WORK = 10


class Stopped(Exception):
    """It was cancelled, or another process has taken it over."""


def people_are_waiting() -> bool:
    asked = Job.objects.filter(priority__gt=Job.Priority.BATCH)
    if asked.filter(status=Job.Status.RUNNING, lease_until__gt=Now()).exists():
        return True
    return asked.filter(status=Job.Status.QUEUED).exists() and jobs.live_workers().exists()


class Watch:
    def __init__(self, claim: Claim[Tuning], course: Course, device: str, shown: Callable[[], None]) -> None:
        self._claim, self._course, self._device, self._shown = claim, course, device, shown
        self._since = time.monotonic()
        self._started, self._looked, self._reported, self._paused = time.monotonic(), 0.0, 0.0, 0.0

    def pause(self) -> None:
        """Between the model's layers, so that a long record holds nobody up."""
        if not settings.CCQA_TUNE_GIVES_WAY or (began := time.monotonic()) - self._looked < LOOK_SECONDS:
            return
        try:
            if people_are_waiting():
                while people_are_waiting():
                    self._report(stage=Tuning.Stage.GIVING_WAY)
                    time.sleep(LOOK_SECONDS)
                self._report(stage=self._course.stage)
        except DatabaseError:
            connection.close()
        self._looked = time.monotonic()
        self._paused += self._looked - began

    def advanced(self) -> None:
        if time.monotonic() - self._reported < REPORT_SECONDS:
            return
        self._reported = time.monotonic()
        course, left = self._course, self._course.work_left()
        done, worked = course.work_done, time.monotonic() - self._started - self._paused
        self._report(
            stage=course.stage,
            progress=1 - left / course.whole_work,
            seconds_left=left * worked / done if done >= ENOUGH_WORK else None,
            losses=course.place.losses,
            epochs=course.place.epochs,
            resources=self.resources(),
        )

    def saved(self) -> None:
        self._report(crashes=0)

    def resources(self) -> dict[str, Any]:
        """With those of the attempts before this one."""
        earlier, used = self._claim.task.resources, resource.getrusage(resource.RUSAGE_SELF)
        return {
            "device": self._device,
            "seconds": round(earlier.get("seconds", 0) + time.monotonic() - self._since),
            "processor_seconds": round(earlier.get("processor_seconds", 0) + used.ru_utime + used.ru_stime),
            "peak_memory_mb": max(earlier.get("peak_memory_mb", 0), peak_memory_mb()),
            "disk_mb": self._course.shelf.bytes // 2**20,
        }

    def _report(self, **fields: Any) -> None:
        """A database that is restarting is no reason to lose an hour's work."""
        try:
            if not self._claim.held().update(**fields):
                raise Stopped
            self._shown()
        except DatabaseError:
            connection.close()
