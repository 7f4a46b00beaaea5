"""A few lines of an entry, around its hits."""

import re
from typing import NamedTuple

from patients.search.matching import merged
from patients.search.sequences import Span
from patients.search.words import fold

CONTEXT = 90
MAX_STRETCHES = 3
MAX_STRETCH = 320


class Piece(NamedTuple):
    text: str
    marked: bool = False


GAP = Piece(" … ")


def snippet(text: str, spans: list[Span]) -> list[Piece]:
    pieces, position = [], 0
    for start, end in _stretches(text, spans):
        if start > position:
            pieces.append(GAP)
        position = start
        for first, last in spans:
            if position <= first < end:
                pieces += [Piece(text[position:first]), Piece(text[first : (position := min(last, end))], True)]
        pieces.append(Piece(text[position:end]))
        position = end
    if position < len(text):
        pieces.append(GAP)
    return [piece for piece in pieces if piece.text]


def _stretches(text: str, spans: list[Span]) -> list[Span]:
    """Each different word gets its turn before any is shown twice, so that all of a query tends to be seen."""
    firsts = {fold(text[start:end])[:4]: (start, end) for start, end in reversed(spans)}
    chosen: list[Span] = []
    for start, end in [*sorted(firsts.values()), *spans] or [(0, 0)]:
        if len(chosen) < MAX_STRETCHES and not any(first <= start and end <= last for first, last in chosen):
            chosen.append(_around(text, start, min(end, start + MAX_STRETCH)))
    return merged(sorted(chosen))


def _around(text: str, start: int, end: int) -> Span:
    """Cut between words where there is a space to cut at."""
    first, last = max(0, start - CONTEXT), min(len(text), end + CONTEXT)
    if first > 0 and (space := re.search(r"\s", text[first:start])):
        first += space.end()
    if last < len(text) and (space := re.search(r"\s\S*\Z", text[end:last])):
        last = end + space.start()
    return first, last
