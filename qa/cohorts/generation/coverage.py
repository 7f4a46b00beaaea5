"""Checks that a query which a model wrote accounts for the question, and holds no concept id from memory.

Passing is no proof that the query is right. It only catches a part of the question that was dropped or made up.
"""

import re

from sqlglot import exp

from ccqa_core.messages import Message
from qa.cohorts.generation.composing.amounts import DAYS
from qa.cohorts.generation.composing.parts import Group
from qa.cohorts.generation.composing.tokens import Token
from qa.cohorts.generation.terms import LinkedQuestion
from qa.cohorts.linking.slots import slots_in

_NEGATION = r"\bnot\b|except|is null|<>|= 0|'no'"
_STATISTICS = {"mean": r"avg\(|/", "median": "median|percentile|quantile", "minimum": r"min\(|order by",
               "maximum": r"max\(|order by", "standard deviation": "stddev"}  # fmt: skip
# For each kind of phrase, something that a query which accounts for it must hold.
_SIGNS = {
    "NOT": _NEGATION, "WITHOUT": _NEGATION, "SHARE": r"avg\(|/", "TOP": "limit|fetch|rank", "DIED": "death",
    "FIRST": r"min\(|row_number|rank|not exists", "ORDER": "_date|_datetime", "THEN": "_date|_datetime",
    "COUNT": r"count|sum\(| - ", "BORN": "birth", "AGE": "birth", "OBSERVED": "observation_period",
}  # fmt: skip
_GROUP_SIGNS = {"age": "birth", "year": "year", "month": "month", "year and month": "month"}


def shortfall(question: LinkedQuestion, written: str, tree: exp.Query) -> str:
    """What is wrong, or nothing. `written` has its slots; in `tree` they are NULL."""
    if unknown := slots_in(written) - set(question.slots):
        return f"The question has no {min(unknown)}."
    if unused := set(question.slots) - slots_in(written):
        return f"The query does not use :{min(unused)}."
    traits = {str(value) for token in question.tokens if token.kind == "TRAIT" for value in token.value.values}
    by_sex = any(token.value == Group("gender_concept_id") for token in question.tokens)
    if recalled := _concept_ids(tree) - traits - ({"0", "8507", "8532"} if by_sex else {"0"}):
        return f"The concept id {min(recalled)} does not come from the question."
    numbers = {float(each.name) for each in tree.find_all(exp.Literal) if each.is_number}
    numbers |= {
        float(n) for each in tree.find_all(exp.Literal) if each.is_string for n in re.findall(r"\d+", each.name)
    }
    dropped = next((token for token in question.tokens if not _shows(token, written.lower(), numbers)), None)
    return Message("The query does not account for “{words}”.", words=dropped.text) if dropped else ""


def _concept_ids(tree: exp.Query) -> set[str]:
    tests = (test for test in tree.find_all(exp.EQ, exp.NEQ, exp.In, exp.Between) if not test.args.get("query"))
    about_concepts = (test for test in tests if any(c.name.endswith("concept_id") for c in test.find_all(exp.Column)))
    return {each.name for test in about_concepts for each in test.find_all(exp.Literal)}


def _shows(token: Token, sql: str, numbers: set[float]) -> bool:
    value = token.value
    if token.kind == "TRAIT":
        return all(str(each) in sql for each in value.values)
    if token.kind == "ANSWER":
        return f"'{value.key.lower()}'" in sql
    if token.kind == "GROUP":
        return _GROUP_SIGNS.get(value.by, value.by.removesuffix("_concept_id")) in sql or (
            "_date" in sql and value.by == "year"
        )
    if token.kind == "PERIOD":
        return (
            all(numbers & {day.year - 1, day.year, day.year + 1} for day in (value.first, value.last) if day)
            or "current_date" in sql
        )
    if token.kind == "AMOUNT":
        scales = {1, DAYS.get(value.unit, 1)}
        figures = all(any(abs(n * scale - m) <= 1 for scale in scales for m in numbers) for _, n in value.bounds)
        return (figures or value.bounds == ((">=", 1),)) and (value.unit != "age" or "birth" in sql)
    return bool(
        re.search(
            _STATISTICS.get(value, "percentile|quantile") if token.kind == "STAT" else _SIGNS.get(token.kind, ""), sql
        )
    )
