"""Numbers with their comparisons and units, and spans of the calendar."""

import calendar
import datetime as dt
import re
from dataclasses import dataclass

from qa.cohorts.generation.composing.parts import Bounds, Period
from qa.cohorts.linking.units import SPELT_UNITS, symbol

DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}

_SPELT = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMBERS = dict(zip(_SPELT, range(13), strict=True)) | {
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
    "once": 1,
    "twice": 2,
}
NUMBER = rf"(?:\d{{1,3}}(?:,\d{{3}}){{1,2}}(?!\d)|\d{{1,9}}(?:\.\d{{1,6}})?|(?:{'|'.join(_NUMBERS)})\b)"

_MORE, _LESS = "more|greater|older|longer|higher|larger|bigger", "less|fewer|younger|shorter|lower|smaller"
_BEFORE_NUMBER = {
    ">=": rf"at least|not? (?:{_LESS}) than|(?:a )?minimum of|>=|(?:{_MORE})(?: than)? or equal (?:to|than)",
    "<=": rf"at most|not? (?:{_MORE}) than|(?:a )?maximum of|<=|up to|(?:{_LESS})(?: than)? or equal (?:to|than)",
    ">": rf"(?:{_MORE}) than|over|above|exceeding|>|after(?= (?:the )?age)",
    "<": rf"(?:{_LESS}) than|under|below|<|before(?= (?:the )?age)",
    "within": r"(?:within|in) an?(?: (?:time ?)?(?:span|period|window|frame|interval) of)?(?= \d)"
    r"|within(?: the)?(?: first| next| following)?"
    r"|(?:in|during) the(?: first| next| following)?|in",
    "=": r"exactly|equal to|only|=",
}
_AFTER_NUMBER = rf"\+| (?:or|and) (?:{_MORE}|{_LESS}|over|above|up|under|below)(?! ?\d| than| (?:the )?age)"
_AGE = r"(?:at )?(?:the |an )?age[ds]?(?: of| is| was)?"
_UNIT = (
    r"(?:years?|yrs?)[ -](?:old|of age)|y/?o|y\.o\.?|days?|weeks?|months?|years?|times?|occasions?|%|percent|per cent"
    rf"|[a-zμ]{{1,4}}/[a-z]{{1,3}}2?|{SPELT_UNITS}"
)
AMOUNT = re.compile(
    rf"(?P<age>{_AGE} ?)?(?:(?:(?P<between>between|from)|(?P<sign>{'|'.join(_BEFORE_NUMBER.values())})) ?)?"
    rf"(?P<age2>{_AGE} )?(?P<low>{NUMBER}|an?(?= (?:day|week|month|year)\b)|the(?= (?:week|month|year) (?:before"
    rf"|prior|preceding|after|following)))"
    rf"(?:(?: (?:days|years))?(?(between)(?: and | to | ?- ?)|(?: to | ?- ?))(?P<high>{NUMBER}))?"
    rf"(?P<tail>{_AFTER_NUMBER})?(?:[ -]?(?P<unit>{_UNIT}))?(?P<tail2>{_AFTER_NUMBER})?"
    r"(?(sign)(?: (?:time ?)?(?:span|period|window|frame))?)(?![^\W_])"
)


@dataclass(frozen=True)
class Amount:
    """`unit` is "age", "times", a key of DAYS, a unit of measurement, or empty. `bare` is a number with no sign."""

    bounds: Bounds
    unit: str
    within: bool = False
    bare: bool = False

    @property
    def days(self) -> Bounds:
        return tuple((sign, number * DAYS[self.unit]) for sign, number in self.bounds)


def number(text: str) -> float:
    value = 1.0 if text in ("a", "an", "the") else float(_NUMBERS.get(text, text.replace(",", "")))
    return int(value) if value.is_integer() else value


def amount(found: re.Match[str]) -> Amount | None:
    """None if it contradicts itself."""
    low, tail, unit = number(found["low"]), found["tail"] or found["tail2"], found["unit"] or ""
    if found["low"] == "the" and found["sign"] not in ("in", "within"):
        return None
    signs = (s for s, words in _BEFORE_NUMBER.items() if re.match(words, found.string[found.start("sign") :]))
    sign = next(signs) if found["sign"] else ""
    if found["high"]:
        if tail or sign not in ("", "within") or number(found["high"]) < low:
            return None
        bounds: Bounds = ((">=", low), ("<=", number(found["high"])))
    elif found["between"] or (tail and sign not in ("", "within")):
        return None
    elif tail:
        bounds = (("<=" if re.search(f"{_LESS}|under|below", tail) else ">=", low),)
    else:
        bounds = (({"within": "<=", "": "="}.get(sign, sign), low),)
    said_old = re.search(r"old|young|age\b|\by[/.]?o|\dy[/.]?o", found[0])
    if found["age"] or found["age2"] or said_old:
        if unit.startswith(("day", "week", "month")):
            return None
        unit = "age"
    elif found["low"] in ("once", "twice") or unit.startswith(("time", "occasion")):
        unit = "times"
    elif unit.removesuffix("s") in DAYS:
        unit = unit.removesuffix("s")
    else:
        unit = symbol(unit)
    if sign == "within" and unit not in DAYS:
        return None
    return Amount(bounds, unit, sign == "within", bare=bounds[0][0] == "=" and not sign)


MONTHS = ("january", "february", "march", "april", "may", "june", "july", "august", "september", "october",
          "november", "december")  # fmt: skip
_MONTH, _YEAR = "|".join(MONTHS), r"(?:19|20)\d\d"
_DATE = (
    rf"(?:the )?(?:(?:calendar )?years? )?(?:{_YEAR}-\d\d-\d\d|(?:\d\d?(?:st|nd|rd|th)? )?(?:{_MONTH})(?: of)? {_YEAR}"
    rf"|(?:{_MONTH}) \d\d?(?:st|nd|rd|th)?,? {_YEAR}|{_YEAR}(?:(?<=0)s)?)"
)
PERIOD = re.compile(
    r"(?:(?P<word>(?:in|on) or (?:after|before)|in|on|during|for|since|from|after|before|prior to|until|through|up to"
    r"|by|between|later than|earlier than) )"
    rf"(?P<one>{_DATE})(?:(?P<joint> and | to | through | until | ?- ?)(?P<two>{_DATE}))?"
    r"(?P<tail> onwards?| (?:or|and) (?:later|after|earlier|before)(?! an? | the | \w+ing| \d))?"
    rf"(?![^\W_]| ?(?:{_UNIT})\b)"
)
RECENT = re.compile(
    rf"(?:in|during|within|over) the (?:last|past|previous) (?P<count>{NUMBER}) (?P<unit>{'|'.join(DAYS)})s?\b"
)


def period(found: re.Match[str]) -> Period | None:
    try:
        first, last = _span(found["one"])
        end = _span(found["two"])[1] if found["two"] else None
    except ValueError:
        return None
    word, tail, day = found["word"], found["tail"] or "", dt.timedelta(days=1)
    if end:
        ranges = word == "between" or (word in ("from", "in", "during", "for") and found["joint"] != " and ")
        return Period(first, end) if ranges and first <= end and not tail else None
    if word in ("after", "later than"):
        return Period(last + day, None)
    if word in ("before", "prior to", "earlier than"):
        return Period(None, first - day)
    if word in ("until", "through", "up to", "by") or word.endswith("before") or tail.endswith(("earlier", "before")):
        return Period(None, last)
    if word == "since" or word.endswith("after") or tail:
        return Period(first, None)
    return None if word in ("between", "from") else Period(first, last)


def recent(found: re.Match[str]) -> Period | None:
    days, today = number(found["count"]) * (365.25 if found["unit"] == "year" else DAYS[found["unit"]]), dt.date.today()
    return Period(today - dt.timedelta(days=round(days)), today) if days < 50_000 else None


def _span(text: str) -> tuple[dt.date, dt.date]:
    if iso := re.search(r"\d{4}-\d\d-\d\d", text):
        return (dt.date.fromisoformat(iso[0]),) * 2
    *days, year = map(int, re.findall(r"\d+", text))
    month = next((index for index, name in enumerate(MONTHS, 1) if name in text), None)
    if not month:
        return dt.date(year, 1, 1), dt.date(year + 9 * text.endswith("s"), 12, 31)
    first, last = (days[0], days[0]) if days else (1, calendar.monthrange(year, month)[1])
    return dt.date(year, month, first), dt.date(year, month, last)
