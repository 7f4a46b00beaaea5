"""Records that were read earlier, as saved states in memory."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qa.engine import machine
from qa.engine.requests import Tokens

MOST_UNASKED_BYTES = 32 * 2**30


def budget_beside(needed: float) -> int:
    """A third of the memory that the model leaves. The rest is for the database, the site and other workers."""
    return round(min(max((machine.available_bytes() or machine.total_bytes() / 2) - needed, 0) / 3, MOST_UNASKED_BYTES))


class Kept(NamedTuple):
    """One kept `once` only waits to be taken up again."""

    state: NDArray[np.uint8]
    once: bool


class KeptStates:
    """The state used longest ago goes first when the budget is spent."""

    def __init__(self, budget_bytes: int) -> None:
        self.budget = budget_bytes
        self.bytes = 0
        self._states: dict[Tokens, Kept] = {}

    def __len__(self) -> int:
        return len(self._states)

    def __contains__(self, tokens: Tokens) -> bool:
        return tokens in self._states

    def make_room(self, size: int) -> None:
        """Called before a state is saved, so that the budget holds at every moment."""
        self.shrink_to(self.budget - size)

    def shrink_to(self, size: int) -> None:
        while self._states and self.bytes > size:
            self._remove(next(iter(self._states)))

    def put(self, tokens: Tokens, kept: Kept) -> None:
        if tokens in self._states:
            self._remove(tokens)
        self._states[tokens] = kept
        self.bytes += kept.state.nbytes

    def best_for(self, tokens: Tokens, worth: Callable[[Tokens], int], better_than: int) -> tuple[Tokens, Kept] | None:
        """The state of the greatest worth to a reading of `tokens`, if that is over `better_than`."""
        best = max(self._states, key=worth, default=None)
        if best is None or worth(best) <= better_than:
            return None
        kept = self._remove(best)
        # Another patient may borrow the start of a state. That is not its work being taken up again.
        if not (kept.once and tokens[: len(best)] == best):
            self.put(best, kept)
        return best, kept

    def _remove(self, tokens: Tokens) -> Kept:
        kept = self._states.pop(tokens)
        self.bytes -= kept.state.nbytes
        return kept
