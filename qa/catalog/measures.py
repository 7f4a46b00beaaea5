"""Options that a record gives by their definition rather than by name, as "2.8 cm" gives T2."""

import re

from qa.catalog.questions import Question

_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMBER = re.compile(rf"\d+(?:[.,]\d+)?|\b(?:{'|'.join(_WORDS)})\b")
_MILLIMETRES = {"cm": 10}
# A long row of digits would be read as infinity, which cannot be rounded.
_LARGEST = 1e18


def implied_options(question: Question, text: str) -> tuple[str, ...]:
    """The options whose band holds the largest measure in the text."""
    found = [
        size for each in question.measures for groups in question.pattern(each).groups(text) for size in _sizes(groups)
    ]
    bands = {option: band for option, band in question.bands.items() if option in question.options}
    return tuple(option for option, (low, high) in bands.items() if found and low <= max(found) <= high)


def _sizes(groups: dict[str, str | None]) -> list[int]:
    """A pattern with no `value`, such as "node-negative", measures zero."""
    numbers = [
        _WORDS.index(number) if number.isalpha() else min(float(number.replace(",", ".")), _LARGEST)
        for number in _NUMBER.findall((groups.get("value") or "0").lower())
    ]
    return [round(number * _MILLIMETRES.get((groups.get("unit") or "").lower(), 1)) for number in numbers]
