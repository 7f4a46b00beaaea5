"""Which tunings wait for a host to run them. The checkpoint lies on the host that made it."""

import shutil

from django.conf import settings
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from ccqa_core import tasks
from qa.tuning.models import FOLDER_PREFIX, Tuning


def unattended() -> QuerySet[Tuning]:
    lapsed = Q(status=Tuning.Status.RUNNING, lease_until__lt=Now())
    return Tuning.objects.filter(Q(status=Tuning.Status.QUEUED) | lapsed).order_by("pk")


def claim(number: int) -> tasks.Claim[Tuning] | None:
    tasks.sweep(Tuning)
    return tasks.claim(Tuning.objects.filter(pk=number), stage=Tuning.Stage.LOADING, seconds_left=None)


def clear_away() -> None:
    """Removes from this host whatever was kept for tunings that have ended."""
    for folder in settings.CCQA_TUNE_FOLDER.glob(f"{FOLDER_PREFIX}*"):
        number = folder.name.removeprefix(FOLDER_PREFIX)
        if number.isdecimal() and not Tuning.objects.filter(pk=number, status__in=Tuning.PENDING).exists():
            shutil.rmtree(folder, ignore_errors=True)
