"""The numbers and dates in a text, compared by value: 14.10.2019 is 2019-10-14, and 1.8 cm is 18 mm."""

import datetime as dt
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import takewhile

from patients.importers.dates import MONTHS

_MONTH = "|".join(sorted({*MONTHS, *(name.replace("kuuta", "kuussa") for name in MONTHS)}, key=len, reverse=True))
_NUMBER_WORDS = {
    word: number
    for words in (
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
        "seventeen eighteen nineteen twenty",
        "nolla yksi kaksi kolme neljä viisi kuusi seitsemän kahdeksan yhdeksän kymmenen",
    )
    for number, word in enumerate(words.split())
}
_ORDINAL = r"(?:st|nd|rd|th|\.)?"
_FIGURE = re.compile(
    r"(?<!\d)(?P<iso>(?:19|20)\d\d-\d\d?(?:-\d\d?)?)(?!\d)"
    r"|(?<![\d.])(?P<digits>\d\d?(?P<mark>[./])\d\d?(?P=mark)(?:(?:19|20)\d\d|\d\d))(?!\d)"
    r"|(?<![\d/])(?P<month_year>(?:0?[1-9]|1[0-2])/(?:19|20)\d\d)(?!\d)"
    rf"|\b(?:(?P<before>\d\d?){_ORDINAL} (?:of )?)?(?P<month>{_MONTH})\.? "
    rf"(?:(?P<after>\d\d?){_ORDINAL},? |of )?(?P<year>(?:19|20)\d\d)(?!\d)"
    r"|(?P<number>(?P<thousands>[1-9]\d?\d?(?:,\d{3}){1,3}(?!\d))|\d{1,12}(?:[.,]\d{1,6})?)(?: ?(?P<unit>[cm]m)\b)?"
    rf"|\b(?P<word>{'|'.join(_NUMBER_WORDS)})\b",
    re.I,
)
_MILLIMETRES = {"cm": 10, "mm": 1}


@dataclass(frozen=True)
class Figure:
    """A date has a reading for each order that its day and month may be in: (year, month) or (year, month, day)."""

    text: str
    number: Decimal | None = None
    millimetres: Decimal | None = None
    dates: frozenset[tuple[int, ...]] = frozenset()

    def agrees_with(self, other: "Figure") -> bool:
        """Whether the other says as much as this one. A whole date bears out its month and its year."""
        if self.millimetres is not None and other.millimetres is not None:
            return self.millimetres == other.millimetres
        if self.number is not None:
            return self.number == other.number or any(self.number == date[0] for date in other.dates)
        return any(own == date[: len(own)] for own in self.dates for date in other.dates)


def figures(text: str) -> list[Figure]:
    return [_figure(match) for match in _FIGURE.finditer(text)]


def has_date(text: str) -> bool:
    """A year alone is one."""
    return any(figure.dates or re.fullmatch(r"(19|20)\d\d", figure.text) for figure in figures(text))


def dates_in(text: str) -> list[str]:
    """In ISO form, each as exact as it is stated. One that can be read in two ways gives only what they share."""
    found = []
    for figure in figures(text):
        readings = [date for date in figure.dates if _is_date(date)]
        parts = [own[0] for own in takewhile(lambda own: len(set(own)) == 1, zip(*readings, strict=False))]
        if re.fullmatch(r"(19|20)\d\d", figure.text):
            parts = [int(figure.text)]
        found += ["-".join(f"{part:02}" for part in parts)] if parts else []
    return found


def without_figures(text: str) -> str:
    return _FIGURE.sub(" ", text)


def day(date: dt.date) -> Figure:
    return Figure(date.isoformat(), dates=frozenset([(date.year, date.month, date.day)]))


def missing(claimed: Iterable[Figure], among: Iterable[Figure]) -> list[Figure]:
    known = list(among)
    return [figure for figure in claimed if not any(map(figure.agrees_with, known))]


def _is_date(parts: tuple[int, ...]) -> bool:
    try:
        return bool(dt.date(*(*parts, 1)[:3]))
    except ValueError:
        return False


def _figure(match: re.Match[str]) -> Figure:
    if match["word"]:
        return Figure(match[0], Decimal(_NUMBER_WORDS.get(match["word"].lower(), -1)))
    if match["number"]:
        number = Decimal(match["number"].replace(",", "" if match["thousands"] else "."))
        return Figure(match[0], number, number * _MILLIMETRES[match["unit"].lower()] if match["unit"] else None)
    return Figure(match[0], dates=frozenset(_readings(match)))


def _readings(match: re.Match[str]) -> Iterator[tuple[int, ...]]:
    parts = tuple(map(int, re.findall(r"\d+", match[0])))
    if match["iso"]:
        yield parts
    elif match["month_year"]:
        yield parts[::-1]
    elif match["month"]:
        month = MONTHS.get(match["month"].lower().replace("kuussa", "kuuta"), 0)
        yield (parts[-1], month, *parts[:-1][-1:])
    else:
        first, second, year = parts
        for whole_year in (year,) if year > 99 else (1900 + year, 2000 + year):
            yield whole_year, second, first
            if match["mark"] == "/":
                yield whole_year, first, second
