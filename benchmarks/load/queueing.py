"""How long questions wait when they come at random to several workers."""

import itertools
import math
from dataclasses import dataclass


def chance_of_waiting(workers: int, busy: float) -> float:
    """Erlang's C. `busy` is how many workers are busy on average: arrivals a second times the service time."""
    if busy >= workers:
        return 1.0
    blocked = 1.0  # Erlang's B, by its recurrence, which no factorial can overflow
    for count in range(1, workers + 1):
        blocked = busy * blocked / (count + busy * blocked)
    return blocked / (1 - busy / workers * (1 - blocked))


@dataclass(frozen=True)
class Queue:
    """Exact for exponential service times. For others the wait is scaled by their spread (Allen and Cunneen)."""

    arrivals_a_second: float
    service_seconds: float
    # The variance of the service time, over the square of its mean.
    spread: float
    workers: int

    @property
    def busy(self) -> float:
        return self.arrivals_a_second * self.service_seconds

    @property
    def mean_wait(self) -> float:
        return chance_of_waiting(self.workers, self.busy) * self._mean_wait_if_any

    def wait_at(self, share: float) -> float:
        """The wait that this share of the questions stay within."""
        waiting = chance_of_waiting(self.workers, self.busy)
        return self._mean_wait_if_any * math.log(waiting / (1 - share)) if waiting > 1 - share else 0.0

    @property
    def _mean_wait_if_any(self) -> float:
        spare = self.workers - self.busy
        return self.service_seconds * (1 + self.spread) / (2 * spare) if spare > 0 else math.inf


def smallest_queue(arrivals_a_second: float, service_seconds: float, spread: float, wait: float, share: float) -> Queue:
    """With the fewest workers that keep this share of the questions within the wait."""
    counts = itertools.count(math.floor(arrivals_a_second * service_seconds) + 1)
    queues = (Queue(arrivals_a_second, service_seconds, spread, count) for count in counts)
    return next(queue for queue in queues if queue.wait_at(share) <= wait)
