"""The model's odds on the next token. Only the few tokens asked for are ever normalised."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from qa.engine.errors import BadModelFile

# Under this, single precision has lost too much of a sum of exponentials.
_SMALLEST_SUM = 1e-30
# More threads than this would queue for Python's lock.
_MOST_THREADS = 8


class Distribution:
    """`logits` is llama.cpp's own buffer, and is good only until the next decode."""

    def __init__(self, logits: NDArray[np.float32], room: NDArray[np.float32] | None = None) -> None:
        self._logits = logits
        self._peak = float(logits.max())
        if not math.isfinite(self._peak):
            raise BadModelFile("The model gave scores that are not numbers. Its file may be damaged.")
        self._weights = np.subtract(logits, np.float32(self._peak), out=room)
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


class Normalisers:
    """Makes a batch's distributions on several threads, in memory that the next batch uses again."""

    def __init__(self, threads: int, most: int, vocabulary: int) -> None:
        self._threads = min(threads, _MOST_THREADS)
        self._pool = ThreadPoolExecutor(self._threads)
        self._room = np.empty((most, vocabulary), np.float32)

    def of(self, logits: Sequence[NDArray[np.float32]]) -> Iterator[Distribution]:
        size = max(math.ceil(len(logits) / self._threads), 1)

        def part(start: int) -> list[Distribution]:
            return list(map(Distribution, logits[start : start + size], self._room[start:]))

        return chain.from_iterable(list(self._pool.map(part, range(0, len(logits), size))))

    def close(self) -> None:
        self._pool.shutdown()


class TokenGroup:
    def __init__(self, members: NDArray[np.bool_]) -> None:
        self.members = members
        self.tokens = np.flatnonzero(members)
        self.is_large = len(self.tokens) > 64

    @cached_property
    def weights(self) -> NDArray[np.float32]:
        return self.members.astype(np.float32)
