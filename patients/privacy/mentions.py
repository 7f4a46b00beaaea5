"""Finds a patient's names and identifiers in text that is not theirs: a file's name, a reason, a query."""

import re
from collections.abc import Iterable
from functools import reduce
from operator import or_

from django.db.models import Model, Q

from patients.models import Patient

ERASED = "[erased]"
# A shorter identifier, such as 14 or T1, stands in many texts for something else.
TELLING_LENGTH = 5
_WORD = re.compile(r"[^\W_]+")


class Mentions:
    def __init__(self, identifiers: Iterable[str], names: Iterable[str]) -> None:
        identifiers = set(filter(None, identifiers))
        short = {each for each in identifiers if len(each) < TELLING_LENGTH}
        orders = {order for name in names for order in _orders(_WORD.findall(name))}
        telling = [*map(re.escape, identifiers - short), *(r"[\W_]{1,3}".join(map(re.escape, each)) for each in orders)]
        self._in_text = _any_of([*telling, *(rf"(?<=['\"]){re.escape(each)}(?=['\"])" for each in short)])
        self._in_path = _any_of([*telling, *map(re.escape, short)])
        self._hints = {_ascii_part(each) for each in (*identifiers, *map(" ".join, orders))}

    @classmethod
    def of(cls, patient: Patient) -> "Mentions":
        aliases = patient.aliases.values_list("value", flat=True)
        return cls([patient.identifier, *aliases], [patient.name, *patient.other_names])

    def found_in(self, text: str) -> bool:
        return bool(self._in_text.search(text))

    def found_in_path(self, path: str) -> bool:
        return bool(self._in_path.search(path))

    def struck_from(self, text: str) -> str:
        return self._in_text.sub(ERASED, text)

    def strike(self, model: type[Model], field: str) -> None:
        rows = model._default_manager.all()
        likely = reduce(or_, (Q(**{f"{field}__icontains": hint}) for hint in self._hints))
        longest = getattr(model._meta.get_field(field), "max_length", None)
        for pk, text in rows.filter(likely).values_list("pk", field):
            if self.found_in(text):
                rows.filter(pk=pk).update(**{field: self.struck_from(text)[:longest]})


def _orders(words: list[str]) -> set[tuple[str, ...]]:
    """The surname first or last, with or without middle names. One word alone is too common, unless it is all."""
    if len(words) < 2:
        return {(word,) for word in words if len(word) >= TELLING_LENGTH}
    first, *middle, last = words
    return {(*words,), (last, first, *middle), (*middle, last, first), (first, last), (last, first)}


def _any_of(patterns: list[str]) -> re.Pattern[str]:
    longest_first = "|".join(sorted(patterns, key=len, reverse=True))
    return re.compile(rf"(?<![^\W_])(?:{longest_first})(?![^\W_])", re.IGNORECASE)


def _ascii_part(text: str) -> str:
    """For a first sifting by the database. SQLite ignores case in ASCII only."""
    return max(re.findall(r"[A-Za-z0-9]+", text), key=len, default="")
