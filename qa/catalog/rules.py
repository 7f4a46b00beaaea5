"""Conditions on answers, such as "CQ13 >= 1 and CQ16 = Positive". They compare values by the question's type."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from fnmatch import fnmatchcase

from ccqa_core.messages import Message
from qa.catalog.data import CatalogError
from qa.catalog.questions import NOT_APPLICABLE, UNKNOWN, Question
from qa.catalog.values import LIST_SEPARATOR

_ORDERS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_SIGN = r"<=|>=|!=|<|>|="
_KEY = r"[A-Z][A-Z0-9_]*"
# The sign of a comparison by a regular expression.
PATTERN = "~"


@dataclass(frozen=True)
class Comparison:
    question: Question
    sign: str
    values: tuple[str, ...]

    def holds(self, answer: str | None) -> bool:
        """What is not documented differs from nothing, and is neither more nor less."""
        if not answer or answer == NOT_APPLICABLE:
            return False
        if self.sign == PATTERN:
            return self.question.matches(self.values[0], answer)
        if self.sign in _ORDERS:
            # An answer to another version of the question may be none that this one can have.
            value = self.question.option_named(answer)
            return value is not None and value not in self.question.options and self._is_in_order(value)
        equal = any(self._equals(answer, value) for value in self.values)
        return equal if self.sign == "=" else not equal and answer != UNKNOWN

    def _is_in_order(self, answer: str) -> bool:
        """A ratio goes by its first number. A month or a year must be in order on its first day and on its last."""
        in_order, (limit,) = _ORDERS[self.sign], self.values
        if self.question.type != "date":
            return bool(in_order(Decimal(answer.partition("/")[0]), Decimal(limit)))
        bound = _ends(limit)[self.sign in ("<=", ">")]
        return all(in_order(day, bound) for day in _ends(answer))

    def _equals(self, answer: str, value: str) -> bool:
        kind = self.question.type
        if kind == "code" and "*" in value:
            return any(fnmatchcase(name, value) for name in self.question.names_of(answer))
        if kind == "date":
            return answer.startswith(value)
        return value.casefold() in (answer.casefold().split(LIST_SEPARATOR) if kind == "list" else [answer.casefold()])


@dataclass(frozen=True)
class Rule:
    """`result` is a contradiction's message, or a derived answer."""

    result: str
    comparisons: tuple[Comparison, ...]

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(each.question.key for each in self.comparisons))

    def holds(self, answers: Mapping[str, str]) -> bool:
        return all(each.holds(answers.get(each.question.key)) for each in self.comparisons)


def condition(text: str, questions: Mapping[str, Question]) -> tuple[Comparison, ...]:
    comparisons = []
    for clause in re.split(rf" and (?={_KEY} ?(?:{_SIGN}))", " ".join(text.split())):
        if not (found := re.fullmatch(rf"({_KEY}) ?({_SIGN}) ?(.+)", clause)):
            raise CatalogError(
                Message(
                    "Write a condition as a key, a sign and a value, as in CQ9 > 20, and not {clause}.",
                    clause=repr(clause),
                )
            )
        if found[1] not in questions:
            raise CatalogError(Message("A rule names {key}, which is not a question of the set.", key=found[1]))
        comparisons.append(_comparison(questions[found[1]], found[2], found[3]))
    return tuple(comparisons)


def comparison(question: Question, text: str) -> Comparison:
    """From an answer alone, or from a sign and a value."""
    found = None if question.option_named(text) in question.options else re.fullmatch(rf"({_SIGN}) ?(.+)", text)
    return _comparison(question, *found.groups()) if found else _comparison(question, "=", text)


def _comparison(question: Question, sign: str, text: str) -> Comparison:
    if sign in _ORDERS:
        limit = question.option_named(text) if question.type == "date" else text
        if question.type not in ("number", "ratio", "date"):
            raise CatalogError(
                Message("A rule takes {key} to be more or less, but it is no number or date.", key=question.key)
            )
        if not re.fullmatch(r"[0-9-]{4,10}" if question.type == "date" else r"[0-9]+(\.[0-9]+)?", limit or ""):
            raise CatalogError(
                Message("A rule compares {key} with {value}, which it cannot be.", key=question.key, value=text)
            )
        return Comparison(question, sign, (str(limit),))
    named = [text] if question.option_named(text) in question.options else [each.strip() for each in text.split("|")]
    return Comparison(question, sign, tuple(_value(question, each) for each in named))


def _value(question: Question, text: str) -> str:
    names = (name for option in question.options for name in question.names_of(option))
    if question.type == "code" and "*" in text and any(fnmatchcase(name, text) for name in names):
        return text
    if value := question.option_named(text):
        return value
    raise CatalogError(Message("A rule compares {key} with {value}, which it cannot be.", key=question.key, value=text))


def _ends(date: str) -> tuple[str, str]:
    return date + "-01-01"[len(date) - 4 :], date + "-12-31"[len(date) - 4 :]
