"""Translates messages that were made in English: stored ones, and those of code that knows no Django.

`stored.po` holds them with `{name}` for each part that varies, and `{name:n}` for a number.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from string import Formatter

import polib
from django.conf import settings
from django.utils.formats import get_format
from django.utils.translation import get_language

# Nothing of ours is longer, and matching takes more than linear time.
MAX_LENGTH = 1500
_NUMBER = r"\d[\d,]*(?:\.\d+)?"
_WITHIN_A_SENTENCE = r"(?:(?!\. ).)+?"
_MOST_SENTENCES = 6


@dataclass(frozen=True)
class _Template:
    pattern: re.Pattern[str]
    literals: tuple[str, ...]
    numbers: frozenset[str]
    translation: str

    @classmethod
    def of(cls, english: str, translation: str) -> "_Template":
        pieces = list(Formatter().parse(english))
        numbers = frozenset(name for _, name, spec, _ in pieces if name and spec == "n")
        pattern = "".join(
            re.escape(literal) + (f"(?P<{name}>{_NUMBER if name in numbers else _WITHIN_A_SENTENCE})" if name else "")
            for literal, name, _, _ in pieces
        )
        return cls(re.compile(pattern, re.DOTALL), tuple(piece[0] for piece in pieces), numbers, translation)

    def translate(self, message: str) -> str | None:
        if not all(literal in message for literal in self.literals) or not (found := self.pattern.fullmatch(message)):
            return None
        # A part may be in the catalog itself, as the cause within a refusal.
        parts = {
            name: (localised_number if name in self.numbers else localised)(p) for name, p in found.groupdict().items()
        }
        return self.translation.format_map(parts)


def localised(message: object) -> str:
    """The message in the active language. Sentences that the catalog lacks stay as they are."""
    text, templates = str(message), _templates(get_language())
    if not templates or len(text) > MAX_LENGTH:
        return text
    return " ".join(_translated(re.split(r"(?<=\.) ", text), templates))


def _translated(sentences: list[str], templates: list[_Template]) -> Iterator[str]:
    while sentences:
        for count in range(min(len(sentences), _MOST_SENTENCES), 0, -1):
            run = " ".join(sentences[:count])
            if translated := next(filter(None, (template.translate(run) for template in templates)), None):
                break
        yield translated or run
        sentences = sentences[count:]


@cache
def _templates(language: str) -> list[_Template]:
    """Those with the most fixed text first, so that a general one cannot take a particular one's message."""
    files = (Path(folder, language, "LC_MESSAGES", "stored.po") for folder in settings.LOCALE_PATHS)
    entries = [entry for file in files if file.is_file() for entry in polib.pofile(str(file)).translated_entries()]
    return sorted((_Template.of(e.msgid, e.msgstr) for e in entries), key=lambda t: -sum(map(len, t.literals)))


def localised_number(english: str) -> str:
    marks = {",": get_format("THOUSAND_SEPARATOR"), ".": get_format("DECIMAL_SEPARATOR")}
    return english.translate(str.maketrans(marks))
