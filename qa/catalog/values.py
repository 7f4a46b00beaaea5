"""Reads the values that cannot be listed as options, and gives each one spelling."""

import re
from decimal import ROUND_HALF_UP, Decimal

from qa.catalog.figures import dates_in, figures

MAX_LENGTH = 500
LIST_SEPARATOR = "; "
_MILLIMETRES = {"mm": 1, "cm": 10}
_SAME_UNITS = {"ug/l": "ng/ml"}


def number_in(text: str, unit: str, decimals: int) -> Decimal | None:
    """None for a range or a bound, and for a number in another unit, unless both are lengths."""
    found = re.fullmatch(r"\s*+(\d[\d.,]*+)\s*+((?:.*[^.\s])?+)[.\s]*", text, re.S)
    read = figures(found[1].rstrip(".")) if found else []
    if not found or len(read) != 1 or (number := read[0].number) is None:
        return None
    if re.fullmatch(r"\d{1,3},\d{3}", found[1]) and decimals >= 3:
        return None  # a thousand, or a decimal comma
    given, wanted = (each.casefold().replace("μ", "u").replace(" ", "") for each in (found[2], unit))
    given, wanted = _SAME_UNITS.get(given, given), _SAME_UNITS.get(wanted, wanted)
    if given in _MILLIMETRES and wanted in _MILLIMETRES:
        number = number * _MILLIMETRES[given] / _MILLIMETRES[wanted]
    elif given not in ("", wanted):
        return None
    return number.quantize(Decimal(10) ** -decimals, ROUND_HALF_UP)


def date_in(text: str) -> str | None:
    """A day, a month or a year, in ISO form."""
    dates = set(dates_in(text))
    return dates.pop() if len(dates) == 1 else None


def text_in(text: str) -> str | None:
    line = " ".join(text.split()).rstrip(". ")
    return line if 0 < len(line) <= MAX_LENGTH else None


def list_in(text: str) -> str | None:
    """Items are parted by semicolons or lines, and their order means nothing."""
    items = {item.casefold(): item for item in filter(None, map(text_in, re.split(r"[;\n]", text)))}
    return text_in(LIST_SEPARATOR.join(items[key] for key in sorted(items)))
