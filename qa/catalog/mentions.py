"""Where a text states an option in so many words."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate

from qa.catalog.pattern_syntax import has_plain_slots
from qa.catalog.questions import NEGATIVE_OPTIONS, UNKNOWN, Question

MAX_NUMBERS = 8
# So many numbers are looked for one by one. More are looked for together, and then in so many groups.
FEW = 8

Span = tuple[int, int]

# Staging codes run together, as in pT1bN0M0, so the next code ends one as well as a word boundary does.
_CODE_END = r"(?=[ypc]*[NMLVRG][0-3xOlI]|[^a-z0-9]|$)"
_AFTER_T_CODE = r"T(?:[0-4lIx]|is)(?:mi|[a-d])?(?:\(\w{1,4}\))?[ ,;./]{0,3}"
_OUT_OF = r"\s*(?:/|(?:out )?of)\s*"
_DENIALS = ("No", "Negative")
# Within a clause and a few words: "no evidence of invasive carcinoma", "radiotherapy was not given".
_DENIED_BEFORE = re.compile(
    r"\b(no|not|non|never|without|declined|refused|negative for|ei|eikä|ilman|kieltäytyi)[ -]+([\w+-]+ +){0,4}$", re.I
)
# With no limit to a word, one that holds many mentions would be read to its end for each.
_DENIED_AFTER = re.compile(r"\w{0,200}+( \w{1,200}+){0,2}? (was |is )?(not|declined|omitted|ei)\b(?! otherwise)", re.I)
_NUMBER = r"[0-9]{1,9}"
_NUMBER_OR_RATIO = re.compile(rf"{_NUMBER}(?:/{_NUMBER})?")
_LOOKALIKES = {"0": "[0O]", "1": "[1lI]"}


def count_mentions(question: Question, options: Sequence[str], text: str) -> list[int]:
    """How often each option is stated. Where two overlap, as N1 and N1(mi) do, the one that goes further has it."""
    together = _number_spans(question, options, text)
    spans = [together[option] if option in together else _spans(question, option, text) for option in options]
    if question.type == "choice":
        return [
            sum(option in _DENIALS or not _denied(text, *span) for span in found)
            for option, found in zip(options, spans, strict=True)
        ]
    if question.type != "code":
        return [len(found) for found in spans]
    every = sorted(span for found in spans for span in found)
    # How far the first so many reach.
    reach = list(accumulate((end for _, end in every), max, initial=0))
    return [sum(reach[bisect_left(every, (end, 0))] <= end for _, end in found) for found in spans]


def numbers_stated(question: Question, text: str) -> list[str]:
    """The numbers that the text gives for a numeric question, the most often stated first."""
    if not question.is_numeric:
        return []
    found = re.findall(rf"(?<!\d)(?=(\d+){_OUT_OF}(\d+))" if question.type == "ratio" else r"(\d+)()", text, re.I)
    written = {"/".join(filter(None, parts)) for parts in found}
    candidates = [number for number in sorted(written | question.mentions.keys()) if question.option_named(number)]
    counts = dict(zip(candidates, count_mentions(question, candidates, text), strict=True))
    return sorted(filter(counts.get, candidates), key=lambda number: -counts[number])[:MAX_NUMBERS]


def asserts(pattern: str, text: str) -> bool:
    return any(not _denied(text, *found.span()) for found in re.finditer(pattern, text, re.I))


def options_stated(question: Question, text: str) -> list[str]:
    if question.is_numeric:
        return numbers_stated(question, text)
    counts = count_mentions(question, question.options, text)
    return [option for option, count in zip(question.options, counts, strict=True) if count]


def _denied(text: str, start: int, end: int) -> bool:
    return bool(_DENIED_BEFORE.search(text, max(0, start - 60), start) or _DENIED_AFTER.match(text, end))


def _spans(question: Question, option: str, text: str) -> list[Span]:
    return question.pattern(source).spans(text) if (source := _pattern(question, option)) else []


def _number_spans(question: Question, options: Sequence[str], text: str) -> dict[str, list[Span]]:
    """What `_spans` would give for each of many numbers, from one pass over the text."""
    if not question.is_numeric or len(options) <= FEW or not has_plain_slots(_template(question)):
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


def _template(question: Question) -> str:
    return question.mention or rf"(?<![\d.,/]){{}}(?![\d/])\s*{re.escape(question.unit)}"


def _filled(question: Question, number: str) -> str:
    return _template(question).replace("{}", number.replace("/", _OUT_OF))


def _pattern(question: Question, option: str) -> str:
    patterns = [question.mentions.get(option, "")]
    if question.type == "code" and option != UNKNOWN:
        patterns.append(_code_pattern(option))
    elif question.is_numeric and option not in question.options:
        patterns.append(_filled(question, option))
    elif (question.is_written or not question.mentions) and option not in (UNKNOWN, "Yes", *NEGATIVE_OPTIONS):
        patterns.append(rf"(?<!\w){re.escape(option)}(?!\w)")
    return "|".join(filter(None, patterns))


def _code_pattern(code: str) -> str:
    """Scanned reports have O for 0 and l for 1. That is believed only inside a stage, or "no" would be N0."""
    letter, rest = re.escape(code.removeprefix("yp")[:1]), code.removeprefix("yp")[1:]
    scanned = letter + "".join(_LOOKALIKES.get(character, re.escape(character)) for character in rest)
    scanned = re.sub("mi$", r" ?\\(?mic?\\)?", scanned)
    if code.startswith("yp"):
        forms = [rf"yp ?{scanned}", rf"yp{_AFTER_T_CODE}{scanned}"]
    else:
        forms = [
            rf"(?<!y)p{scanned}",
            rf"(?<![a-z0-9])(?<!yp )(?<!free ){re.escape(code)}(?![:-]| ?weighted)",
            rf"(?<![a-z])p?{_AFTER_T_CODE}p?{scanned}",
            rf"(?<=stage: ){scanned}" if "0" not in code else "",
        ]
    return f"(?:{'|'.join(filter(None, forms))}){_CODE_END}"
