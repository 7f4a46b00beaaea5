"""The figures of a report. A figure of no answers is None, never NaN, so that it survives JSON."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

import numpy as np


@dataclass(frozen=True)
class Bin:
    low: float
    high: float
    n: int
    right: int
    confidence: float | None
    accuracy: float | None


@dataclass(frozen=True)
class Reliability:
    bins: tuple[Bin, ...]
    ece: float
    mce: float
    bias: float  # mean confidence minus accuracy: above 0 is too sure


@dataclass(frozen=True)
class CoveragePoint:
    threshold: float
    accepted: int
    errors: int
    coverage: float
    error: float


def confusion(truths: Sequence[str], answers: Sequence[str | None]) -> Counter[tuple[str, str | None]]:
    """Counts by (truth, answer). An item that failed has the answer None."""
    return Counter(zip(truths, answers, strict=True))


def macro_f1(truths: Sequence[str], answers: Sequence[str | None]) -> float | None:
    """Over the labels that were true or were given. No answer is a miss, not a class."""
    cells = confusion(truths, answers)
    uses = Counter(label for label in (*truths, *answers) if label is not None)
    return fmean(2 * cells[label, label] / n for label, n in uses.items()) if uses else None


def reliability(confidences: Sequence[float], correct: Sequence[bool], bins: int = 10) -> Reliability | None:
    """Equal bins, each holding its lower edge; the last holds 1 too."""
    edges = [step / bins for step in range(bins + 1)]
    members: list[list[tuple[float, bool]]] = [[] for _ in range(bins)]
    for confidence, right in zip(confidences, correct, strict=True):
        members[bisect_right(edges, confidence, 1, bins) - 1].append((confidence, right))
    filled = tuple(_bin(edges[at], edges[at + 1], members[at]) for at in range(bins))
    gaps = [
        (each.n / len(confidences), each.confidence - each.accuracy)
        for each in filled
        if each.confidence is not None and each.accuracy is not None
    ]
    if not gaps:
        return None
    return Reliability(
        bins=filled,
        ece=sum(share * abs(gap) for share, gap in gaps),
        mce=max(abs(gap) for _, gap in gaps),
        bias=sum(share * gap for share, gap in gaps),
    )


def brier(probabilities: Sequence[Mapping[str, float]], truths: Sequence[str]) -> float | None:
    """Multi-class, from 0 to 2. A truth that was not on offer had probability 0."""
    scores = [
        (1 - given.get(truth, 0.0)) ** 2 + sum(p**2 for option, p in given.items() if option != truth)
        for given, truth in zip(probabilities, truths, strict=True)
    ]
    return fmean(scores) if scores else None


def error_against_coverage(confidences: Sequence[float], correct: Sequence[bool]) -> list[CoveragePoint]:
    """A point for each distinct confidence, surest first: no threshold can part a tie."""
    surest_first = sorted(zip(confidences, correct, strict=True), reverse=True)
    points = []
    accepted = errors = 0
    for threshold, tied in groupby(surest_first, key=lambda pair: pair[0]):
        for _, right in tied:
            accepted += 1
            errors += not right
        points.append(
            CoveragePoint(float(threshold), accepted, errors, accepted / len(surest_first), errors / accepted)
        )
    return points


def quartiles(lengths: Sequence[float]) -> list[int]:
    """The quartile of each length, from 1 (shortest) to 4. Equal lengths share one."""
    if len(lengths) == 0:
        return []
    edges = np.quantile(lengths, [0.25, 0.5, 0.75]).tolist()
    return [bisect_left(edges, length) + 1 for length in lengths]


def _bin(low: float, high: float, members: Sequence[tuple[float, bool]]) -> Bin:
    if not members:
        return Bin(low, high, 0, 0, None, None)
    right = sum(bool(right) for _, right in members)
    return Bin(low, high, len(members), right, fmean(value for value, _ in members), right / len(members))
