"""Sentences, and the numbered passages that they rest on."""

from collections.abc import Iterable
from dataclasses import dataclass

from qa.facts.fact import Quote


@dataclass(frozen=True)
class Sentence:
    text: str
    quotes: list[Quote]
    # A person vouches for all that it says.
    confirmed: bool = False


@dataclass(frozen=True)
class Cited:
    sentence: Sentence
    passages: list[tuple[int, Quote]]


class Passages:
    """Numbered in the order in which they are first cited."""

    def __init__(self) -> None:
        self._by_place: dict[tuple[int, int, int], tuple[int, Quote]] = {}

    @property
    def numbered(self) -> list[tuple[int, Quote]]:
        return list(self._by_place.values())

    def cite(self, sentence: Sentence) -> Cited:
        return Cited(sentence, self._number(sentence.quotes))

    def _number(self, quotes: Iterable[Quote]) -> list[tuple[int, Quote]]:
        places = (((quote["document"], quote["start"], quote["end"]), quote) for quote in quotes)
        own = dict(self._by_place.setdefault(place, (len(self._by_place) + 1, quote)) for place, quote in places)
        return [(number, own[number]) for number in sorted(own)]
