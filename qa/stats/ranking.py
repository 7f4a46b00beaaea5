"""Ranking by words (BM25), and the fusion of several rankings."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

Key = TypeVar("Key")

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75
# The usual constant of reciprocal rank fusion: it keeps one list's first place from outvoting the others.
_FUSION = 60


def bm25(query: Iterable[str], texts: Mapping[Key, Sequence[str]]) -> dict[Key, float]:
    """The query and the texts are given as their words. A text that shares none with the query is left out."""
    mean_length = sum(map(len, texts.values())) / max(len(texts), 1)
    scores: dict[Key, float] = defaultdict(float)
    wanted = set(query)
    counts = {key: Counter(filter(wanted.__contains__, words)) for key, words in texts.items()}
    for word in sorted(wanted):
        having = [key for key, each in counts.items() if word in each]
        rarity = math.log(1 + (len(counts) - len(having) + 0.5) / (len(having) + 0.5))
        for key in having:
            length = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * len(texts[key]) / mean_length
            scores[key] += rarity * counts[key][word] * (_SATURATION + 1) / (counts[key][word] + _SATURATION * length)
    return dict(scores)


def fuse(rankings: Iterable[Sequence[str]]) -> list[str]:
    scores: dict[str, float] = defaultdict(float)
    for ranking in rankings:
        for place, key in enumerate(ranking, 1):
            scores[key] += 1 / (_FUSION + place)
    return best_first(scores)


def best_first(scores: Mapping[str, float]) -> list[str]:
    return sorted(scores, key=lambda key: (-scores[key], key))
