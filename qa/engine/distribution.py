"""The model's odds on the next token. Only the few tokens asked for are ever normalised."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from qa.engine.errors import BadModelFile

# Under this, single precision has lost too much of a sum of exponentials.
_SMALLEST_SUM = 1e-30


class Distribution:
    """`logits` is llama.cpp's own buffer, and is good only until the next decode."""

    def __init__(self, logits: NDArray[np.float32]) -> None:
        self._logits = logits
        self._peak = float(logits.max())
        if not math.isfinite(self._peak):
            raise BadModelFile("The model gave scores that are not numbers. Its file may be damaged.")
        self._weights = logits - np.float32(self._peak)
        np.exp(self._weights, out=self._weights)
        self._log_total = math.log(self._weights.sum())

    def of(self, tokens: Sequence[int]) -> NDArray[np.float64]:
        """Their log-probabilities."""
        return self._logits[list(tokens)].astype(np.float64) - (self._peak + self._log_total)

    def of_any(self, group: "TokenGroup") -> float:
        """The log-probability that the next token is in the group."""
        if group.is_large and (total := float(np.einsum("i,i", self._weights, group.weights))) > _SMALLEST_SUM:
            return math.log(total) - self._log_total
        logits = self._logits[group.tokens].astype(np.float64)
        return float(np.logaddexp.reduce(logits)) - self._peak - self._log_total

    def likeliest(self) -> int:
        return int(self._logits.argmax())

    def whole(self) -> NDArray[np.float32]:
        return self._logits - np.float32(self._peak + self._log_total)


class TokenGroup:
    def __init__(self, members: NDArray[np.bool_]) -> None:
        self.members = members
        self.tokens = np.flatnonzero(members)
        self.is_large = len(self.tokens) > 64

    @cached_property
    def weights(self) -> NDArray[np.float32]:
        return self.members.astype(np.float32)
