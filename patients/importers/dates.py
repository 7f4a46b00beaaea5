"""Dates and times in a cell of their own. A spelling with two readings is never guessed."""

import datetime as dt
import re
from collections.abc import Iterable
from contextlib import suppress

_ENGLISH = "january february march april may june july august september october november december"
_FINNISH = "tammi helmi maalis huhti touko kesä heinä elo syys loka marras joulu"
MONTHS = {"sept": 9} | {
    name: number
    for number, (english, finnish) in enumerate(zip(_ENGLISH.split(), _FINNISH.split(), strict=True), 1)
    for name in (english, english[:3], f"{finnish}kuuta")
}
_DATES = [
    re.compile(pattern + r"(?!\d)")
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d?)(?P<either_order>[-/])(?P<month>\d\d?)[-/](?P<year>\d{4})",
        r"(?P<day>\d\d?)(?:\.|st|nd|rd|th)?[- ]?(?P<month>[a-zä]+)[.,]?[- ]?(?P<year>\d{4})",
        r"(?P<month>[a-z]+)\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_BEFORE_TIME = re.compile(r"^(?:t|,? (?:klo |at )?)")
# A zone is dropped: the record keeps the clock time that the clinician saw.
_TIME = re.compile(r"(\d\d?)[:.](\d\d)(?:[:.](\d\d)(?:[.,]\d+)?)? ?(am|pm)? ?(?:z|utc|gmt|ees?t|[+-]\d\d(?::?\d\d)?)?")
_STANDARD = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)(?:[T ]?(\d\d):?(\d\d):?(\d\d)?)?")
_EITHER_ORDER = re.compile(r"(\d\d?)[-/](\d\d?)[-/]\d{4}")
_LONGEST = 60


class DateError(ValueError):
    """The message completes "The value in column X …" and never repeats the value."""

    advice = "Write it as YYYY-MM-DD."


class AmbiguousDate(DateError):
    advice = "Write it as YYYY-MM-DD, or choose whether the day or the month comes first."


def parse_timestamp(value: str, day_first: bool | None = None) -> tuple[dt.date, dt.time | None]:
    text = _WEEKDAY.sub("", " ".join(value.lower().split()))
    if len(text) <= _LONGEST:
        for pattern in _DATES:
            if match := pattern.match(text):
                clock = _BEFORE_TIME.sub("", text[match.end() :])
                return _date(match, day_first), parse_time(clock) if clock else None
    if re.fullmatch(r"[1-6]\d{4}(?:[.,]\d+)?", text):
        raise DateError("is not a full date, but looks like Excel's number for one")
    raise DateError("is not a full date")


def order_shown(values: Iterable[str]) -> bool | None:
    """Whether the day comes first, if a column's dates such as 25/12/2024 all agree on that."""
    pairs = (match for value in values if (match := _EITHER_ORDER.match(value)))
    orders = {int(pair[1]) > 12 for pair in pairs if (int(pair[1]) > 12) != (int(pair[2]) > 12)}
    return orders.pop() if len(orders) == 1 else None


def has_either_order(value: str) -> bool:
    return _EITHER_ORDER.match(value) is not None


def parse_time(value: str) -> dt.time:
    if match := _TIME.fullmatch(value.lower()):
        hour = int(match[1])
        if match[4] and hour <= 12:
            hour = hour % 12 + (12 if match[4] == "pm" else 0)
        with suppress(ValueError):
            return dt.time(hour, int(match[2]), int(match[3] or 0))
    raise DateError("has an unreadable time of day")


def standard_timestamp(value: str) -> tuple[dt.date | None, dt.time | None]:
    """As HL7 writes one, `20240213140500+0200`, or FHIR, `2024-02-13T14:05:00Z`. A year or a month is no date."""
    date = time = None
    with suppress(ValueError):
        if not (match := _STANDARD.match(value.strip())):
            date, time = parse_timestamp(value)
        else:
            date = dt.date(*map(int, match.groups()[:3]))
            time = dt.time(int(match[4]), int(match[5]), int(match[6] or 0)) if match[4] else None
    return date, time


def _date(match: re.Match[str], day_first: bool | None) -> dt.date:
    day = int(match["day"])
    month = int(match["month"]) if match["month"].isdigit() else MONTHS.get(match["month"], 0)
    if "either_order" in match.groupdict():
        if day_first is None:
            if day != month and 1 <= day <= 12 and 1 <= month <= 12:
                raise AmbiguousDate("is ambiguous: its day and month could be either way round")
            day, month = max(day, month), min(day, month)
        elif not day_first:
            day, month = month, day
    try:
        return dt.date(int(match["year"]), month, day)
    except ValueError:
        raise DateError("is not a day in the calendar") from None
