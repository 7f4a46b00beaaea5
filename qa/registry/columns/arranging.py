"""Sorting and filtering a table by its answers. A patient's rows stay together, and pass if any of them does."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.db.models.fields.json import KeyTransform
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from qa.catalog import partial_dates
from qa.catalog.questions import NOT_APPLICABLE, UNKNOWN, Question
from qa.registry.models import Row

IS, STATED, UNSURE, BETWEEN, HAS = "is", "stated", "unsure", "between", "has"
MOST_FILTERS = 10
_SILENT = ("", UNKNOWN, NOT_APPLICABLE)
_LEADING_NUMBER = re.compile(r"\d{1,12}(?:\.\d{1,6})?")

# As `row_index` keeps it: the line's number, the value, and how sure it is if it is in doubt.
Entry = tuple[int, str, float | None]


@dataclass(frozen=True)
class Filter:
    """In an address it is `code`. That holds an option's place, and a name for words, so that no answer is in it."""

    code: str
    question: Question
    how: str
    value: str = ""
    until: str = ""

    @classmethod
    def from_code(cls, code: str, questions: Mapping[str, Question], words: Mapping[str, str]) -> "Filter":
        key, how, first, second, *_rest = [*code.split(":"), "", "", ""]
        if question := questions.get(key):
            if how in (STATED, UNSURE):
                return cls(code, question, how)
            if how == IS and first in map(str, range(len(question.options))):
                return cls(code, question, how, question.options[int(first)])
            if how == HAS and first in words:
                return cls(code, question, how, words[first])
            if how == BETWEEN and (first or second) and all(is_bound(question, each) for each in (first, second)):
                return cls(code, question, how, first, second)
        raise Refusal(_("A filter is left out: it no longer fits its column."))

    def passes(self, entries: Sequence[Entry]) -> bool:
        return any(self._passes(value, sureness) for _number, value, sureness in entries)

    def _passes(self, value: str, sureness: float | None) -> bool:
        if self.how in (UNSURE, IS):
            return sureness is not None if self.how == UNSURE else value == self.value
        if value in _SILENT:
            return False
        if self.how != BETWEEN:
            return self.how == STATED or self.value.casefold() in value.casefold()
        if self.question.type == "date":
            # A year passes if any of its days would.
            is_outside = partial_dates.is_after(self.value, value) or partial_dates.is_after(value, self.until)
            return not is_outside
        number = _number_of(value)
        return number is not None and float(self.value or 0) <= number <= float(self.until or math.inf)


@dataclass(frozen=True)
class Arrangement:
    sort: Question | None = None
    descending: bool = False
    filters: Sequence[Filter] = ()
    # Why a filter of the address is not among them.
    fault: str = ""

    @classmethod
    def of(cls, sort: str, codes: Iterable[str], asked: Sequence[Question], words: Mapping[str, str]) -> "Arrangement":
        questions, filters, fault = {each.key: each for each in asked}, [], ""
        for code in list(dict.fromkeys(codes))[-MOST_FILTERS:]:
            try:
                filters.append(Filter.from_code(code, questions, words))
            except Refusal as refusal:
                fault = str(refusal)
        return cls(questions.get(sort.removeprefix("-")), sort.startswith("-"), filters, fault)

    def __bool__(self) -> bool:
        return bool(self.sort or self.filters)

    @property
    def query(self) -> dict[str, Any]:
        sort = {"sort": f"{'-' * self.descending}{self.sort.key}"} if self.sort else {}
        return sort | ({"only": [each.code for each in self.filters]} if self.filters else {})

    def arrange(self, rows: QuerySet[Row], chosen: Sequence[int]) -> list[int]:
        """Those of `chosen` that pass, in order. Whichever way it runs, those with no value come last."""
        for each in self.filters:
            entries = entries_of(rows, each.question.key)
            chosen = [pk for pk in chosen if each.passes(entries.get(pk, ()))]
        if self.sort is None:
            return list(chosen)
        question, entries, first = self.sort, entries_of(rows, self.sort.key), max if self.descending else min
        stated = {pk: [value for _number, value, _sure in entries.get(pk, ()) if value not in _SILENT] for pk in chosen}
        places = {pk: first(_place(question, value) for value in values) for pk, values in stated.items() if values}
        return [
            *sorted(places, key=places.__getitem__, reverse=self.descending),
            *(e for e in chosen if e not in places),
        ]


def entries_of(rows: QuerySet[Row], key: str) -> dict[int, list[Entry]]:
    return {pk: entries for pk, entries in rows.values_list("pk", KeyTransform(key, "cells")) if entries}


def has_range(question: Question) -> bool:
    return question.type in ("date", "number", "ratio")


def is_bound(question: Question, text: str) -> bool:
    if not (text and has_range(question)):
        return not text
    return partial_dates.is_valid(text) if question.type == "date" else bool(_LEADING_NUMBER.fullmatch(text))


def _number_of(value: str) -> float | None:
    """Of a ratio, its first figure."""
    return float(found[0]) if (found := _LEADING_NUMBER.match(value)) else None


def _place(question: Question, value: str) -> tuple[int, float, str]:
    """Figures by their value, then options as the question lists them, and then the rest by the alphabet."""
    if value in question.options:
        return 1, question.options.index(value), ""
    number = None if question.type == "date" else _number_of(value)
    return (2, 0, value.casefold()) if number is None else (0, number, value)
