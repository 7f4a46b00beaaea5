"""Proposes the passages that are closest to a question, by their words and by their vectors."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from qa.catalog.figures import figures
from qa.catalog.words import stems
from qa.engine.embedding import Embedder, Vectors
from qa.inference.passages import Passage
from qa.stats.ranking import bm25

# What the best match by words counts for, beside a cosine.
WORDS_WEIGHT = 0.5
PASSAGES_BETWEEN_PAUSES = 64
TERMS_BETWEEN_PAUSES = 1024


class Index:
    """Passages in the same words stand in it once, as the first of them."""

    def __init__(self, passages: Sequence[Passage], embedder: Embedder | None, pause: Callable[[], None]) -> None:
        self._copies: dict[str, list[Passage]] = {}
        for passage in passages:
            self._copies.setdefault(passage.flat.casefold(), []).append(passage)
        self.passages = [copies[0] for copies in self._copies.values()]
        self._embedder, self._pause = embedder, pause

    def copies(self, passage: Passage) -> list[Passage]:
        """All that are in its words, itself too."""
        return self._copies.get(passage.flat.casefold(), [passage])

    def closest(self, query: str) -> list[Passage]:
        """All of them, the closest first. Without vectors, those that share no word with the query are left out."""
        by_words = bm25(_terms(query), self._terms)
        best = max(by_words.values(), default=1.0)
        scores = {each: WORDS_WEIGHT * by_words[each] / best for each in self.passages if each in by_words}
        if self._embedder and self.passages:
            cosines = (self.vectors @ self._embedder.embed([query])[0]).tolist()
            scores = {each: scores.get(each, 0.0) + cosine for each, cosine in zip(self.passages, cosines, strict=True)}
        return sorted(scores, key=lambda passage: -scores[passage])

    @cached_property
    def vectors(self) -> Vectors:
        if self._embedder is None:
            return np.array([])
        found: list[Vectors] = []
        for start in range(0, len(self.passages), PASSAGES_BETWEEN_PAUSES):
            self._pause()
            batch = self.passages[start : start + PASSAGES_BETWEEN_PAUSES]
            found.extend(self._embedder.embed([passage.flat for passage in batch]))
        return np.array(found)

    @cached_property
    def _terms(self) -> dict[Passage, list[str]]:
        terms = {}
        for number, passage in enumerate(self.passages, 1):
            if number % TERMS_BETWEEN_PAUSES == 0:
                self._pause()
            terms[passage] = _terms(passage.text)
        return terms


def _terms(text: str) -> list[str]:
    """A date counts by its month, however it is written."""
    found = figures(text)
    numbers = (str(figure.number) for figure in found if figure.number is not None)
    return [*stems(text), *numbers, *(str(date[:2]) for figure in found for date in figure.dates)]
