"""Finds where an original's words stand in the text that was read from it."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from patients.importers.documents.ocr import DOUBTFUL_BELOW
from patients.importers.rows import Word
from patients.importers.text import normalise

_TOKEN = re.compile(r"\w+|\S")
# How many tokens of the text, and of the words, to pass over where they differ. The fewest are tried first.
_SKIPS = [(ours, both - ours) for both in range(1, 13) for ours in range(both, -1, -1)]
_ANCHOR = 3


class Placed(NamedTuple):
    """A word with its offsets in the text. One that is not `found` there has those of the gap where it would be."""

    word: Word
    start: int
    end: int
    found: bool

    @property
    def doubtful(self) -> bool:
        return self.word.confidence is not None and self.word.confidence < DOUBTFUL_BELOW

    def within(self, start: int, end: int) -> bool:
        return self.start < end and start < self.end


def place(text: str, words: Sequence[Word]) -> list[Placed]:
    """By their order, so a passage that stands twice is told apart. Either side may have what the other lacks."""
    tokens = list(_TOKEN.finditer(text))
    parts = [(at, part) for at, word in enumerate(words) for part in _TOKEN.findall(normalise(word.text))]
    spans: dict[int, tuple[int, int]] = {}
    for ours, theirs in _pairs([token[0] for token in tokens], [part for _, part in parts]):
        at, (start, end) = parts[theirs][0], tokens[ours].span()
        spans[at] = (spans[at][0] if at in spans else start, end)
    placed, last_end = [], 0
    starts = (start for start, _ in spans.values())
    next_start = next(starts, len(text))
    for at, word in enumerate(words):
        if at in spans:
            placed.append(Placed(word, *spans[at], found=True))
            last_end, next_start = spans[at][1], next(starts, len(text))
        else:
            placed.append(Placed(word, last_end, next_start, found=False))
    return placed


def _pairs(ours: list[str], theirs: list[str]) -> Iterator[tuple[int, int]]:
    """The indexes of equal tokens, rising. Unlike difflib it takes linear time, and prefers the nearest match."""
    anchors: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for at in range(len(ours)):
        anchors[tuple(ours[at : at + _ANCHOR])].append(at)

    def agree(here: int, there: int, length: int) -> bool:
        wanted = theirs[there : there + length]
        return bool(wanted) and ours[here : here + len(wanted)] == wanted

    here = there = 0
    while here < len(ours) and there < len(theirs):
        if ours[here] == theirs[there]:
            yield here, there
            here, there = here + 1, there + 1
        # The text often has marks of its own, but seldom lacks a word, so that takes more proof.
        elif skip := next(((a, b) for a, b in _SKIPS if agree(here + a, there + b, 2 if b else 1)), None):
            here, there = here + skip[0], there + skip[1]
        else:
            further = anchors.get(tuple(theirs[there : there + _ANCHOR]), [])
            if (nearest := bisect_left(further, here)) < len(further):
                here = further[nearest]
            else:
                there += 1
