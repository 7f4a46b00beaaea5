"""Decides what "and", "or" and "not" apply to."""

from dataclasses import dataclass, replace
from itertools import pairwise

from qa.cohorts.errors import Declined
from qa.cohorts.generation.composing.parts import Combined, Criterion, Not
from qa.cohorts.generation.composing.phrases import Fork
from qa.cohorts.linking.answers import Answer

# How closely an item is bound to the one before it: by nothing but "who" or "with", by a conjunction and a verb of its
# own, or by a conjunction alone.
LOOSE, CLAUSE, LIST = range(3)


@dataclass
class Item:
    criterion: Criterion
    operator: str  # and, or, or a comma
    bond: int
    negated: bool = False


def fold(items: list[Item], fork: Fork) -> Criterion:
    for following, item in pairwise([None, *reversed(items)]):
        if item and item.operator == ",":
            item.operator = following.operator if following and following.bond == item.bond else "and"
    return _fold(items, LOOSE, fork)


def _fold(items: list[Item], bond: int, fork: Fork) -> Criterion:
    if bond == LIST and items[0].negated:
        return _negated([replace(items[0], negated=False), *items[1:]], fork)
    if bond > LIST:
        return items[0].criterion
    runs: list[list[Item]] = []
    for item in items:
        if not runs or item.bond == bond:
            runs.append([])
        runs[-1].append(item)
    parts = [_fold(run, bond + 1, fork) for run in runs]
    operators = [run[0].operator for run in runs[1:]]
    if len(set(operators)) < 2:
        return _combined(operators[0] if operators else "and", parts)
    inner, outer = ("and", "or") if fork(2) else ("or", "and")
    groups = [[parts[0]]]
    for operator, part in zip(operators, parts[1:], strict=True):
        if operator == outer:
            groups.append([])
        groups[-1].append(part)
    return _combined(outer, [_combined(inner, group) for group in groups])


def _negated(items: list[Item], fork: Fork) -> Criterion:
    """Being without A and B is being without either, or without the two together."""
    whole = _fold(items, LIST, fork)
    if isinstance(whole, Combined) and (whole.operator == "or" or not fork(2)):
        return _combined("and", [_opposite(part) for part in whole.parts])
    return _opposite(whole)


def _opposite(criterion: Criterion) -> Criterion:
    """A patient whose answer is unknown, or who has none, is not one who did not have it."""
    if not isinstance(criterion, Answer):
        return Not(criterion)
    if criterion.values == ("Yes",):
        return replace(criterion, values=("No",))
    if not criterion.values:
        raise Declined(f"Say which values of “{criterion.title}” to count, rather than which to leave out.")
    return _combined(
        "and", [replace(criterion, values=()), Not(replace(criterion, values=(*criterion.values, "Unknown")))]
    )


def _combined(operator: str, parts: list[Criterion]) -> Criterion:
    return parts[0] if len(parts) == 1 else Combined("or" if operator == "or" else "and", tuple(parts))
