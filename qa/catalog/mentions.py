"""Where a text states an option in so many words."""

import re
from collections.abc import Sequence

from qa.catalog.questions import UNKNOWN, Question

MAX_NUMBERS = 8

# Staging codes run together, as in pT1bN0M0, so the next code ends one as well as a word boundary does.
_CODE_END = r"(?=[ypc]*[NM][0-3xOlI]|[^a-z0-9]|$)"
_AFTER_T_CODE = r"T(?:[0-4lIx]|is)(?:mi|[a-d])?[ ,;.]{0,3}"
_OUT_OF = r"\s*(?:/|(?:out )?of)\s*"
_LOOKALIKES = {"0": "[0O]", "1": "[1lI]"}


def count_mentions(question: Question, options: Sequence[str], text: str) -> list[int]:
    """How often each option is stated. Where two start at the same place, the longer has it."""
    longest: dict[int, int] = {}
    spans = [[m.span() for m in re.finditer(p, text, re.I)] if (p := _pattern(question, o)) else [] for o in options]
    for start, end in (span for found in spans for span in found):
        longest[start] = max(end, longest.get(start, end))
    return [sum(longest[start] == end for start, end in found) for found in spans]


def numbers_stated(question: Question, text: str) -> list[str]:
    """The numbers that the text gives for a numeric question, the most often stated first."""
    if not question.is_numeric:
        return []
    found = re.findall(rf"(?<!\d)(?=(\d+){_OUT_OF}(\d+))" if question.type == "ratio" else r"(\d+)()", text, re.I)
    written = dict.fromkeys("/".join(filter(None, parts)) for parts in found)
    candidates = [number for number in written if question.option_named(number)]
    counts = dict(zip(candidates, count_mentions(question, candidates, text), strict=True))
    return sorted(filter(counts.get, candidates), key=lambda number: -counts[number])[:MAX_NUMBERS]


def _pattern(question: Question, option: str) -> str:
    patterns = [question.mentions.get(option, "")]
    if question.type == "code" and option != UNKNOWN:
        patterns.append(_code_pattern(option))
    elif question.is_numeric and option not in question.options:
        patterns.append(question.mention.replace("{}", option.replace("/", _OUT_OF)))
    return "|".join(filter(None, patterns))


def _code_pattern(code: str) -> str:
    """Scanned reports have O for 0 and l for 1. That is believed only inside a stage, or "no" would be N0."""
    scanned = "".join(_LOOKALIKES.get(character, character) for character in code.removeprefix("yp"))
    if code.startswith("yp"):
        forms = [rf"yp ?{scanned}", rf"yp{_AFTER_T_CODE}{scanned}"]
    else:
        forms = [
            rf"(?<!y)p ?{scanned}",
            rf"(?<![a-z0-9])(?<!yp ){code}",
            rf"(?<![a-z])p?{_AFTER_T_CODE}{scanned}",
        ]
    return f"(?:{'|'.join(forms)}){_CODE_END}"
