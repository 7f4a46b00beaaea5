"""Holds an age, a laboratory result or a score against a limit. What is known of a value is a range."""

import datetime as dt
import re
from decimal import Decimal

from dateutil.relativedelta import relativedelta

from ccqa_core.messages import Message, joined
from qa.catalog.criteria import laboratory
from qa.catalog.criteria.computations import AGE, Limit, length_of
from qa.catalog.criteria.laboratory import LOWER_NORMAL, UPPER_NORMAL, Analyte
from qa.catalog.partial_dates import first_day
from qa.inference.course.events import EventKind
from qa.inference.criteria.measured import Measured
from qa.inference.criteria.results import Facts, Quote, Result

_VALUE = re.compile(rf"(?P<sign>[<>]=?)? ?(?P<number>{laboratory.NUMBER})")
_HAIR, _ENDLESS = Decimal("1e-9"), Decimal("1e18")


def check(limit: Limit, facts: Facts) -> Result:
    found = next(((each, quote) for each, quote in facts.measured.items() if each.subject == limit.subject), None)
    if limit.subject == AGE:
        return _age(limit, facts, found)
    if analyte := laboratory.analytes().get(limit.subject):
        return _laboratory(limit, analyte, facts, *found) if found else Result(limit, None, "No result was found.")
    return _score(limit, facts)


def _age(limit: Limit, facts: Facts, noted: tuple[Measured, Quote] | None) -> Result:
    """In completed years or months. A note's age gives the days between which the patient was born."""
    if facts.birth_date:
        earliest = latest = facts.birth_date
        account, quotes = str(Message("Born {day}.", day=facts.birth_date)), []
    elif noted:
        stated, quotes = noted[0], [noted[1]]
        day = dt.date.fromisoformat(noted[1]["date"]) if noted[1]["date"] else facts.today
        latest, earliest = (day - length_of(int(stated.value) + more, stated.unit) for more in (0, 1))
        earliest, account = earliest + dt.timedelta(days=1), _stated(stated.written, noted[1]["date"])
    else:
        return Result(limit, None, "No date of birth or age was found.")
    ages = (relativedelta(facts.today, born) for born in (latest, earliest))
    least, most = (Decimal(age.years if limit.unit == "years" else age.years * 12 + age.months) for age in ages)
    # Some protocols mean by "over 18" anyone who has turned 18.
    is_open = limit.comparison == ">" and least == most == limit.number
    account = joined(account, "Protocols differ on whether that is over the limit." if is_open else "")
    sure = bool(facts.birth_date) and not is_open
    return Result(limit, limit.holds_for(least, most, limit.number), account, sure, quotes)


def _laboratory(limit: Limit, analyte: Analyte, facts: Facts, measured: Measured, quote: Quote) -> Result:
    account, ends = _stated(measured.written, quote["date"]), _ends(measured.value)
    assert ends
    sure = measured.coded
    if limit.unit in (UPPER_NORMAL, LOWER_NORMAL):
        normal = laboratory.normal_range(measured.reference)[limit.unit == UPPER_NORMAL]
        if normal is None:
            return Result(limit, None, joined(account, "The record gives no reference range for it."), quotes=[quote])
        holds = limit.holds_for(*ends, limit.number * normal)
        account = joined(account, Message("Reference: {range}.", range=measured.reference))
    else:
        unit = laboratory.unit_named(measured.unit)
        units = [unit] if unit in analyte.units else analyte.plausible_units(_number(ends)) if unit == "" else []
        if not (worths := [analyte.units[str(each)] for each in units]):
            return Result(limit, None, joined(account, "Its unit cannot be compared."), quotes=[quote])
        holds = limit.holds_for(ends[0] * min(worths), ends[1] * max(worths), limit.number * analyte.units[limit.unit])
        if unit and unit not in analyte.plausible_units(_number(ends)):
            account, sure = joined(account, "The figure or its unit may be wrong."), False
    return _dated(Result(limit, holds, account, sure, [quote]), quote["date"], facts)


def _score(limit: Limit, facts: Facts) -> Result:
    """The latest of the course's results. Of several on that date, all must agree."""
    own = [each for each in facts.events if each.kind == EventKind.RESULT and each.name == limit.subject]
    if not (read := [(each, ends) for each in own if (ends := _ends(each.value))]):
        return Result(limit, None, "No result was found.")
    date = max(each.by for each, _ in read)
    latest = [(each, ends) for each, ends in read if each.by == date]
    events, quotes = [each for each, _ in latest], [quote for each, _ in latest for quote in each.quotes[-1:]]
    account = _stated(f"{limit.subject} {', '.join(f'{e.value} {e.figure}'.strip() for e in events)}", date)
    if any(each.figure and laboratory.unit_named(each.figure) != limit.unit for each in events):
        return Result(limit, None, joined(account, "Its unit cannot be compared."), quotes=quotes)
    holds = limit.holds_for(min(ends[0] for _, ends in latest), max(ends[1] for _, ends in latest), limit.number)
    return _dated(Result(limit, holds, account, all(each.confirmed for each in events), quotes), date, facts)


def _ends(value: str) -> tuple[Decimal, Decimal] | None:
    if not (found := _VALUE.fullmatch(value)):
        return None
    number, sign = laboratory.number_of(found["number"]), found["sign"] or ""
    hair = 0 if sign.endswith("=") else _HAIR
    return {"<": (Decimal(0), number - hair), ">": (number + hair, _ENDLESS)}.get(sign[:1], (number, number))


def _number(ends: tuple[Decimal, Decimal]) -> Decimal:
    return ends[0] if ends[1] == _ENDLESS else ends[1]


def _stated(written: str, date: str | None) -> str:
    return Message("{what} on {day}.", what=written, day=date) if date else Message("{what}, undated.", what=written)


def _dated(result: Result, date: str | None, facts: Facts) -> Result:
    if date and (facts.today - first_day(date)).days <= facts.fresh_days:
        return result
    old = Message("It is over {days} days old.", days=facts.fresh_days) if date else ""
    return Result(result.test, result.holds, joined(result.account, old), False, result.quotes)
