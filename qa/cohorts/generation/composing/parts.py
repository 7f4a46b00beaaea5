"""What a question is made of: criteria on patients, a measure, and groups."""

import datetime as dt
import operator
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from qa.cohorts.linking.answers import Answer
from qa.cohorts.linking.domains import ABSTRACTED_EVENTS
from qa.cohorts.linking.links import Link

# Comparisons that must all hold: ((">=", 18), ("<=", 40)).
Bounds = tuple[tuple[str, float], ...]
OLDEST = 130
# Quantities that are lengths of time: of a record, from one event to another, and between records of one event.
SPANS = ("days", "interval", "gap")
SHARES = {"percent": "percentage", "proportion": "proportion", "count and percent": "number and percentage"}
# What a group can be of a record. A "code" is a concept with its id, and "followed" the whole years observed after it.
OF_FOCUS = ("age", "year", "month", "concept", "code", "days", "followed")
OVER_TIME = ("incidence", "prevalence", "survival", "sequences")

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
    # Of an abstracted event, in place of links.
    names: tuple[str, ...] = ()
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

    def is_same_as(self, other: "Event") -> bool:
        """Whether one record could be both."""
        return (self.table, self.links, self.names) == (other.table, other.links, other.names)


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
    """`by` is a column of person, "state", "age now", "answer", or one of OF_FOCUS."""

    by: str
    width: int = 1
    answer: Answer | None = None
    bands: tuple[Bounds, ...] = ()


@dataclass(frozen=True)
class Study:
    """How patients are followed through time: until the end of their "observation", or of their "record"."""

    period: Period | None = None
    follow_up: str = "observation"
    # Days of observation before a patient is followed.
    washout: int = 0
    # The days after the index on which the time at risk starts and ends.
    risk_from: int = 0
    risk_until: int | None = None
    # Whether those who had the outcome before are left out.
    first_ever: bool = True
    # Whether a case, once recorded, stays one.
    cumulative: bool = False
    # Months between a curve's points, or 0 for each day; and the years that it shows.
    step: int = 6
    horizon: int = 10
    # The steps of a sequence.
    depth: int = 3


@dataclass
class Plan:
    """`focus` is the event whose records are counted, measured, dated or grouped. `cohort` holds the other criteria.

    `measure` is patients, records, concepts, list, one of SHARES or OVER_TIME, or statistics of `quantity`.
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
    # Whether a count by year comes with its change from the year before.
    change: bool = False
    study: Study = Study()

    @property
    def outcomes(self) -> tuple[Criterion, ...]:
        """Any one of them ends a follow-up."""
        if isinstance(self.subject, Combined) and self.subject.operator == "or":
            return self.subject.parts
        return (self.subject,) if self.subject else ()

    @property
    def once_a_patient(self) -> bool:
        """Whether only each patient's earliest record of the focus is taken."""
        by = {group.by for group in self.groups}
        if self.measure in (*SHARES, *OVER_TIME):
            return self.measure != "sequences"
        if self.quantity:
            return self.quantity in ("age", "interval")
        once = {"age", "followed"}
        return self.measure == "patients" and bool(by & once) and not by & set(OF_FOCUS) - once

    @property
    def has_clashing_groups(self) -> bool:
        """A concept is grouped by once, and only the date is kept of a patient's earliest record."""
        by = {group.by for group in self.groups}
        return {"concept", "code"} <= by or (bool(by & {"concept", "code", "days"}) and self.once_a_patient)

    @property
    def splits_years(self) -> bool:
        """Whether each patient's time is cut into calendar years."""
        return self.measure in ("incidence", "prevalence") and any(each.by in ("year", "age") for each in self.groups)

    @property
    def uses_course(self) -> bool:
        return any(isinstance(each, Event) and each.table in ABSTRACTED_EVENTS for each in self.criteria())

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
