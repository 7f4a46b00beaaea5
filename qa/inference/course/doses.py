"""The cumulative dose of a drug that has a lifetime limit, where every dose is stated."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal

from qa.inference.course.events import Event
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
    return [_cumulative(name, own) for name, own in courses.items()]


def _cumulative(name: str, courses: list[Event]) -> Cumulative:
    totals = [total for course in courses if (total := _total(course))]
    if len(totals) < len(courses) or len({unit for _, unit in totals}) > 1:
        return Cumulative(name, courses)
    as_planned = any(all(dose.planned for dose in course.doses if dose.amount) for course in courses)
    return Cumulative(name, courses, sum((number for number, _ in totals), Decimal(0)), totals[0][1], as_planned)


def _total(course: Event) -> Amount | None:
    """Each administration by itself, or one dose times the cycles. A dose that changed leaves the rest unknown."""
    given = [dose for dose in course.doses if not dose.planned]
    cycles = max((dose.cycles for dose in given), default=0)
    singles = [dose for dose in given if dose.single]
    if singles and len(singles) >= cycles:
        each = [_amount(dose.amount) for dose in singles if dose.amount]
        is_whole = len(each) == len(singles) and (len(singles) == cycles or course.start == singles[0].on)
        is_alike = len({unit for _, unit in each}) == 1
        return (sum((number for number, _ in each), Decimal(0)), each[0][1]) if is_whole and is_alike else None
    amounts = {_amount(dose.amount) for dose in course.doses if dose.amount}
    counted_last = any(dose.cycles == cycles and dose.on == course.last_seen for dose in given)
    if len(amounts) != 1 or not cycles or (course.ongoing and not counted_last):
        return None
    number, unit = amounts.pop()
    return number * cycles, unit


def _amount(written: str) -> Amount:
    number, unit = re.split(r"(?<=\d) ?(?=[a-zA-Z])", written, maxsplit=1)
    return Decimal(number.replace(",", ".")), unit.replace(" ", "").replace("m2", "m²")
