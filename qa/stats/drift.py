"""A test of an error rate that may be looked at after every outcome: Page's CUSUM, which is an e-detector.

The evidence is the largest likelihood ratio, over every point at which a drift might have begun, of twice the limit
against the limit. It never falls below 1, so a long good record earns no credit that a later drift must use up.
A test that kept such credit could bound its false alarms for all time, but would be slower the longer it had run.
"""

from collections.abc import Iterable
from dataclasses import dataclass

# As high as still catches a drift from 5 % to 15 % within 100 outcomes in over 90 %: see benchmarks/drift.py.
ALARM = 25.0
# Only so that it stays a finite number.
_CEILING = 1e12


@dataclass(frozen=True)
class Evidence:
    """That the error is over its limit: at the last known outcome, and the most that there has been."""

    now: float = 1.0
    peak: float = 1.0

    @property
    def alarming(self) -> bool:
        return self.peak >= ALARM


def factors(limit: float) -> tuple[float, float]:
    """What a right and a wrong outcome multiply the evidence by. Within the limit their mean is at most 1."""
    if not 0 < limit < 1:
        raise ValueError(f"The limit must be between 0 and 1, not {limit}.")
    drifted = min(2 * limit, (1 + limit) / 2)
    return (1 - drifted) / (1 - limit), drifted / limit


def evidence(wrong: Iterable[bool | None], limit: float) -> Evidence:
    """Takes outcomes in the order in which they were drawn, with None for one that is not known yet.

    That counts as right. Errors tend to be found first, and so could otherwise raise an alarm that the whole would not.
    """
    if_right, if_wrong = factors(limit)
    running = now = peak = 1.0
    for outcome in wrong:
        running = min(max(1.0, running * (if_wrong if outcome else if_right)), _CEILING)
        if outcome is not None:
            now, peak = running, max(peak, running)
    return Evidence(now, peak)
