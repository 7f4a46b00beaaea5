"""What a question is made of: criteria on patients, a measure, and groups."""

import datetime as dt
import operator
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from qa.cohorts.linking.answers import Answer
from qa.cohorts.linking.links import Link

# Comparisons that must all hold: ((">=", 18), ("<=", 40)).
Bounds = tuple[tuple[str, float], ...]
OLDEST = 130
# Quantities that are lengths of time: of a record, from one event to another, and between records of one event.
SPANS = ("days", "interval", "gap")
SHARES = {"percent": "percentage", "proportion": "proportion", "count and percent": "number and percentage"}

_SIGNS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le, "=": operator.eq}


def holds(bounds: Bounds, number: float) -> bool:
    return all(_SIGNS[sign](number, limit) for sign, limit in bounds)


@dataclass(frozen=True)
class Period:
    first: dt.date | None
    last: dt.date | None


@dataclass(frozen=True)
class Timing:
    """`relation` is after, before, around, same year, during, holding or overlapping.

    An observation period is "after" or "before" its anchor if it holds it and reaches that many days beyond it.
    With `others`, all the events lie within `days` of each other.
    """

    anchor: "Event"
    relation: str
    days: Bounds = ()
    others: tuple["Event", ...] = ()


@dataclass(eq=False)
class Event:
    """Records of one table. With no links, any record of it."""

    table: str
    links: list[Link] = field(default_factory=list)
    excluding: list[Link] = field(default_factory=list)
    first: bool = False
    period: Period | None = None
    age: Bounds = ()
    any_age: tuple[Bounds, ...] = ()
    value: Bounds = ()
    unit: str = ""
    days: Bounds = ()
    times: Bounds = ()
    # What `times` counts, if not records: "concept" or "start", for different concepts or days.
    distinct: str = ""
    timing: Timing | None = None


@dataclass(frozen=True)
class Trait:
    """A column of person, and the values that it may have. The ids are those that the CDM's conventions fix."""

    column: str
    values: tuple[int, ...]
    label: str


@dataclass(frozen=True)
class Born:
    years: Bounds


@dataclass(frozen=True)
class AgeNow:
    years: Bounds


@dataclass(frozen=True)
class Not:
    part: "Criterion"


@dataclass(frozen=True)
class Combined:
    operator: Literal["and", "or"]
    parts: tuple["Criterion", ...]


Criterion = Event | Trait | Born | AgeNow | Answer | Not | Combined


@dataclass(frozen=True)
class Group:
    """`by` is a column of person, "state", "age", "age now", "year", "month", "concept" or "answer"."""

    by: str
    width: int = 1
    answer: Answer | None = None
    bands: tuple[Bounds, ...] = ()


@dataclass
class Plan:
    """`focus` is the event whose records are counted, measured, dated or grouped. `cohort` holds the other criteria.

    `measure` is patients, records, concepts, list, one of SHARES, or statistics of `quantity`.
    """

    measure: str
    cohort: list[Criterion] = field(default_factory=list)
    focus: Event | None = None
    statistics: tuple[str, ...] = ()
    quantity: str = ""
    # What a share counts among the cohort; the event that is counted for each patient, or that ends an interval;
    # or the answer whose number is measured.
    subject: Criterion | None = None
    days_a_unit: float = 1
    per: int = 100
    groups: list[Group] = field(default_factory=list)
    top: int | None = None

    @property
    def once_a_patient(self) -> bool:
        """Whether only each patient's earliest record of the focus is taken."""
        by = {group.by for group in self.groups}
        if self.quantity:
            return self.quantity in ("age", "interval")
        return self.measure == "patients" and "age" in by and not by & {"year", "month", "concept"}

    @property
    def gap_from(self) -> str:
        """Eras do not overlap, so the gap between two is a pause."""
        return "end" if self.focus and self.focus.table.endswith(" era") else "start"

    def criteria(self) -> Iterator[Criterion]:
        for criterion in filter(None, [*self.cohort, self.focus, self.subject, *(g.answer for g in self.groups)]):
            yield from walk(criterion)


def walk(criterion: Criterion) -> Iterator[Criterion]:
    yield criterion
    match criterion:
        case Not(part):
            yield from walk(part)
        case Event(timing=Timing(anchor=anchor, others=others)):
            for event in (anchor, *others):
                yield from walk(event)
        case Combined(parts=parts):
            for each in parts:
                yield from walk(each)


def all_of(parts: list[Criterion]) -> Criterion:
    return parts[0] if len(parts) == 1 else Combined("and", tuple(parts))


def conjuncts(criterion: Criterion) -> list[Criterion]:
    if isinstance(criterion, Combined) and criterion.operator == "and":
        return [each for part in criterion.parts for each in conjuncts(part)]
    return [criterion]
