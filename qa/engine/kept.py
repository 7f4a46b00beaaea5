"""Records that were read earlier, as saved states. They are patient data, and never leave memory."""

from qa.engine.branches import shared_length
from qa.engine.requests import Tokens


class KeptStates:
    """The state used longest ago goes first when the budget is spent."""

    def __init__(self, budget_bytes: int) -> None:
        self.budget = budget_bytes
        self._states: dict[Tokens, bytearray] = {}

    def __contains__(self, tokens: Tokens) -> bool:
        return tokens in self._states

    def put(self, tokens: Tokens, state: bytearray) -> None:
        self._states.pop(tokens, None)
        self._states[tokens] = state
        while sum(map(len, self._states.values())) > self.budget:
            del self._states[next(iter(self._states))]

    def closest(self, tokens: Tokens, better_than: int) -> tuple[Tokens, bytearray] | None:
        """The state that shares the longest start with `tokens`, if that is over `better_than` tokens."""
        best = max(self._states, key=lambda kept: shared_length(kept, tokens), default=())
        if shared_length(best, tokens) <= better_than:
            return None
        self._states[best] = self._states.pop(best)
        return best, self._states[best]
