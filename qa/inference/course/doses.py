"""The cumulative dose of a drug that has a lifetime limit, where every dose is stated."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal

from qa.catalog.partial_dates import is_after
from qa.inference.course.events import Dose, Event
from qa.inference.course.joining import SAME_START
from qa.inference.course.lines import taken_drugs

Amount = tuple[Decimal, str]


@dataclass(frozen=True)
class Cumulative:
    """`total` is None where it cannot be told. With `as_planned`, it holds only if the plan's dose was kept to."""

    name: str
    courses: list[Event]
    total: Decimal | None = None
    unit: str = ""
    as_planned: bool = False


def cumulative_doses(events: Sequence[Event], tracked: Collection[str]) -> list[Cumulative]:
    courses = defaultdict(list)
    for drug in taken_drugs(events):
        if drug.name in tracked:
            courses[drug.name].append(drug)
    newest = max((each.last_seen for each in events), default="")
    return [_cumulative(name, own, newest) for name, own in courses.items()]


def _cumulative(name: str, courses: list[Event], newest: str) -> Cumulative:
    totals = [total for course in courses if (total := _total(course, newest))]
    if len(totals) < len(courses) or len({unit for _, unit in totals}) > 1:
        return Cumulative(name, courses)
    as_planned = any(all(dose.planned for dose in course.doses if dose.amount) for course in courses)
    return Cumulative(name, courses, sum((number for number, _ in totals), Decimal(0)), totals[0][1], as_planned)


def _total(course: Event, newest: str) -> Amount | None:
    """Each administration by itself, or one dose times the cycles. A dose that changed leaves the rest unknown."""
    given = [dose for dose in course.doses if not dose.planned]
    cycles = max((dose.cycles for dose in given), default=0)
    singles = [dose for dose in given if dose.single]
    if singles and len(singles) >= cycles:
        return _sum(singles) if _are_all(singles, cycles, course) else None
    amounts = {_amount(dose.amount) for dose in course.doses if dose.amount}
    is_counted = any(dose.cycles == cycles and _is_last_count(dose, course, newest) for dose in given)
    if len(amounts) != 1 or not cycles or not is_counted or any(dose.uneven for dose in course.doses):
        return None
    number, unit = amounts.pop()
    return number * cycles, unit


def _are_all(singles: Sequence[Dose], cycles: int, course: Event) -> bool:
    """Two alike on one day may be one that two systems have sent."""
    is_spanned = course.start == singles[0].on and not is_after(course.last_going, singles[-1].on, SAME_START)
    return len(set(singles)) == len(singles) and (len(singles) == cycles or is_spanned)


def _sum(singles: Sequence[Dose]) -> Amount | None:
    each = [_amount(dose.amount) for dose in singles if dose.amount]
    if len(each) < len(singles) or len({unit for _, unit in each}) > 1:
        return None
    return sum((number for number, _ in each), Decimal(0)), each[0][1]


def _is_last_count(dose: Dose, course: Event, newest: str) -> bool:
    """After "cycle 2", any number may have followed that no note counts."""
    if course.ongoing:
        return dose.on == course.last_seen and not is_after(newest, dose.on, SAME_START)
    return dose.final and not is_after(course.last_going, dose.on)


def _amount(written: str) -> Amount:
    number, unit = re.split(r"(?<=\d) ?(?=[a-zA-Z])", written, maxsplit=1)
    return Decimal(number.replace(",", ".")), unit.replace(" ", "").replace("m2", "m²")
