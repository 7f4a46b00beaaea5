"""The ways to write a word together, with a hyphen or apart: postoperative, post-operative; CA15-3, CA 15-3."""

import re
from collections.abc import Iterator
from itertools import product

from patients.search import patterns
from patients.search.sequences import Sequence
from patients.search.words import words_of

# These are no words of their own, so a space after one is as good as a hyphen.
PREFIXES = frozenset(
    "anti bi chemo contra extra hemi hyper hypo immuno infra inter intra ipsi macro micro multi neo non para peri "  # noqa: SIM905
    "post pre pseudo radio re retro semi sub supra trans ultra".split()
)
# Before a number these are mostly words, as in "gave her 2 tablets", and begin a code only in capitals.
_ORDINARY = frozenset("am an as at by for her his in is ja no of on or to".split())  # noqa: SIM905
MOST_PARTS = 4

_DASH = "[-\u2010\u2011\u2013]"
# A hyphen may end a line.
_HYPHEN = re.compile(rf"{_DASH}(?:[ \r]*+\n\s*+)?")
_CLOSE = re.compile(rf"\s?{_DASH}?\s?")
_PART = re.compile(r"[^\W\d]+|\d+")


def sequences_of(words: list[str]) -> list[Sequence]:
    """For the folded words that were typed with no space between them."""
    *lead, last = words
    found = [Sequence(tuple(lead), patterns.any_form(last))]
    if (joined := "".join(words)).isalpha():
        if lead:
            found.append(Sequence((), patterns.any_form(joined)))
        found += _divided(joined, found[-1].last)
    else:
        found += (each for each in _as_code(words) if [*each.lead, *each.last.roots] != words)
    return found


def joins(first: str, second: str) -> bool:
    """Whether two words with a space between them may be one: post operative, CA 15-3."""
    if second[0].isdecimal():
        return first.isalpha() and 2 <= len(first) <= 5 and first not in _ORDINARY - {"her"}
    return first in PREFIXES or (len(first) == 2 and re.fullmatch(r"[a-z]\d", second) is not None)


def _divided(word: str, whole: patterns.Pattern) -> Iterator[Sequence]:
    """Anywhere, but only by a hyphen: "not able" is not "notable"."""
    for at in range(1, len(word) - 1):
        first = word[:at]
        rests = frozenset(form[at:] for form in whole.forms if form.startswith(first) and len(form) > at + 1)
        if first in PREFIXES:
            yield Sequence((first,), patterns.one_of(rests), clues=_starts(rests))
        else:
            yield Sequence((first,), patterns.one_of(rests), _HYPHEN, clues=whole.roots)


def _starts(words: frozenset[str]) -> frozenset[str]:
    return frozenset(word[:3] for word in words)


def _as_code(words: list[str]) -> Iterator[Sequence]:
    parts = _PART.findall(" ".join(words))
    if not 2 <= len(parts) <= MOST_PARTS or parts[0].isdecimal():
        return
    if len(parts[0]) == 1:
        # T 1 is seldom T1, but T-DM1 is TDM1.
        if parts[1].isalpha():
            yield from _written(["".join(words)])
        return
    between = [_joints(parts[at], parts[at + 1]) for at in range(len(parts) - 1)]
    # PDL1 is PD-L1.
    starts = [parts[0], *(f"{parts[0][:at]}-{parts[0][at:]}" for at in range(1, min(len(parts[0]), 5)))]
    yield from _written(
        [
            start + "".join(joint + part for joint, part in zip(joints, parts[1:], strict=True))
            for start in starts
            for joints in product(*between)
        ]
    )


def _joints(before: str, after: str) -> tuple[str, ...]:
    """Two numbers are never run together: pT1-2 is not pT12."""
    return (" ", ".") if before.isdecimal() and after.isdecimal() else (" ", "")


def _written(texts: list[str]) -> Iterator[Sequence]:
    for *lead, last in dict.fromkeys(tuple(words_of(text)) for text in texts):
        if lead:
            yield Sequence(tuple(lead), patterns.exactly(last), _CLOSE, capitals=lead[0] in _ORDINARY)
        else:
            yield Sequence((), patterns.any_form(last))
