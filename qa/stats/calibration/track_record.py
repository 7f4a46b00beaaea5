"""A confidence in a clinician's terms: how answers like this one have done."""

from collections.abc import Sequence

# The narrowest window that holds enough answers is used. Past the widest they are no longer alike.
WINDOWS = (0.01, 0.025, 0.05, 0.1)
ENOUGH = 30


def like_this(confidence: float, outcomes: Sequence[tuple[float, bool]]) -> tuple[int, int]:
    """(right, n) among the cross-fitted (confidence, was right) pairs near this confidence; n may be 0."""
    for window in WINDOWS:
        alike = [bool(right) for other, right in outcomes if abs(other - confidence) <= window]
        if len(alike) >= ENOUGH:
            break
    return sum(alike), len(alike)
