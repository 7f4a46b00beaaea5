"""What a search finds in a text. The chart marks these hits, and the index finds the same entries."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.search import patterns
from patients.search.words import WORD, fold, words_of

MAX_LENGTH = 200
MAX_TERMS = 12
MIN_BEFORE_STAR = 3
_QUOTES = '"“”„«»'
_PIECE = re.compile(rf"[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]?|((?:[^\s{_QUOTES},;]|(?<=\d),(?=\d))+)")

Span = tuple[int, int]


@dataclass(frozen=True)
class Sequence:
    """The words of `lead` just so, and then one that fits `last`."""

    lead: tuple[str, ...]
    last: patterns.Pattern
    _fitting: dict[str, bool] = field(default_factory=dict, compare=False, repr=False)

    def may_be_in(self, folded: str) -> bool:
        return any(root in folded for root in self.last.roots) and all(word in folded for word in self.lead)

    def find(self, words: list[str]) -> Iterator[tuple[int, int]]:
        """The places of each hit's first and last word, among words as they were written."""
        for word in set(words).difference(self._fitting):
            self._fitting[word] = bool(self.last.fits(fold(word)))
        for last in [place for place, word in enumerate(words) if self._fitting[word]]:
            first = last - len(self.lead)
            if first >= 0 and tuple(map(fold, words[first:last])) == self.lead:
                yield first, last


# A term is found where any of its sequences is.
Term = tuple[Sequence, ...]


@dataclass(frozen=True)
class Query:
    terms: tuple[Term, ...]

    def __bool__(self) -> bool:
        return bool(self.terms)

    def spans(self, text: str) -> list[Span]:
        """Where the hits are, in order and apart. There are none unless every term is in the text."""
        folded = fold(text)
        if not self or not all(any(each.may_be_in(folded) for each in term) for term in self.terms):
            return []
        found = list(WORD.finditer(text))
        words = [each[0] for each in found]
        hits = [[places for each in term for places in each.find(words)] for term in self.terms]
        if not all(hits):
            return []
        return merged(sorted((found[first].start(), found[last].end()) for each in hits for first, last in each))


def parse_query(text: str) -> Query:
    if len(text) > MAX_LENGTH:
        raise Refusal(_("A search takes at most %(limit)d characters.") % {"limit": MAX_LENGTH})
    pieces = [piece for piece in dict.fromkeys(_PIECE.findall(text)) if WORD.search("".join(piece))]
    if len(pieces) > MAX_TERMS:
        raise Refusal(_("A search takes at most %(limit)d words or phrases.") % {"limit": MAX_TERMS})
    return Query(tuple(_phrase(quoted) if quoted else _term(bare) for quoted, bare in pieces))


def _phrase(text: str) -> Term:
    *lead, last = words_of(text)
    if not text.rstrip().endswith("*"):
        return (Sequence(tuple(lead), patterns.exactly(last)),)
    if len(last) < MIN_BEFORE_STAR:
        raise Refusal(_("Put at least %(limit)d letters before a *.") % {"limit": MIN_BEFORE_STAR})
    return (Sequence(tuple(lead), patterns.beginning(last)),)


def _term(text: str) -> Term:
    if text.endswith("*"):
        return _phrase(text)
    # An ending after a colon or an apostrophe is no part of the word: HER2:n, TT:ssä, Paget's.
    *lead, last = words_of(re.sub(r"(?<=[^\W_])(?::[a-zäö]{1,4}|['’]s)$", "", text))
    sequences = [Sequence(tuple(lead), patterns.any_form(last))]
    # What is hyphenated is also written together, or apart: BI-RADS and BIRADS, Ki-67 and Ki 67.
    if lead and (joined := "".join([*lead, last])).isalpha():
        sequences.append(Sequence((), patterns.any_form(joined)))
    elif not lead and len(apart := words_of(text.replace("-", " "))) == 2 and "".join(apart) == last:
        sequences.append(Sequence((apart[0],), patterns.exactly(apart[1])))
    return tuple(sequences)


def merged(spans: list[Span]) -> list[Span]:
    apart: list[Span] = []
    for start, end in spans:
        if apart and start <= apart[-1][1]:
            apart[-1] = apart[-1][0], max(end, apart[-1][1])
        else:
            apart.append((start, end))
    return apart
