"""Other names for the same thing, from `synonyms.toml`."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

from patients.search import english, finnish, joints, patterns
from patients.search.sequences import Sequence
from patients.search.spellings import spellings
from patients.search.words import words_of

LONGEST = 5
# A shorter name is not inflected, or "mets" would find "met".
SHORTEST_INFLECTED = 5


@dataclass(frozen=True)
class Name:
    text: str

    @property
    def is_abbreviation(self) -> bool:
        return self.text.isupper() and self.text.isalpha()

    @property
    def is_inflected(self) -> bool:
        return len(self.text) >= SHORTEST_INFLECTED and not self.is_abbreviation

    def sequences(self) -> list[Sequence]:
        """Herceptin is trastuzumab, but not the trastuzumab of trastuzumab deruxtecan."""
        longer = tuple(each for name in _medicines_holding(self.text) for each in name.sequences())
        return [replace(each, not_within=longer) for each in self._written()]

    def _written(self) -> list[Sequence]:
        *lead, last = words_of(self.text)
        if any(letter.isdecimal() for letter in self.text):
            return joints.sequences_of([*lead, last])
        pattern = _any_form(last) if self.is_inflected else patterns.exactly(last)
        # An abbreviation in small letters may be a word: "pet", "cap".
        return [Sequence(each, pattern, capitals=self.is_abbreviation) for each in product(*map(spellings, lead))]


def others(words: list[str], kind: str = "terms") -> list[Name]:
    """For folded words, of which the last may be in any form."""
    *lead, last = words
    if _key(words)[:3] not in _starts(kind):
        return []
    bases = {last} | english.forms(last) | finnish.base_forms(last) if last.isalpha() else {last}
    found = [
        (name, group)
        for base in sorted(bases)
        for name, group in _index(kind).get(_key([*lead, base]), ())
        if base == last or name.is_inflected
    ]
    own = {name for name, _ in found if words_of(name.text)[:-1] == lead}
    return list(dict.fromkeys(name for _, group in found for name in group if name not in own))


def marker_names() -> list[str]:
    return [name.text for group in _groups("markers") for name in group]


def _key(words: Iterable[str]) -> str:
    """Without spaces, so that lymph node is lymphnode and CA 125 is CA125."""
    return "".join(words)


@cache
def _any_form(word: str) -> patterns.Pattern:
    return patterns.any_form(word)


@cache
def _index(kind: str) -> dict[str, list[tuple[Name, list[Name]]]]:
    index: dict[str, list[tuple[Name, list[Name]]]] = {}
    for group in _groups(kind):
        for name in group:
            for words in product(*map(spellings, words_of(name.text))):
                index.setdefault(_key(words), []).append((name, group))
    return index


@cache
def _starts(kind: str) -> set[str]:
    """Working out a word's base forms is slow, and no ending changes how a name begins."""
    return {key[:3] for key in _index(kind)}


@cache
def _medicines_holding(text: str) -> list[Name]:
    lines = [line.split(", ") for line in _stored()["terms"]["medicines"]]
    if not any(text in line for line in lines):
        return []
    return [Name(other) for line in lines if text not in line for other in line if text in other]


@cache
def _groups(kind: str) -> list[list[Name]]:
    return [[Name(text) for text in line.split(", ")] for lines in _stored()[kind].values() for line in lines]


@cache
def _stored() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
