"""The confidence from which answers may go without review, derived to hold an error rate.

This is fixed-sequence testing. Thresholds are listed from strict to loose by the confidences alone, each
is tested at the full level, and the first failure ends the search. A threshold with too many errors is
then certified only if the first such one in the list passes its test, which has the chance that the site
allowed. It assumes that patients are independent, and that later ones are like those labelled.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from qa.stats.clustering import ErrorTally
from qa.stats.intervals import upper_bound

# A test has power once the allowed rate amounts to this many errors: 200 answers at 5 %.
ERRORS_AT_LIMIT = 10
# Each threshold takes in this many times the answers of the one before.
STEP = 1.08
# Labels have mistakes too, so planning expects this share of the allowed rate from the surest answers.
NOISE = 0.4
# The expected margin, in standard errors, at which the first test is all but certain to pass.
SAFE_MARGIN = 4.5

LEAST_GROWTH = 1.25
# Past this many times the labels at hand, more labels are no longer the remedy.
MOST_GROWTH = 10


class Reason(StrEnum):
    CERTIFIED = "certified"
    TOO_FEW_LABELS = "too_few_labels"
    TOO_MANY_ERRORS = "too_many_errors"


@dataclass(frozen=True)
class Threshold:
    value: float | None  # accept at this confidence or above; None accepts nothing
    accepted: int
    errors: int
    error_bound: float | None
    labels_needed: int  # an estimate of how many more labelled answers; 0 unless there are too few
    reason: Reason


def certify(
    confidences: Sequence[float],
    correct: Sequence[bool],
    patients: Sequence[str],
    max_error: float = 0.05,
    confidence: float = 0.95,
) -> Threshold:
    """Takes cross-fitted predictions. An answer with confidence 0 is never accepted."""
    if not len(confidences) == len(correct) == len(patients):
        raise ValueError("Each answer needs a confidence, an outcome and a patient.")
    if not (0 < max_error < 1 and 0 < confidence < 1):
        raise ValueError("The error and the confidence must be between 0 and 1.")
    answers = _Ranked.of(confidences, correct, patients)
    sizes = _sizes_to_test(answers, max_error)
    certified = None
    for size in sizes:
        tally = answers.tally(size)
        bound = _error_bound(tally, max_error, confidence)
        if bound > max_error:
            break
        value = float(answers.confidences[size - 1])
        certified = Threshold(value, size, int(tally.errors), bound, 0, Reason.CERTIFIED)
    if certified is not None:
        return certified

    growth = _growth_needed(answers, sizes[:1], max_error, confidence)
    if growth is not None:
        # A near miss would ask for a handful, which is as likely to miss again.
        needed = math.ceil((max(growth, LEAST_GROWTH) - 1) * len(confidences))
    elif not sizes:
        needed = _fewest(max_error) - len(answers.confidences)
    else:
        return Threshold(None, 0, 0, None, 0, Reason.TOO_MANY_ERRORS)
    return Threshold(None, 0, 0, None, needed, Reason.TOO_FEW_LABELS)


@dataclass(frozen=True)
class _Ranked:
    """The answers that could be accepted, surest first."""

    confidences: NDArray[np.float64]
    wrong: NDArray[np.bool_]
    patients: NDArray[np.intp]

    @classmethod
    def of(cls, confidences: Sequence[float], correct: Sequence[bool], patients: Sequence[str]) -> "_Ranked":
        values = np.asarray(confidences, dtype=float)
        if not np.all((values >= 0) & (values <= 1)):
            raise ValueError("Confidences must be from 0 to 1.")
        order = np.argsort(-values)[: np.count_nonzero(values)]
        _, numbers = np.unique(np.asarray(patients), return_inverse=True)
        return cls(values[order], ~np.asarray(correct, dtype=bool)[order], numbers[order])

    def with_ties(self, size: int) -> int:
        return int(np.count_nonzero(self.confidences >= self.confidences[size - 1]))

    def tally(self, size: int) -> ErrorTally:
        return ErrorTally.of(self.wrong[:size], self.patients[:size])


def _fewest(max_error: float) -> int:
    return math.ceil(ERRORS_AT_LIMIT / max_error)


def _sizes_to_test(answers: _Ranked, max_error: float) -> list[int]:
    """How many answers each threshold accepts. The proof rests on this never looking at an outcome."""
    total = len(answers.confidences)
    if total < _fewest(max_error):
        return []
    sizes = [answers.with_ties(_first_size(answers.confidences, max_error))]
    while sizes[-1] < total:
        sizes.append(answers.with_ties(min(total, math.ceil(sizes[-1] * STEP))))
    return sizes


def _first_size(confidences: NDArray[np.float64], max_error: float) -> int:
    """Start where the confidences themselves expect the test to pass most surely.

    Always starting at 200 answers would fail half the time at a true error of 2.3 %, however many labels
    there were. The start stays in the surer half, in case the confidences promise too much.
    """
    fewest = _fewest(max_error)
    sizes = np.arange(fewest, max(fewest, len(confidences) // 2) + 1)
    expected = np.cumsum(np.maximum(1 - confidences, NOISE * max_error))[sizes - 1]
    margins = (sizes * max_error - expected) / np.sqrt(sizes * max_error * (1 - max_error))
    return int(sizes[np.argmax(np.minimum(margins, SAFE_MARGIN))])


def _error_bound(tally: ErrorTally, max_error: float, confidence: float) -> float:
    effect = tally.design_effect(max_error)
    return upper_bound(tally.errors / effect, tally.answers / effect, confidence)


def _growth_needed(answers: _Ranked, tested: list[int], max_error: float, confidence: float) -> float | None:
    """How many times these labels would certify a threshold, if new ones went as these did."""
    total = len(answers.confidences)
    if total == 0:
        return None
    # Only a few shares are tried: the best of many would be a fluke.
    shares = [answers.with_ties(math.ceil(total * share)) for share in (0.25, 0.5, 0.75, 1)]
    growths = (_growth_to_pass(answers.tally(size), max_error, confidence) for size in {*shares, *tested})
    # A share that would pass as it stands was not in the list, and more labels would not put it there.
    useful = [growth for growth in growths if growth is not None and growth > 1]
    least = min(useful, default=None)
    return None if tested and least is not None and least > MOST_GROWTH else least


def _growth_to_pass(tally: ErrorTally, max_error: float, confidence: float) -> float | None:
    tally = tally.with_lone_errors(max(0.0, NOISE * max_error * tally.answers - tally.errors))
    growth = least = max(1.0, _fewest(max_error) / tally.answers)
    while _error_bound(tally.times(growth), max_error, confidence) > max_error:
        growth *= STEP
        if growth > least * MOST_GROWTH**2:
            return None
    return growth
