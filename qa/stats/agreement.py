"""How far raters agree, beyond chance."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean


def raw_agreement(ratings: Sequence[Sequence[str]]) -> float | None:
    """The share of items on which all agree. Each item has one rating from each rater, in the same order."""
    return fmean(len(set(item)) == 1 for item in ratings) if ratings else None


def kappa(ratings: Sequence[Sequence[str]]) -> float | None:
    """Cohen's for two raters or rounds, and Fleiss's for more. None where every rating is the same."""
    if len({rating for item in ratings for rating in item}) < 2:
        return None
    observed = fmean(a == b for item in ratings for a, b in combinations(item, 2))
    if len(ratings[0]) == 2:
        first, second = (Counter(column) for column in zip(*ratings, strict=True))
    else:
        first = second = Counter(rating for item in ratings for rating in item)
    expected = sum(count * second[rating] for rating, count in first.items()) / (first.total() * second.total())
    return (observed - expected) / (1 - expected)
