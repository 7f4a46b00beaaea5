"""What can be computed of a criterion: limits on an age or a result, and when an event took place."""

import datetime as dt
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from dateutil.relativedelta import relativedelta

AGE = "age"
_SIGNS = {">=": "≥", "<=": "≤"}


def length_of(count: int, period: str) -> relativedelta:
    """`period` is days, weeks, months or years."""
    lengths: dict[str, Any] = {period: count}
    return relativedelta(**lengths)


@dataclass(frozen=True)
class Limit:
    """`subject` is the age, a laboratory test, or a marker or score of the course's vocabulary."""

    subject: str
    comparison: str
    number: Decimal
    unit: str = ""

    def __str__(self) -> str:
        sign = _SIGNS.get(self.comparison, self.comparison)
        return f"{self.subject} {sign} {self.number.normalize():f} {self.unit}".rstrip()

    def holds_for(self, least: Decimal, most: Decimal, limit: Decimal) -> bool | None:
        """For a value that is known to lie between two. None if that does not settle it."""
        always, never = {
            ">=": (least >= limit, most < limit),
            ">": (least > limit, most <= limit),
            "<=": (most <= limit, least > limit),
            "<": (most < limit, least >= limit),
            "=": (least == limit == most, not least <= limit <= most),
        }[self.comparison]
        return always if always or never else None


@dataclass(frozen=True)
class Timing:
    """That an event took place `within` a period before today, `since` a day, or `before` one. Or that none did."""

    subject: str
    relation: str
    count: int = 0
    period: str = ""
    day: dt.date | None = None
    none: bool = False

    def __str__(self) -> str:
        when = self.day or f"{self.count} {self.period.removesuffix('s') if self.count == 1 else self.period}"
        return f"{'no ' * self.none}{self.subject} {self.relation} {when}"

    @property
    def length(self) -> relativedelta:
        return length_of(self.count, self.period)

    def boundary(self, today: dt.date) -> dt.date:
        return self.day or today - self.length


Test = Limit | Timing


@dataclass(frozen=True)
class Computation:
    """It holds if all its tests do, or with `any_of` if one does. Its text reads back as itself."""

    tests: tuple[Test, ...] = ()
    any_of: bool = False

    def __bool__(self) -> bool:
        return bool(self.tests)

    def __str__(self) -> str:
        return (" or " if self.any_of else " and ").join(map(str, self.tests))
