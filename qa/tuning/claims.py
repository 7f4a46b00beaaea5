"""Who runs a tuning: a claim with a lease, as for a job. The checkpoint lies on the host that made it."""

import datetime as dt
import shutil
import time
import uuid
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now

from qa.answers.queue import jobs
from qa.tuning.models import FOLDER_PREFIX, Tuning

# It is renewed at the pace of a job's.
LEASE = max(dt.timedelta(seconds=30), jobs.LEASE)
MAX_CRASHES = 3
KEPT_CRASHING = "Tuning stopped three times at the same place. The model may need more memory than there is."


@dataclass(frozen=True)
class Claim:
    tuning: Tuning
    since: float = field(default_factory=time.monotonic)

    def held(self) -> QuerySet[Tuning]:
        return Tuning.objects.filter(pk=self.tuning.pk, claim=self.tuning.claim, status=Tuning.Status.RUNNING)

    def renew(self) -> None:
        self.held().update(lease_until=Now() + LEASE)

    def end(self, status: Tuning.Status, **fields: Any) -> bool:
        return bool(self.held().update(status=status, finished_at=Now(), seconds_left=None, **fields))


def _lapsed() -> Q:
    return Q(status=Tuning.Status.RUNNING, lease_until__lt=Now())


def unattended() -> QuerySet[Tuning]:
    return Tuning.objects.filter(Q(status=Tuning.Status.QUEUED) | _lapsed()).order_by("pk")


def claim(number: int) -> Claim | None:
    own, token = Tuning.objects.filter(pk=number), uuid.uuid4()
    own.filter(_lapsed()).update(status=Tuning.Status.QUEUED, crashes=F("crashes") + 1)
    queued = own.filter(status=Tuning.Status.QUEUED)
    queued.filter(crashes__gte=MAX_CRASHES).update(
        status=Tuning.Status.FAILED, failure=KEPT_CRASHING, finished_at=Now()
    )
    queued.update(status=Tuning.Status.RUNNING, claim=token, lease_until=Now() + LEASE, stage=Tuning.Stage.LOADING)
    tuning = own.filter(claim=token).select_related("base").first()
    return Claim(tuning) if tuning else None


def clear_away() -> None:
    """Removes from this host whatever was kept for tunings that have ended."""
    for folder in settings.CCQA_TUNE_FOLDER.glob(f"{FOLDER_PREFIX}*"):
        number = folder.name.removeprefix(FOLDER_PREFIX)
        if number.isdecimal() and not Tuning.objects.filter(pk=number, status__in=Tuning.PENDING).exists():
            shutil.rmtree(folder, ignore_errors=True)
