"""How soon the watch stops a question whose error has drifted, and how often it stops one that keeps its promise.

python -m benchmarks.drift
"""

import argparse

import numpy as np
from numpy.typing import NDArray

from qa.stats import drift
from qa.stats.intervals import clopper_pearson

ERROR_LIMIT, MISS_LIMIT = 0.05, 0.02
WITHIN = 100


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.drift", description=__doc__.partition("\n")[0])
    parser.add_argument("--sites", type=int, default=20_000, help="simulated for each figure")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    sites = Sites(options.sites, np.random.default_rng(options.seed))
    print(f"Caught within {WITHIN} audited answers of the drift, and the median number that it took")
    for before, good, after in [
        *((0.0, 0, after) for after in (0.10, 0.15, 0.25)),
        *((before, 500, 0.15) for before in (0.0, 0.02, 0.05)),
    ]:
        stops = sites.stops([(before, good), (after, 5 * WITHIN)], ERROR_LIMIT) - good
        running = stops[stops > 0]
        print(f"  {good} at {before:.0%}, then {after:.0%}: {_share(running <= WITHIN)}, {np.median(running):.0f}")
    print("False stops within 100 and 1,000 audited answers")
    for error in (0.05, 0.03, 0.02):
        stops = sites.stops([(error, 1000)], ERROR_LIMIT)
        print(f"  at {error:.0%}: {_share(stops <= 100)}, {_share(stops <= 1000)}")
    print("False all-clears: stopped within 100 and 1,000 drawn findings")
    for missed in (0.01, 0.02, 0.06, 0.10):
        stops = sites.stops([(missed, 1000)], MISS_LIMIT)
        print(f"  at {missed:.0%}: {_share(stops <= 100)}, {_share(stops <= 1000)}")
    print(f"Other alarms: 15 % caught within {WITHIN}, and false stops within 1,000 at 5 % and 3 %")
    for alarm in (15, 50, 100):
        caught = sites.stops([(0.15, WITHIN)], ERROR_LIMIT, alarm) <= WITHIN
        false = (_share(sites.stops([(error, 1000)], ERROR_LIMIT, alarm) <= 1000) for error in (0.05, 0.03))
        print(f"  {alarm}: {_share(caught)}, {', '.join(false)}")


class Sites:
    """Runs `drift.evidence` for many sites at once."""

    def __init__(self, count: int, random: np.random.Generator) -> None:
        self.count, self.random = count, random

    def stops(self, spells: list[tuple[float, int]], limit: float, alarm: float = drift.ALARM) -> NDArray[np.float64]:
        """Takes each spell's error and length. Gives the verdict at which each site stops, or infinity."""
        errors = [error for error, length in spells for _ in range(length)]
        return first_alarms(self.random.random((len(errors), self.count)) < np.array(errors)[:, None], limit, alarm)


def first_alarms(wrong: NDArray[np.bool_], limit: float, alarm: float = drift.ALARM) -> NDArray[np.float64]:
    """`wrong` has a row for each verdict, and a column for each site."""
    if_right, if_wrong = drift.factors(limit)
    evidence, stops = np.ones(wrong.shape[1]), np.full(wrong.shape[1], np.inf)
    for number, row in enumerate(wrong, 1):
        evidence = np.clip(evidence * np.where(row, if_wrong, if_right), 1, alarm)
        stops[(evidence >= alarm) & (stops > number)] = number
    return stops


def _share(hits: NDArray[np.bool_]) -> str:
    low, high = clopper_pearson(int(hits.sum()), len(hits))
    return f"{hits.mean():.1%} ({low * 100:.1f}–{high * 100:.1f})"


if __name__ == "__main__":
    main()
