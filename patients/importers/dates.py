"""Dates and times in a cell of their own. A spelling with two readings is never guessed."""

import datetime as dt
import re
from contextlib import suppress

_ENGLISH = "january february march april may june july august september october november december"
_FINNISH = "tammi helmi maalis huhti touko kesä heinä elo syys loka marras joulu"
_MONTHS = {"sept": 9} | {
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
_LONGEST = 60


class DateError(ValueError):
    """The message completes "The value in column X …" and never repeats the value."""


def parse_timestamp(value: str) -> tuple[dt.date, dt.time | None]:
    text = _WEEKDAY.sub("", " ".join(value.lower().split()))
    if len(text) <= _LONGEST:
        for pattern in _DATES:
            if match := pattern.match(text):
                clock = _BEFORE_TIME.sub("", text[match.end() :])
                return _date(match), parse_time(clock) if clock else None
    raise DateError("is not a full date")


def parse_time(value: str) -> dt.time:
    if match := _TIME.fullmatch(value.lower()):
        hour = int(match[1])
        if match[4] and hour <= 12:
            hour = hour % 12 + (12 if match[4] == "pm" else 0)
        with suppress(ValueError):
            return dt.time(hour, int(match[2]), int(match[3] or 0))
    raise DateError("has an unreadable time of day")


def _date(match: re.Match[str]) -> dt.date:
    day = int(match["day"])
    month = int(match["month"]) if match["month"].isdigit() else _MONTHS.get(match["month"], 0)
    if "either_order" in match.groupdict():
        if day != month and 1 <= day <= 12 and 1 <= month <= 12:
            raise DateError("is ambiguous: its day and month could be either way round")
        day, month = max(day, month), min(day, month)
    try:
        return dt.date(int(match["year"]), month, day)
    except ValueError:
        raise DateError("is not a day in the calendar") from None
