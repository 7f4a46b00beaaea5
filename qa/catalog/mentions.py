"""Where a text states an option in so many words."""

import re
from collections.abc import Sequence

from qa.catalog.questions import NEGATIVE_OPTIONS, UNKNOWN, Question

MAX_NUMBERS = 8

# Staging codes run together, as in pT1bN0M0, so the next code ends one as well as a word boundary does.
_CODE_END = r"(?=[ypc]*[NMLVRG][0-3xOlI]|[^a-z0-9]|$)"
_AFTER_T_CODE = r"T(?:[0-4lIx]|is)(?:mi|[a-d])?(?:\(\w{1,4}\))?[ ,;./]{0,3}"
_OUT_OF = r"\s*(?:/|(?:out )?of)\s*"
_DENIALS = ("No", "Negative")
# Within a clause and a few words: "no evidence of invasive carcinoma", "radiotherapy was not given".
_DENIED_BEFORE = re.compile(
    r"\b(no|not|non|never|without|declined|refused|negative for|ei|eikä|ilman|kieltäytyi)[ -]+([\w+-]+ +){0,4}$", re.I
)
_DENIED_AFTER = re.compile(r"\w*( \w+){0,2}? (was |is )?(not|declined|omitted|ei)\b(?! otherwise)", re.I)
_LOOKALIKES = {"0": "[0O]", "1": "[1lI]"}


def count_mentions(question: Question, options: Sequence[str], text: str) -> list[int]:
    """How often each option is stated. Where two overlap, as N1 and N1(mi) do, the one that goes further has it."""
    spans = [[m.span() for m in re.finditer(p, text, re.I)] if (p := _pattern(question, o)) else [] for o in options]
    if question.type == "choice":
        return [
            sum(option in _DENIALS or not _denied(text, *span) for span in found)
            for option, found in zip(options, spans, strict=True)
        ]
    if question.type != "code":
        return [len(found) for found in spans]
    every = [span for found in spans for span in found]
    return [sum(not any(a < end < b for a, b in every) for _, end in found) for found in spans]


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


def _pattern(question: Question, option: str) -> str:
    patterns = [question.mentions.get(option, "")]
    if question.type == "code" and option != UNKNOWN:
        patterns.append(_code_pattern(option))
    elif question.is_numeric and option not in question.options:
        template = question.mention or rf"(?<![\d.,/]){{}}(?![\d/])\s*{re.escape(question.unit)}"
        patterns.append(template.replace("{}", option.replace("/", _OUT_OF)))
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
