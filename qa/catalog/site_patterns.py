"""What a site's own regular expressions find: `mentions`, `mention` and `measures`."""

import re
from collections.abc import Iterator, Sequence

from qa.catalog.negation import DENIALS, is_negated
from qa.catalog.pattern_syntax import has_plain_slots
from qa.catalog.phrases import Span
from qa.catalog.questions import Question

# So many numbers are looked for one by one. More are looked for together, and then in so many groups.
FEW = 8

_OUT_OF = r"\s*(?:/|(?:out )?of)\s*"
_NUMBER = r"[0-9]{1,9}"
_NUMBER_OR_RATIO = re.compile(rf"{_NUMBER}(?:/{_NUMBER})?")
_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_MEASURE = re.compile(rf"\d+(?:[.,]\d+)?|\b(?:{'|'.join(_WORDS)})\b")
_MILLIMETRES = {"cm": 10}
# A long row of digits would be read as infinity, which cannot be rounded.
_LARGEST = 1e18


def spans_of(question: Question, options: Sequence[str], text: str) -> list[list[Span]]:
    together = _number_spans(question, options, text)
    return [together[option] if option in together else _spans(question, option, text) for option in options]


def numbers_written(question: Question, text: str) -> list[str]:
    """Those that its patterns could match."""
    found = re.findall(rf"(?<!\d)(?=(\d+){_OUT_OF}(\d+))" if question.type == "ratio" else r"(\d+)()", text, re.I)
    return sorted({"/".join(filter(None, parts)) for parts in found} | question.mentions.keys())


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
        for number in _MEASURE.findall((groups.get("value") or "0").lower())
    ]
    return [round(number * _MILLIMETRES.get((groups.get("unit") or "").lower(), 1)) for number in numbers]


def _spans(question: Question, option: str, text: str) -> list[Span]:
    is_number = question.mention and question.is_numeric and option not in question.options
    source = "|".join(filter(None, [question.mentions.get(option), _filled(question, option) if is_number else ""]))
    spans = question.pattern(source).spans(text) if source else []
    if question.type != "choice" or option in DENIALS:
        return spans
    return [span for span in spans if not is_negated(text, *span)]


def _number_spans(question: Question, options: Sequence[str], text: str) -> dict[str, list[Span]]:
    """What `_spans` would give for each of many numbers, from one pass over the text."""
    if not (question.is_numeric and question.mention) or len(options) <= FEW or not has_plain_slots(question.mention):
        return {}
    worded = {*question.options, *question.mentions}
    numbers = [option for option in options if option not in worded and _NUMBER_OR_RATIO.fullmatch(option)]
    starts = question.pattern(_filled(question, f"{_NUMBER}(?:/{_NUMBER})?")).starts(text)
    return {number: [] for number in numbers} | dict(_narrowed(question, numbers, text, starts))


def _narrowed(question: Question, numbers: list[str], text: str, starts: list[int]) -> Iterator[tuple[str, list[Span]]]:
    """A place may state several numbers, so each group of them is tried at all places that are left."""
    for group in filter(None, (numbers[first::FEW] for first in range(FEW) if starts)):
        spans = question.pattern(_filled(question, f"(?:{'|'.join(group)})")).spans_at(text, starts)
        if len(group) == 1:
            yield group[0], list(_apart(spans))
        else:
            yield from _narrowed(question, group, text, [start for start, _ in spans])


def _apart(spans: list[Span]) -> Iterator[Span]:
    reached = 0
    for start, end in spans:
        if start >= reached:
            yield start, (reached := end)


def _filled(question: Question, number: str) -> str:
    return question.mention.replace("{}", number.replace("/", _OUT_OF))
