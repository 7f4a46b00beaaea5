"""The sites of primary cancers, and how a tumour is named."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

_SIDE_NAMES = {"en": {"left": "left", "right": "right"}, "fi": {"left": "vasen", "right": "oikea"}}


@dataclass(frozen=True)
class Site:
    names: dict[str, str]
    words: str
    paired: bool = False


@dataclass(frozen=True)
class Primary:
    """A tumour as a question names it. `diagnosed` is an ISO date, month or year, or empty where it is not known."""

    site: str
    side: str = ""
    diagnosed: str = ""
    number: int = 0

    def place(self, language: str = "en") -> str:
        name = sites()[self.site].names[language]
        return f"{_SIDE_NAMES[language][self.side]} {name}" if self.side else name

    def name(self, language: str = "en") -> str:
        place = self.place(language).capitalize()
        return f"{place}, {self.diagnosed[:4]}" if self.diagnosed else place


@cache
def sites() -> dict[str, Site]:
    return {code: Site(**fields) for code, fields in _stored()["sites"].items()}


def sites_named(text: str) -> list[str]:
    return [code for code, site in sites().items() if _has(site.words, text)]


def speaks_of_cancer(text: str) -> bool:
    return _has(_stored()["cancer_words"], text)


def speaks_of_new_primary(text: str) -> bool:
    return _has(_stored()["new_primary_words"], text)


def cancer_pattern() -> str:
    return rf"\b(?:{_stored()['cancer_words']})"


def _has(words: str, text: str) -> bool:
    return bool(re.search(rf"\b(?:{words})", text, re.I))


@cache
def _stored() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
