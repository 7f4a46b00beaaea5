"""Slots such as `drug_1` stand for linked terms, so that no example and no model ever holds a concept id."""

import re
from collections.abc import Mapping

SLOT = r"(?:condition|drug|procedure|measurement|observation|device|visit)_\d+"


def slots_in(sql: str) -> set[str]:
    return set(re.findall(rf":({SLOT})\b", sql))


def fill_query(sql: str, sets: Mapping[str, str]) -> str:
    return re.sub(rf":({SLOT})\b", lambda found: sets.get(found[1], found[0]), sql)


def fill_question(question: str, words: Mapping[str, str]) -> str:
    return re.sub(rf"\b{SLOT}\b", lambda found: words.get(found[0], found[0]), question)
