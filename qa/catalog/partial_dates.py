"""A day, a month or a year in ISO form, such as 2024-02. An unknown date is the empty string."""

import datetime as dt

from dateutil.relativedelta import relativedelta

YEAR, MONTH, DAY = 4, 7, 10


def first_day(date: str) -> dt.date:
    return dt.date.fromisoformat(date + "-01-01"[len(date) - YEAR :])


def last_day(date: str) -> dt.date:
    step = {YEAR: relativedelta(years=1), MONTH: relativedelta(months=1), DAY: relativedelta(days=1)}[len(date)]
    return first_day(date) + (step - relativedelta(days=1))


def days_after(earlier: str, later: str) -> int:
    """The days that surely lie between: negative if `later` is surely the earlier, and 0 if they overlap."""
    return max((first_day(later) - last_day(earlier)).days, 0) or min((last_day(later) - first_day(earlier)).days, 0)


def is_near(one: str, other: str, days: int) -> bool:
    return bool(one and other) and abs(days_after(one, other)) <= days


def is_after(one: str, other: str, days: int = 0) -> bool:
    """Surely, and by more than so many days. Nothing is before or after an unknown date."""
    return bool(one and other) and days_after(other, one) > days


def shared(one: str, other: str) -> str:
    """As much as two readings of a date agree on."""
    return next((one[:length] for length in (DAY, MONTH, YEAR) if one[:length] == other[:length]), "")


def is_valid(date: str) -> bool:
    try:
        return len(date) in (YEAR, MONTH, DAY) and first_day(date).isoformat().startswith(date)
    except ValueError:
        return False
