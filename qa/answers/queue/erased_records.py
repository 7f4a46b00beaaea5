"""A worker holds the records that it has read. After an erasure it empties its memory, and sweeps its disk."""

import logging
import math
import time

from patients.privacy.erased import erasures
from qa.answers.language_models import engines, lockers
from qa.answers.queue import jobs

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 600

_erasures_seen: int | None = None
_swept_at = -math.inf


def forget_erased() -> None:
    """Called before each piece of work. Memory is not kept by patient, and a worked example is in others' too."""
    global _erasures_seen, _swept_at
    count = erasures().count()
    if _erasures_seen not in (None, count):
        engines.unload()
    if count != _erasures_seen or time.monotonic() > _swept_at + SWEEP_SECONDS:
        try:
            lockers.sweep()
        except OSError as error:
            logger.warning("The records that are kept on disk could not be swept: %s.", error.strerror)
        _swept_at = time.monotonic()
    _erasures_seen = count


def wake_workers() -> None:
    for queue in jobs.live_workers().exclude(queue="").values_list("queue", flat=True):
        jobs.wake_queue(queue)
