"""Compare runs on the same items."""

from collections.abc import Sequence

from scipy.special import bdtr


def mcnemar_exact(only_a: int, only_b: int) -> float:
    """Two-sided p-value, from the numbers of items that only one of two runs got right."""
    if only_a < 0 or only_b < 0:
        raise ValueError("Counts cannot be negative.")
    if only_a == only_b:
        return 1.0
    return min(1.0, 2 * float(bdtr(min(only_a, only_b), only_a + only_b, 0.5)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm-adjusted p-values, in the order given."""
    count = len(p_values)
    adjusted = [0.0] * count
    highest = 0.0
    for rank, position in enumerate(sorted(range(count), key=p_values.__getitem__)):
        highest = max(highest, (count - rank) * p_values[position])
        adjusted[position] = min(1.0, highest)
    return adjusted
