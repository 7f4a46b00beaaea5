"""Picks among a language's phrases.

In a phrase, `[a|b]` is a choice (choices nest, and one may be empty) and `{name}` is a slot.
"""

import datetime as dt
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from random import Random

from patients.synthetic.wording import english, finnish

_LANGUAGES = {"en": english, "fi": finnish}
_INNERMOST_CHOICE = re.compile(r"\[([^\[\]]*)\]")


@dataclass(frozen=True)
class Voice:
    language: str
    rng: Random
    side: str = "both"

    @property
    def share_of_forms(self) -> float:
        return _LANGUAGES[self.language].SHARE_OF_FORMS

    def about(self, side: str) -> "Voice":
        """The same voice with the side's slots filled; Finnish needs it in several cases."""
        return replace(self, side=side)

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def say(self, key: str, **slots: object) -> str:
        words = _LANGUAGES[self.language]
        return choose(words.PHRASES[key], self.rng).format(**words.SIDES[self.side], **slots)

    def sentence(self, key: str, **slots: object) -> str:
        return _capitalised(self.say(key, **slots))

    def paragraph(self, sentences: Iterable[str]) -> str:
        return self.mistype(" ".join(f"{_capitalised(sentence)}." for sentence in sentences))

    def join(self, words: Iterable[str], conjunction: str = "and") -> str:
        *others, last = words
        return f"{', '.join(others)} {self.say(conjunction)} {last}" if others else last

    def date(self, date: dt.date) -> str:
        return _LANGUAGES[self.language].write_date(date)

    def number(self, value: float) -> str:
        return f"{value:g}".replace(".", self.say("decimal_mark"))

    def mistype(self, text: str) -> str:
        """Typing errors come from a list, so that none can change a fact."""
        for word, slip in _LANGUAGES[self.language].TYPING_ERRORS.items():
            if word in text and self.chance(0.07):
                return text.replace(word, slip, 1)
        return text


def choose(phrase: str, rng: Random) -> str:
    """The phrase with its choices made, and its slots still open."""
    phrase, found = f"[{phrase}]", 1
    while found:
        phrase, found = _INNERMOST_CHOICE.subn(lambda m: rng.choice(m[1].split("|")), phrase)
    return phrase


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
