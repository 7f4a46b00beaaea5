"""The calibrator for free answers: a regularised logistic regression over named features."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean, pstdev
from typing import Any

import numpy as np
from scipy.special import expit

from qa.stats.calibration.folds import split_by_patient
from qa.stats.calibration.logit import ConditionalLogit, Prior

FORMAT = 1
# Even the intercept is shrunk, so that a handful of right answers does not give certainty.
INTERCEPT = Prior(spread=2.0)
SLOPE = Prior(spread=1.0)

FreeExample = tuple[Mapping[str, float], bool]


@dataclass(frozen=True)
class Term:
    mean: float
    spread: float
    lowest: float
    highest: float
    slope: float = 0.0

    def standardised(self, value: float | None) -> float:
        """A missing value counts as the mean, and nothing is extrapolated beyond the values seen."""
        if value is None or math.isnan(value):
            return 0.0
        return (min(max(value, self.lowest), self.highest) - self.mean) / self.spread


@dataclass(frozen=True)
class FreeCalibrator:
    intercept: float
    terms: dict[str, Term]

    def predict(self, features: Mapping[str, float]) -> float:
        """The probability that the answer is right."""
        evidence = sum(term.slope * term.standardised(features.get(name)) for name, term in self.terms.items())
        return float(expit(self.intercept + evidence))

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "FreeCalibrator":
        if stored.get("format") != FORMAT:
            raise ValueError(f"This calibrator has format {stored.get('format')}, not {FORMAT}. Fit it again.")
        return cls(stored["intercept"], {name: Term(**term) for name, term in stored["terms"].items()})


def fit_free(examples: Sequence[FreeExample]) -> FreeCalibrator:
    """Takes each answer's features, and whether it was judged right."""
    if not examples:
        return FreeCalibrator(0.0, {})
    terms = _describe([features for features, _ in examples])
    # Logistic regression is a choice between two rows: zeros for wrong, the features for right.
    design = np.zeros((2 * len(examples), 1 + len(terms)))
    design[1::2] = [
        [1.0, *(term.standardised(features.get(name)) for name, term in terms.items())] for features, _ in examples
    ]
    chosen = [int(right) for _, right in examples]
    model = ConditionalLogit(design, [2] * len(examples), chosen, [INTERCEPT, *[SLOPE] * len(terms)])
    intercept, *slopes = model.solve().tolist()
    return FreeCalibrator(
        intercept,
        {name: replace(terms[name], slope=slope) for name, slope in zip(terms, slopes, strict=True)},
    )


def cross_fit_free(examples: Sequence[FreeExample], patients: Sequence[str], folds: int = 10) -> list[float]:
    """A confidence for each example, in order, from a calibrator that never saw its patient."""
    if len(examples) != len(patients):
        raise ValueError("Each example needs a patient.")
    confidences = [0.0] * len(examples)
    for fitting, held_out in split_by_patient(patients, folds):
        calibrator = fit_free([examples[at] for at in fitting])
        for at in held_out:
            confidences[at] = calibrator.predict(examples[at][0])
    return confidences


def _describe(rows: Sequence[Mapping[str, float]]) -> dict[str, Term]:
    terms = {}
    for name in sorted({name for row in rows for name in row}):
        values = [float(row[name]) for row in rows if math.isfinite(row.get(name, math.nan))]
        if len(set(values)) > 1:
            terms[name] = Term(fmean(values), pstdev(values), min(values), max(values))
    return terms
