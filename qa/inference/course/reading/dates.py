"""The dates that a passage holds, whole or told from its entry's date. Which is whose is for the model to say."""

import datetime as dt
import re
from collections.abc import Iterator, Mapping, Sequence

from dateutil.relativedelta import relativedelta

from patients.importers.dates import MONTHS
from patients.records.text import RecordEntry
from qa.catalog import partial_dates
from qa.catalog.figures import dates_in, figures, has_date
from qa.catalog.partial_dates import DAY, MONTH, YEAR

# With the day first, and with the month first. One that cannot be read so is the other.
Readings = tuple[str, str]

# In days. "In August", written in June, may be two months ahead in an addendum, and so has no known year.
LONGEST_AGO, LONGEST_AHEAD = 270, 62

_MONTH = "|".join(sorted((name.replace("kuuta", r"kuu\w*") for name in MONTHS), key=len, reverse=True))
_YEARLESS = re.compile(
    rf"\b(?:(?P<before>\d\d?)(?:st|nd|rd|th|\.)? (?:of )?)?(?P<month>{_MONTH})\b"
    r"(?: (?P<after>\d\d?)(?:st|nd|rd|th)?\b)?"
    r"|(?<![\d.])(?P<day>\d\d?)\.(?P<number>\d\d?)\.(?![\d.])(?= [a-zäöå]| ?[-–]|[,)])",
    re.I,
)
# What stands between the two ends of "March to June 2019" or "1.3.–15.6.2020".
_UNTIL = re.compile(r" ?[-–] ?| \w{2,7} ")
_SINCE = re.compile(r"\b(?:since|last|viime) $", re.I)
_SLASHED = re.compile(r"(?<![\d/])(\d\d?)/(\d\d?)/(?:\d{4}|\d\d)(?![\d/])")
_UNITS = {
    "days": (r"days?|päivää", DAY),
    "weeks": (r"w(?:ee)?ks?|viikko\w?|viikolla|viikon", MONTH),
    "months": (r"months?|kuukau\w+|kuussa|kk", MONTH),
    "years": (r"y(?:ea)?rs?|vuosi|vuotta|vuonna", YEAR),
}
_UNIT = "|".join(f"(?P<{name}>{words})" for name, (words, _) in _UNITS.items())
_RELATIVE = re.compile(
    rf"\b(?:(?P<last>last|viime)|(?P<next>next|ensi)|(?P<count>\w+)) (?:{_UNIT})\b(?P<ago> ago| sitten)?", re.I
)
# "Has been on it for 3 months" tells of a start, and "is to take it for 3 months" does not.
_SO_FAR = re.compile(rf"\bbeen\b[^.;]{{1,60}}?(?P<words>for (?:the \wast )?(?P<count>\w+) (?:{_UNIT}))\b", re.I)
_DAYS = {"today": 0, "tänään": 0, "yesterday": -1, "eilen": -1, "tomorrow": 1, "huomenna": 1}
_NAMED_DAY = re.compile(rf"\b(?:{'|'.join(_DAYS)})\b", re.I)


def proposed(text: str, on: dt.date | None, past: bool) -> dict[str, Readings]:
    """By the words as they stand. A month with no year is the nearest such, and with `past` none to come."""
    found, rest, whole, at = {}, text, {}, 0
    for figure in figures(text):
        at = text.index(figure.text, at)
        if has_date(figure.text):
            rest = rest[:at] + "\0" * len(figure.text) + rest[at + len(figure.text) :]
            if any(readings := _whole(figure.text, on)):
                found[figure.text], whole[at] = readings, readings[0]
        at += len(figure.text)
    told = [*_yearless(rest, on, past, whole), *(_relative(rest, on) if on else ())]
    return found | {words: (date, date) for words, date in told}


def day_comes_first(entries: Sequence[RecordEntry]) -> bool | None:
    """If all of a record's dates such as 25/12/24 agree on that, or else all that are an entry's date one way."""
    written = [(found, entry.date) for entry in entries for found in _SLASHED.finditer(entry.text)]
    orders = {int(found[1]) > 12 for found, _ in written if (int(found[1]) > 12) != (int(found[2]) > 12)}
    if not orders:
        days, readings = {str(entry.date) for entry in entries}, (_whole(found[0], on) for found, on in written)
        orders = {one in days for one, other in readings if (one in days) != (other in days)}
    return orders.pop() if len(orders) == 1 else None


def settled(readings: Readings, day_first: bool | None) -> str:
    return partial_dates.shared(*readings) if day_first is None else readings[not day_first]


def _whole(written: str, on: dt.date | None) -> Readings:
    digits = re.fullmatch(r"(\d\d?)([./])(\d\d?)[./](\d{4}|\d\d)", written)
    if not digits:
        date = next(iter(dates_in(written)), "")
        return date, date
    first, second, year = int(digits[1]), int(digits[3]), int(digits[4])
    if year < 100:
        if on is None:
            return "", ""
        year += 2000 if 2000 + year <= on.year + 1 else 1900
    day_first, month_first = _day(year, second, first), _day(year, first, second) if digits[2] == "/" else ""
    return day_first or month_first, month_first or day_first


def _yearless(text: str, on: dt.date | None, past: bool, whole: Mapping[int, str]) -> Iterator[tuple[str, str]]:
    """`whole` has the passage's other dates by their places. In a story of years ago, "in March" is not last March."""
    is_old = bool(on) and any(partial_dates.is_after(str(on), date, LONGEST_AGO) for date in whole.values())
    for found in _YEARLESS.finditer(text):
        name = found["month"] or ""
        # "may" and "mar" are words too.
        if name.islower() and "kuu" not in name:
            continue
        month = int(found["number"] or MONTHS.get(re.sub(r"kuu\w*", "kuuta", name.lower()), 0))
        day = int(found["before"] or found["after"] or found["day"] or 0)
        until = _UNTIL.match(text, found.end())
        if until and len(end := whole.get(until.end(), "")) > YEAR:
            date = _nearest(month, day, end, past=True, longest_ago=366)
        else:
            is_past = past or bool(_SINCE.search(text, max(0, found.start() - 8), found.start()))
            date = _nearest(month, day, str(on), is_past, LONGEST_AGO) if on and not is_old else ""
        if date:
            yield found[0], date


def _nearest(month: int, day: int, to: str, past: bool, longest_ago: int) -> str:
    years = range(int(to[:YEAR]) - 1, int(to[:YEAR]) + 2)
    dates = (_day(year, month, day or 1)[: DAY if day else MONTH] for year in years)
    away = {date: partial_dates.days_after(to, date) for date in dates if date}
    near = (date for date in away if -longest_ago <= away[date] <= (0 if past else LONGEST_AHEAD))
    return min(near, key=lambda date: abs(away[date]), default="")


def _relative(text: str, on: dt.date) -> Iterator[tuple[str, str]]:
    for found in _NAMED_DAY.finditer(text):
        yield found[0], (on + dt.timedelta(_DAYS.get(found[0].lower(), 0))).isoformat()
    for found in _RELATIVE.finditer(text):
        steps = -1 if found["last"] else 1 if found["next"] else -_count(found["count"]) if found["ago"] else 0
        if date := _moved(on, found, steps):
            yield found[0], date
    for found in _SO_FAR.finditer(text):
        if date := _moved(on, found, -_count(found["count"])):
            yield found["words"], date


def _moved(on: dt.date, found: re.Match[str], steps: int) -> str:
    unit = next(name for name in _UNITS if found[name])
    return (on + relativedelta(**{unit: steps})).isoformat()[: _UNITS[unit][1]] if 0 < abs(steps) < 100 else ""


def _count(word: str) -> int:
    numbers = [figure.number for figure in figures(word) if figure.number is not None]
    return int(numbers[0]) if numbers else int(word.lower() in ("a", "an"))


def _day(year: int, month: int, day: int) -> str:
    try:
        return dt.date(year, month, day).isoformat()
    except ValueError:
        return ""
