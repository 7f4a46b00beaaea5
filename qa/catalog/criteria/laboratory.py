"""Laboratory tests by their names, and their figures in any of their units."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from qa.catalog import phrases
from qa.catalog.phrases import Span

UPPER_NORMAL, LOWER_NORMAL = "x ULN", "x LLN"
# Thousands are grouped by commas or spaces. Any other comma is a decimal one.
NUMBER = r"[1-9]\d{0,2}(?:[, ]\d{3}){1,2}(?!\d)|\d{1,9}(?:[.,]\d{1,4})?(?!\d)"

_PLAIN = str.maketrans(
    {"≥": ">=", "⩾": ">=", "≧": ">=", "≤": "<=", "⩽": "<=", "≦": "<=", "＞": ">", "＜": "<", "×": "x", "\\": ""}
    | {"µ": "u", "μ": "u", "–": "-", "—": "-", "−": "-", "‑": "-", "⁹": "^9", "³": "^3", "²": "^2"}
)
_RANGE = re.compile(
    rf"(?P<low>{NUMBER}) ?(?:-|to) ?(?P<high>{NUMBER})|<=? ?(?P<most>{NUMBER})|>=? ?(?P<least>{NUMBER})"
)


@dataclass(frozen=True, eq=False)
class Analyte:
    name: str
    words: tuple[str, ...]
    # Each unit's worth in the first.
    units: dict[str, Decimal]
    plausible: tuple[Decimal, Decimal]

    def plausible_units(self, number: Decimal) -> list[str]:
        """Those in which the figure may be meant."""
        return [unit for unit, worth in self.units.items() if self.plausible[0] <= number * worth <= self.plausible[1]]


def plain(text: str) -> str:
    """On one line, with signs as a keyboard has them."""
    return " ".join(text.translate(_PLAIN).split())


def number_of(written: str) -> Decimal:
    is_grouped = re.fullmatch(r"[1-9]\d{0,2}(?:[, ]\d{3})+", written)
    return Decimal(re.sub("[, ]", "", written) if is_grouped else written.replace(",", "."))


@cache
def analytes() -> dict[str, Analyte]:
    return {
        name: Analyte(
            name,
            (name, *each["words"]),
            {unit: Decimal(worth) for unit, worth in each["units"].items()},
            (Decimal(str(each["plausible"][0])), Decimal(str(each["plausible"][1]))),
        )
        for name, each in stored()["tests"].items()
    }


def is_named(analyte: Analyte, text: str) -> bool:
    return bool(phrases.spans(analyte.words, text))


def named_in(text: str) -> list[tuple[Span, Analyte]]:
    """In the text's order. Of two names that overlap, the longer is kept."""
    found = [(span, each) for each in analytes().values() for span in phrases.spans(each.words, text)]
    kept: list[tuple[Span, Analyte]] = []
    for span, each in sorted(found, key=lambda pair: (pair[0][0], -pair[0][1])):
        if not kept or span[0] >= kept[-1][0][1]:
            kept.append((span, each))
    return kept


@lru_cache(maxsize=4096)
def analyte_of(label: str) -> Analyte | None:
    """The test that a coded result is of. None if its name says anything more, as "Creatinine, urine" does."""
    label = plain(label)
    found = named_in(label)
    if len({each for _, each in found}) != 1:
        return None
    for (start, end), _ in reversed(found):
        label = f"{label[:start]} {label[end:]}"
    others = set(re.findall(r"[^\W\d_]+|%", label.casefold())) - set(stored()["names"]["neutral"].split())
    return None if others else found[0][1]


def units_at(text: str, at: int) -> Iterator[tuple[str, int]]:
    """Each unit that is spelt there, with where it ends."""
    return ((unit, found.end()) for unit, pattern in _unit_patterns().items() if (found := pattern.match(text, at)))


def unit_named(text: str) -> str | None:
    text = plain(text)
    return next((unit for unit, end in units_at(text, 0) if end == len(text)), None) if text else ""


def normal_range(reference: str) -> tuple[Decimal | None, Decimal | None]:
    """From a sender's "10-45" or "<35". One that gives several ranges, as by sex, gives none."""
    found = list(_RANGE.finditer(plain(reference)))
    if len(found) != 1:
        return None, None
    low, high = found[0]["low"] or found[0]["least"], found[0]["high"] or found[0]["most"]
    return number_of(low) if low else None, number_of(high) if high else None


@cache
def stored(name: str = "laboratory") -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


@cache
def _unit_patterns() -> dict[str, re.Pattern[str]]:
    return {unit: re.compile(rf"(?:{source})(?![^\W_])", re.I) for unit, source in stored()["units"].items()}
