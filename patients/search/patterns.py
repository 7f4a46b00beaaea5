"""Which words of a text one word of a query finds. All words here are folded."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from patients.search import english, finnish
from patients.search.words import MAX_WORD

_V = finnish.VOWELS
_FOREIGN = re.compile(r"[cqwxz]|[tsp]h|ou[rs]|ea[^n]|(?:ing|ed|ive|ly|ful|less|ness|ment|able|ate|age|er|al|ion)s?$")
_CAN_BEGIN = re.compile(f"(?:[^{_V}]|[bdfgkpt]r|[bfgkp]l|s[kpt]r?|ps)?[{_V}]")
_CAN_END = re.compile(f"[{_V}][nslr]?$")
_TNM = re.compile(r"[a-z]{0,3}?(?:[tnm](?:\d|x|is)(?:mi|sn|[a-d])?[ycpr]{0,2})+")


@dataclass(frozen=True, eq=False)
class Pattern:
    """Every word that fits holds one of `roots`: at its start, unless `anywhere`. That spares most words the test."""

    roots: frozenset[str]
    fits: Callable[[str], object]
    anywhere: bool = False
    # The roots are the very words that fit.
    whole: bool = False
    # Of a word of letters: those that fit and are no compounds.
    forms: frozenset[str] = frozenset()


def exactly(word: str) -> Pattern:
    return one_of(frozenset([word]))


def one_of(words: frozenset[str]) -> Pattern:
    return Pattern(words, words.__contains__, whole=True)


def beginning(start: str) -> Pattern:
    return Pattern(frozenset([start]), lambda word: word.startswith(start))


def any_form(word: str) -> Pattern:
    if word[0].isdecimal():
        return _number(word)
    if any(letter.isdecimal() for letter in word):
        return _code(word)
    if len(word) < 3:
        return Pattern(frozenset([word]), re.compile(rf"{re.escape(word)}(?:$|\d)").match)
    inflected = _Inflected(word)
    return Pattern(inflected.roots, inflected.fits, anywhere=True, forms=frozenset(inflected.forms))


def _number(number: str) -> Pattern:
    if len(number) == 4 and number.isdecimal():  # a year also stands in 4.3.2021
        return Pattern(frozenset([number]), re.compile(rf"(?:\d+\.\d+\.)?{number}").fullmatch, anywhere=True)
    return exactly(number)


def _code(code: str) -> Pattern:
    """A code finds its subdivisions, but 1 is not the start of 10. A TNM class is found inside a whole stage."""
    if _TNM.fullmatch(code):
        # In pT1cN0 the p is said once, for all three classes.
        prefix, classes = re.split(r"(?=[tnm](?:\d|x|is))", code, maxsplit=1)
        inside = re.compile(rf"(?:[ycpram]{{0,3}}{prefix}(?:[tnm][\dxi]\w*)?|\w*\d\w*{prefix}){classes}(?!\d)").match
        return Pattern(frozenset([classes]), lambda word: word.startswith(prefix + classes + ".") or inside(word), True)
    follows = "" if "." in code or not code[-1].isdecimal() else r"(?!\d)"
    return Pattern(frozenset([code]), re.compile(re.escape(code) + follows).match)


class _Inflected:
    """A word in any of its forms, alone or as a part of a compound."""

    def __init__(self, word: str) -> None:
        self.word = word
        bases = finnish.base_forms(word)
        self.finnish = {form for base in bases for form in finnish.forms(base)}
        self.forms = self.finnish | english.forms(word)
        # A short word turns up inside others by chance, so more is asked of the compound.
        self.short = min(map(len, bases)) < 6 and len(word) < 8
        self.in_compounds = not (self.short and (_FOREIGN.search(word) or not _CAN_END.search(word)))
        self.last_parts = self.finnish if self.short else self.forms
        self.first_parts = tuple({part for base in bases for part in finnish.first_parts(base)})
        self.roots = _roots({*self.forms, *self.first_parts})
        self._find_root = re.compile(f"(?=(?:{'|'.join(map(re.escape, self.roots))}))")

    def fits(self, word: str) -> bool:
        if word in self.forms or re.match(rf"{re.escape(self.word)}\d", word):
            return True
        starts = (found.start() for found in self._find_root.finditer(word))
        return any(self._is_part(word[:start], word[start:]) for start in starts)

    def _is_part(self, before: str, rest: str) -> bool:
        inflected = rest in self.last_parts or finnish.CLITIC.sub("", rest) in self.finnish
        if inflected and not before:
            return True
        if not self.in_compounds or (self.short and _FOREIGN.search(before + rest)):
            return False
        if before and not (len(before) >= (4 if len(self.word) < 4 else 3) and _CAN_END.search(before)):
            return False
        return inflected or any(
            self._can_follow(part, rest[len(part) :], before) for part in self.first_parts if rest.startswith(part)
        )

    @staticmethod
    def _can_follow(part: str, after: str, before: str) -> bool:
        if before and len(part) < 5:
            return False
        return len(after) >= (4 if len(part) < 5 else 3) and bool(_CAN_BEGIN.match(after))


def _roots(forms: set[str]) -> frozenset[str]:
    length = 4
    while length < MAX_WORD and len({form[: length + 1] for form in forms}) == 1:
        length += 1
    starts = {form[:length] for form in forms}
    return frozenset(start for start in starts if not any(start != other and other in start for other in starts))
