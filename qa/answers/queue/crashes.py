"""Workers that ended unasked. Each is replaced at once, so that one which keeps crashing would look alive."""

import datetime as dt
import socket
from contextlib import suppress

from django.db import Error
from django.db.models import Count, QuerySet
from django.db.models.functions import Now

from ccqa_core.messages import Message
from qa.answers.models import Job, Worker, WorkerCrash
from qa.answers.queue.worker_names import local_pid

# One question that kills its worker does so twice, and then fails.
TOO_MANY = 3
WINDOW = dt.timedelta(minutes=15)


def note(cause: WorkerCrash.Cause, pid: int = 0, reason: str = "") -> None:
    """Of this host. The jobs of the process `pid` need not wait for their leases to run out.

    They carry llama.cpp's `reason` to the sweep, which keeps it for those that it gives up.
    """
    failure = reason and Message(
        "The worker stopped twice while answering this. llama.cpp says: {reason}", reason=reason
    )
    with suppress(Error):  # a database that is away shows by itself
        WorkerCrash.objects.filter(at__lt=Now() - WINDOW).delete()
        WorkerCrash.objects.create(host=socket.gethostname(), cause=cause, at=Now())
        names = [name for name in Worker.objects.values_list("name", flat=True) if local_pid(name) == pid]
        Job.objects.filter(status=Job.Status.RUNNING, worker__in=names).update(lease_until=Now(), failure=failure)
        Worker.objects.filter(name__in=names).delete()


def recent() -> QuerySet[WorkerCrash]:
    return WorkerCrash.objects.filter(at__gt=Now() - WINDOW)


def crashing_hosts() -> dict[str, int]:
    """With the number of their recent crashes."""
    counts = recent().values_list("host").annotate(count=Count("pk")).order_by("host")
    return dict(counts.filter(count__gte=TOO_MANY))
