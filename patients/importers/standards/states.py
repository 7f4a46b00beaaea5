"""The states of a report's observations, by which a later report changes an earlier one."""

from enum import StrEnum


class State(StrEnum):
    """From the least settled to the most."""

    # Said of all the results, such as the specimen.
    CONTEXT = "context"
    PENDING = "pending"
    PRELIMINARY = "preliminary"
    # Said of a result and no result itself, such as that it is now final.
    NOTICE = "notice"
    FINAL = "final"
    CORRECTED = "corrected"
    WITHDRAWN = "withdrawn"


# The trait of a message that has only some of its report's lines.
EXCERPT = ("excerpt", "yes")

_UNSETTLED = frozenset({State.PENDING, State.PRELIMINARY})
_ANY = _UNSETTLED | {State.FINAL, State.NOTICE, State.CORRECTED}
# One final result never replaces another: the later may be an addendum, sent under the same code.
REPLACES: dict[str, frozenset[str]] = {
    State.PENDING: frozenset({State.PENDING}),
    State.PRELIMINARY: _UNSETTLED,
    State.FINAL: _UNSETTLED,
    State.CORRECTED: _ANY,
    State.WITHDRAWN: _ANY,
}
