"""Finds plain phrases in a text, however they are spaced, hyphenated or broken over lines."""

import re
from functools import lru_cache
from itertools import pairwise

Span = tuple[int, int]

ANY_ENDING = "*"
# In small letters, ER and ISH are other words.
LONGEST_ABBREVIATION = 3
_GAP = r"[\s.,:;()–-]"


def spans(phrases: tuple[str, ...], text: str) -> list[Span]:
    return [found.span() for found in _compiled(phrases).finditer(text)] if phrases else []


@lru_cache(maxsize=4096)
def _compiled(phrases: tuple[str, ...]) -> re.Pattern[str]:
    longest_first = sorted(phrases, key=len, reverse=True)
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(pattern_of, longest_first))})(?!\w)", re.I)


def pattern_of(phrase: str) -> str:
    words = phrase.strip().removesuffix(ANY_ENDING)
    parts = re.findall(r"[^\W\d]+|\d+|[^\w\s-]|-$", words)
    pattern = re.escape(parts[0])
    for before, part in pairwise(parts):
        between_words = (before + part).isalpha() or (before + part).isdecimal()
        gap = f"{_GAP}{{1,3}}" if between_words else " ?" if part == "-" or not part.isalnum() else f"{_GAP}{{0,3}}"
        pattern += gap + re.escape(part)
    if words.isalpha() and len(words) <= LONGEST_ABBREVIATION and not words[1:].islower():
        pattern = f"(?-i:{pattern})"
    return pattern + (r"\w{0,40}" if phrase.strip().endswith(ANY_ENDING) else "")
