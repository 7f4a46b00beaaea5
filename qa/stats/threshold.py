"""The confidence from which answers may go without review, derived to hold an error rate.

Answers are ranked by confidence, and a boundary says how many of the surest so many may be wrong. It is drawn
without a look at the outcomes, so that answers which err at the limit meet it anywhere with no more than the chance
that the site allows. The threshold is the loosest that meets it. So one wrong label among the surest ends nothing.
It assumes that patients are independent, and that later ones are like those labelled.
"""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrin, pdtr

from qa.stats.intervals import upper_bound

# Labels have mistakes too, so planning expects this share of the allowed rate from the surest answers.
NOISE = 0.4
# Until the allowed rate amounts to this many errors (200 answers at 5 %), the chance is too little to be divided.
ERRORS_TO_DIVIDE = 10
# How closely the chance is gathered where the confidences expect a pass, and the share kept in case they mislead.
FOCUS, HEDGE = 30, 0.1

# A near miss would ask for a handful, which is as likely to miss again.
LEAST_GROWTH = 1.25
# Past this many times the labels at hand, more labels are no longer the remedy.
MOST_GROWTH = 10


class Reason(StrEnum):
    CERTIFIED = "certified"
    TOO_FEW_LABELS = "too_few_labels"
    TOO_MANY_ERRORS = "too_many_errors"
    # Fitted by a release that did not store which answers were all-clears.
    FIT_AGAIN = "fit_again"
    STOPPED = "stopped"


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
    patients: Sequence[Hashable],
    max_error: float = 0.05,
    confidence: float = 0.95,
) -> Threshold:
    """Takes one question's cross-fitted predictions. An answer with confidence 0 is never accepted."""
    if not len(confidences) == len(correct) == len(patients):
        raise ValueError("Each answer needs a confidence, an outcome and a patient.")
    if not (0 < max_error < 1 and 0 < confidence < 1):
        raise ValueError("The error and the confidence must be between 0 and 1.")
    cuts = _Cuts.of(confidences, correct, patients, max_error)
    if cuts.worth.max(initial=0) >= fewest(0, max_error, confidence):
        boundary = _boundary(_spending(cuts, max_error, confidence), max_error)
        if len(passing := np.flatnonzero(cuts.errors_worth <= boundary[cuts.worth])):
            at = passing[-1]
            bound = upper_bound(cuts.errors_worth[at], cuts.worth[at], confidence)
            return Threshold(
                float(cuts.values[at]), int(cuts.sizes[at]), int(cuts.errors[at]), bound, 0, Reason.CERTIFIED
            )
    needed = _labels_needed(cuts, len(confidences), max_error, confidence)
    return Threshold(None, 0, 0, None, needed, Reason.TOO_FEW_LABELS if needed else Reason.TOO_MANY_ERRORS)


def fewest(errors: int, rate: float, confidence: float) -> int:
    """How many trials show a rate to be at most `rate`, if so many of them are errors: 59 with none, at 5 %."""
    return math.ceil(bdtrin(errors, 1 - confidence, rate))


def most_errors(trials: NDArray[np.intp], rate: float, confidence: float) -> NDArray[np.intp]:
    """The inverse of `fewest`, and -1 where even none would not show it."""
    needed = np.ceil(bdtrin(np.arange(trials.max() * rate + 2), 1 - confidence, rate))
    return np.searchsorted(needed, trials, side="right") - 1


def worth_of(patients: Sequence[Hashable]) -> NDArray[np.intp]:
    """For the first so many answers, how many independent ones they are worth if a patient's all go wrong together."""
    seen, squares = Counter[Hashable](), []
    for patient in patients:
        squares.append(2 * seen[patient] + 1)
        seen[patient] += 1
    return np.arange(1, len(patients) + 1) ** 2 // np.cumsum(squares, dtype=np.intp)


@dataclass(frozen=True)
class _Cuts:
    """Each threshold that there could be, the strictest first, with the answers that it would accept."""

    values: NDArray[np.float64]
    sizes: NDArray[np.intp]
    errors: NDArray[np.intp]
    # The same two, as so many independent answers.
    worth: NDArray[np.intp]
    errors_worth: NDArray[np.intp]
    # The error rate that the confidences expect.
    expected: NDArray[np.float64]

    @classmethod
    def of(
        cls, confidences: Sequence[float], correct: Sequence[bool], patients: Sequence[Hashable], max_error: float
    ) -> "_Cuts":
        values = np.asarray(confidences, dtype=float)
        if not np.all((values >= 0) & (values <= 1)):
            raise ValueError("Confidences must be from 0 to 1.")
        order = np.argsort(-values)[: np.count_nonzero(values)]
        values = values[order]
        last = np.flatnonzero(np.diff(values, append=0))  # of each tie
        sizes, worth = last + 1, worth_of([patients[at] for at in order])[last]
        errors = np.cumsum(~np.asarray(correct, dtype=bool)[order])[last]
        expected = np.cumsum(np.maximum(1 - values, NOISE * max_error))[last] / sizes
        return cls(values[last], sizes, errors, worth, -(-errors * worth // sizes), expected)


def _spending(cuts: _Cuts, max_error: float, confidence: float) -> NDArray[np.float64]:
    """By number of answers, the chance of a false pass that may have been spent. The proof needs it blind to errors."""
    allowed = most_errors(cuts.worth, max_error, confidence)
    worth, expected = cuts.worth[allowed >= 0], cuts.expected[allowed >= 0]
    passing = pdtr(allowed[allowed >= 0], expected * worth) + np.finfo(float).tiny
    shares = np.zeros(worth.max() + 1)
    if worth.max() * max_error < ERRORS_TO_DIVIDE:
        shares[worth[passing.argmax()]] = 1
    else:
        likely = worth * (passing / passing.max()) ** FOCUS
        np.add.at(shares, worth, (1 - HEDGE) * likely / likely.sum() + HEDGE * worth / worth.sum())
    return (1 - confidence) * np.cumsum(shares)


def _boundary(spending: NDArray[np.float64], max_error: float) -> NDArray[np.intp]:
    """By number of answers, the most errors that pass. Exact for answers that each err at the limit."""
    # By number of errors, the chance of having so many and not having passed yet.
    chances = np.zeros(len(spending) + 1)
    chances[0] = 1
    allowed, spent, boundary = -1, 0.0, [-1]
    for size in range(1, len(spending)):
        # Paths with more errors than this can never pass.
        live = chances[allowed + 1 : math.ceil(len(spending) * max_error) + 2]
        live[1:] += (live[:-1] - live[1:]) * max_error
        live[0] *= 1 - max_error
        while allowed + 1 < size * max_error and spent + chances[allowed + 1] <= spending[size]:
            allowed += 1
            spent += chances[allowed]
        boundary.append(allowed)
    return np.array(boundary)


def _labels_needed(cuts: _Cuts, labels: int, max_error: float, confidence: float) -> int:
    """If new ones went as these did. 0 if more would not help."""
    least = fewest(0, max_error, confidence)
    if not len(cuts.sizes):
        return least - labels if labels < least else least
    # Only a few shares are tried: the best of many would be a fluke.
    tried = np.searchsorted(cuts.sizes, cuts.sizes[-1] * np.array([0.25, 0.5, 0.75, 1]))
    growth = min(_growth_to_pass(cuts.errors_worth[at], cuts.worth[at], max_error, confidence) for at in tried)
    if cuts.worth.max() < least:
        growth = growth if math.isfinite(growth) else least / cuts.worth.max()
    elif growth > MOST_GROWTH:
        return 0
    else:
        growth = max(growth, LEAST_GROWTH)
    return math.ceil(round(labels * growth, 6)) - labels


def _growth_to_pass(errors: int, answers: int, max_error: float, confidence: float) -> float:
    most = max(answers, fewest(0, max_error, confidence)) * MOST_GROWTH
    sizes = np.arange(answers, most + 1)
    # Once the chance is divided, about half of it is at any one place.
    whole, half = (most_errors(sizes, max_error, each) for each in (confidence, (1 + confidence) / 2))
    allowed = np.where(sizes * max_error < ERRORS_TO_DIVIDE, whole, half)
    enough = sizes[errors * sizes <= allowed * answers]
    return float(enough[0] / answers) if len(enough) else math.inf
