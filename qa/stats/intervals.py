"""Exact intervals for a proportion."""

from scipy.special import betaincinv


def clopper_pearson(successes: int, n: int, confidence: float = 0.95) -> tuple[float, float]:
    """Two-sided. With no trials nothing is known, and the interval is (0, 1)."""
    if not 0 <= successes <= n:
        raise ValueError(f"Successes must be between 0 and {n}, not {successes}.")
    if not 0 < confidence < 1:
        raise ValueError(f"Confidence must be between 0 and 1, not {confidence}.")
    one_sided = (1 + confidence) / 2
    return 1 - upper_bound(n - successes, n, one_sided), upper_bound(successes, n, one_sided)


def upper_bound(events: float, n: float, confidence: float) -> float:
    """One-sided. The counts may be fractions, as effective sample sizes are."""
    return 1.0 if events >= n else float(betaincinv(events + 1, n - events, confidence))
