"""A conditional logit with a normal prior on each weight."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Prior:
    spread: float
    mean: float = 0.0
    never_negative: bool = False


class ConditionalLogit:
    """Choices among consecutive rows of `design`, a dense or sparse matrix with a column for each prior.

    Choice i is among `sizes[i]` rows, and the one at `chosen[i]` among them was right.
    """

    def __init__(self, design: Any, sizes: Sequence[int], chosen: Sequence[int], priors: Sequence[Prior]) -> None:
        self.design = design
        self.transposed = design.T
        self.sizes = np.array(sizes)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.chosen = self.starts + np.array(chosen)
        self.means = np.array([prior.mean for prior in priors])
        self.spreads = np.array([prior.spread for prior in priors])
        self.lowest = np.array([0.0 if prior.never_negative else -np.inf for prior in priors])

    def loss_and_gradient(self, weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        utilities = self.design @ weights
        utilities -= np.repeat(np.maximum.reduceat(utilities, self.starts), self.sizes)
        odds = np.exp(utilities)
        totals = np.add.reduceat(odds, self.starts)
        residuals = odds / np.repeat(totals, self.sizes)
        residuals[self.chosen] -= 1
        distances = (weights - self.means) / self.spreads
        loss = np.log(totals).sum() - utilities[self.chosen].sum() + distances @ distances / 2
        return float(loss), self.transposed @ residuals + distances / self.spreads

    def solve(self) -> NDArray[np.float64]:
        # Slow to import, and a process that only predicts never needs it.
        from scipy.optimize import Bounds, minimize

        # In units of each weight's rough curvature, L-BFGS needs a fraction of the steps.
        curvatures = (self.transposed * self.transposed) @ np.repeat(self.sizes**-2.0, self.sizes)
        units = (curvatures + self.spreads**-2.0) ** -0.5

        def in_units(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            loss, gradient = self.loss_and_gradient(point * units)
            return loss, gradient * units

        bounds = Bounds(self.lowest, np.inf)
        result = minimize(
            in_units, self.means / units, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-8}
        )
        return result.x * units
