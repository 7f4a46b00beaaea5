"""Ranking by words (BM25), and the fusion of several rankings."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from qa.cohorts.linking.wording import singular

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75
# The usual constant of reciprocal rank fusion: it keeps one list's first place from outvoting the others.
_FUSION = 60


def by_words(query: str, texts: Mapping[str, str], count: int) -> list[str]:
    """The keys of the best texts. One that shares no word with the query is left out."""
    counts = {key: Counter(_words(text)) for key, text in texts.items()}
    mean_length = sum(each.total() for each in counts.values()) / max(len(counts), 1)
    scores: dict[str, float] = defaultdict(float)
    for word in sorted(set(_words(query))):
        having = [key for key, each in counts.items() if word in each]
        rarity = math.log(1 + (len(counts) - len(having) + 0.5) / (len(having) + 0.5))
        for key in having:
            length = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * counts[key].total() / mean_length
            scores[key] += rarity * counts[key][word] * (_SATURATION + 1) / (counts[key][word] + _SATURATION * length)
    return _best_first(scores)[:count]


def fuse(rankings: Iterable[Sequence[str]]) -> list[str]:
    scores: dict[str, float] = defaultdict(float)
    for ranking in rankings:
        for place, key in enumerate(ranking, 1):
            scores[key] += 1 / (_FUSION + place)
    return _best_first(scores)


def _best_first(scores: Mapping[str, float]) -> list[str]:
    return sorted(scores, key=lambda key: (-scores[key], key))


def _words(text: str) -> list[str]:
    return [singular(word) for word in re.findall(r"[^\W_]+", text.lower())]
