"""A run of words to look for, and where it stands in a text."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import filterfalse, pairwise

from patients.search.patterns import Pattern
from patients.search.words import WORD, fold

Span = tuple[int, int]


class Words:
    """A text cut into words."""

    def __init__(self, text: str) -> None:
        self.text, self.found = text, list(WORD.finditer(text))
        self.places: dict[str, list[int]] = defaultdict(list)
        for place, word in enumerate(self.found):
            self.places[word[0]].append(place)


@dataclass(frozen=True)
class Sequence:
    """The words of `lead` just so, and then one that fits `last`."""

    lead: tuple[str, ...]
    last: Pattern
    # What must stand between the words, and whether the first must be in capitals. The index knows neither.
    joint: re.Pattern[str] | None = None
    capitals: bool = False
    # A text that holds it holds one of these, once folded. By default they are the roots of `last`.
    clues: frozenset[str] = frozenset()
    # It does not count as a part of one of these.
    not_within: tuple["Sequence", ...] = ()
    _fitting: dict[str, bool] = field(default_factory=dict, compare=False, repr=False)

    @property
    def needs_text(self) -> bool:
        return bool(self.joint or self.capitals or self.not_within)

    def may_be_in(self, folded: str) -> bool:
        return any(root in folded for root in self.clues or self.last.roots) and all(w in folded for w in self.lead)

    def find(self, words: Words) -> Iterator[Span]:
        taken = {at for longer in self.not_within for span in longer.find(words) for at in range(*span)}
        return (span for span in self._spans(words) if span[0] not in taken)

    def _spans(self, words: Words) -> Iterator[Span]:
        # Not a difference of the two key views, which walks all the words of every text so far.
        for word in filterfalse(self._fitting.__contains__, words.places):
            self._fitting[word] = bool(self.last.fits(fold(word)))
        for last in (place for word in filter(self._fitting.get, words.places) for place in words.places[word]):
            if last >= len(self.lead) and self._is_written_in(run := words.found[last - len(self.lead) : last + 1]):
                yield run[0].start(), run[-1].end()

    def _is_written_in(self, run: list[re.Match[str]]) -> bool:
        if tuple(fold(word[0]) for word in run[:-1]) != self.lead or (self.capitals and not run[0][0].isupper()):
            return False
        gaps = pairwise(run)
        return not self.joint or all(self.joint.fullmatch(one.string, one.end(), other.start()) for one, other in gaps)
