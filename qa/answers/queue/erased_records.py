"""A worker's memory holds the records that it has read. After an erasure it lets go of them all."""

from patients.privacy.erased import erasures
from qa.answers.language_models import engines
from qa.answers.queue import jobs

_erasures_seen: int | None = None


def forget_erased() -> None:
    """Called before each piece of work. States are not kept by patient, and a worked example is in others' too."""
    global _erasures_seen
    count = erasures().count()
    if _erasures_seen not in (None, count):
        engines.unload()
    _erasures_seen = count


def wake_workers() -> None:
    for queue in jobs.live_workers().exclude(queue="").values_list("queue", flat=True):
        jobs.wake_queue(queue)
