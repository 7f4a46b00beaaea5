"""Whether two results say the same, whatever their row order, column order, column names, case or rounding."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any

Rows = Sequence[Sequence[Any]]

_MOST_ORDERS = 1000


def same_rows(gold: Rows, given: Rows) -> bool:
    if len(gold) != len(given) or not gold:
        return len(gold) == len(given)
    if len(gold[0]) != len(given[0]):
        return False
    gold, given = ([[v.casefold() if isinstance(v, str) else v for v in row] for row in rows] for rows in (gold, given))
    ours, theirs = ([sorted(column, key=_key) for column in zip(*rows, strict=True)] for rows in (gold, given))
    alike = [[j for j, other in enumerate(theirs) if all(map(same_value, column, other))] for column in ours]
    orders = islice(_orders(alike, ()), _MOST_ORDERS)
    return any(_paired(gold, [[row[j] for j in order] for row in given]) for order in orders)


def same_value(one: Any, other: Any) -> bool:
    if not (_is_number(one) and _is_number(other)):
        return bool(one == other)
    if abs(one - other) <= 1e-9 * max(abs(one), abs(other)):
        return True
    places = min(_places(one), _places(other))
    # Rounding to a whole number or a tenth counts only where it loses little: 0.4 is not 0.
    loses_little = places >= 2 or abs(one - other) <= 0.02 * max(abs(one), abs(other))
    return abs(one - other) <= 0.5 * 10**-places + 1e-12 and loses_little


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def _places(value: float) -> int:
    return 0 if value == int(value) else -int(Decimal(repr(value)).as_tuple().exponent)


def _key(value: Any) -> tuple[int, Any]:
    return (0, value) if _is_number(value) else (1, "") if value is None else (2, str(value))


def _orders(alike: list[list[int]], taken: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    if len(taken) == len(alike):
        yield taken
        return
    for column in alike[len(taken)]:
        if column not in taken:
            yield from _orders(alike, (*taken, column))


def _paired(gold: Rows, given: Rows) -> bool:
    """Rows are matched on the columns that cannot have been rounded, since rounding can change an order."""
    exact = [i for i in range(len(gold[0])) if all(not _is_number(r[i]) or r[i] == int(r[i]) for r in (*gold, *given))]
    waiting: dict[tuple[Any, ...], list[Sequence[Any]]] = defaultdict(list)
    for row in given:
        waiting[tuple(row[i] for i in exact)].append(row)
    for row in gold:
        candidates = waiting[tuple(row[i] for i in exact)]
        if (found := next((i for i, other in enumerate(candidates) if all(map(same_value, row, other))), None)) is None:
            return False
        del candidates[found]
    return True
