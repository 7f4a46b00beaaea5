"""Ends a child that makes no progress, and Celery starts another. It runs in the parent, which no engine can hang."""

import logging
import os
import signal
import time
from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings

from ccqa_core import progress
from ccqa_core.progress import Signs

logger = logging.getLogger(__name__)

LOOK_SECONDS = 1
# A step that was ended may only have been slow. So the patience then doubles, up to so many times, for a day.
MOST_LEEWAY, LEEWAY_LOOKS = 8, 24 * 3600 // LOOK_SECONDS


@dataclass
class Watch:
    """It counts its own looks and reads no clock, so a host that was suspended wakes with nothing held against it."""

    patience: float
    _steps: int = -1
    _pulses: int = -1
    _without_step: int = 0
    _without_pulse: int = 0
    _leeway: int = 1
    _leeway_looks: int = 0

    def finds_stalled(self, seen: Signs) -> bool:
        self._without_step = self._without_step + 1 if seen.weight and seen.steps == self._steps else 0
        self._without_pulse = self._without_pulse + 1 if seen.pulses == self._pulses else 0
        self._steps, self._pulses = seen.steps, seen.pulses
        self._leeway_looks -= 1
        if self._leeway_looks < 0 and not self._without_step:
            self._leeway = 1
        patience = self.patience * self._leeway
        return self._without_pulse > patience or self._without_step > patience * max(seen.weight, 1)

    def give_leeway(self) -> None:
        self._leeway, self._leeway_looks = min(2 * self._leeway, MOST_LEEWAY), LEEWAY_LOOKS


def keep_watch() -> None:
    watch = Watch(settings.CCQA_STALL_SECONDS / LOOK_SECONDS)
    while True:
        time.sleep(LOOK_SECONDS)
        signs = progress.signs
        pid = signs.pid
        with suppress(OSError):
            # The id of a child that has died may be another process's by now.
            if watch.finds_stalled(signs) and pid and not signs.stalled and os.getpgid(pid) == os.getpgid(0):
                signs.stalled = True
                os.kill(pid, signal.SIGKILL)
                watch.give_leeway()
                logger.error("The worker made no progress, and is replaced.")


def keep_pulsing() -> None:
    """For a thread of the child."""
    while True:
        progress.signs.pulses += 1
        time.sleep(LOOK_SECONDS / 2)
