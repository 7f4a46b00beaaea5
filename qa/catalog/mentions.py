"""Where a text has an option's words. That proposes the place, and does not say what the text means there."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

from qa.catalog import phrases, quantities, site_patterns
from qa.catalog.negation import DENIALS, is_negated
from qa.catalog.phrases import Span
from qa.catalog.questions import NEGATIVE_OPTIONS, UNKNOWN, Question
from qa.catalog.words import stems

MAX_NUMBERS = 8
# In characters: how far after the words of its subject a result may stand, and how far before.
AFTER, BEFORE = 70, 30

_WORDLESS = (UNKNOWN, "Yes", "Other", *NEGATIVE_OPTIONS)
# Any test can have these results, so they count only beside the question's subject. So do those with no letter.
_OF_ANY_TEST = re.compile(
    r"(?i)pos|neg|(posit|negat)i+v\w*|(not )?(present|identified|involved|detected)|absent|free|clear|high|low|"
    r"(ab)?normal|equivocal|[^a-zäöå]*"
)
_CODE = re.compile(r"(yp|[pc])?[TNM]([0-4Xx]|is)(mi|itc|[a-d])?")
# Staging codes run together, as in pT1bN0M0, so the next code ends one as well as a word boundary does.
_CODE_END = r"(?=[ypc]*[NMLVRG][0-3xOlI]|[^a-z0-9]|$)"
_AFTER_T_CODE = r"T(?:[0-4lIx]|is)(?:mi|[a-d])?(?:\(\w{1,4}\))?[ ,;./]{0,3}"
_LOOKALIKES = {"0": "[0O]", "1": "[1lI]"}


def find_mentions(question: Question, options: Sequence[str], text: str) -> list[list[Span]]:
    """For each option. Where two overlap, as "amplified" and "not amplified" do, the longer has the place."""
    subject, numbers = subject_spans(question, text), _numbers(question, text)
    found = [
        sorted({*own, *numbers.get(option, ()), *_worded(question, option, text, subject)})
        for option, own in zip(options, site_patterns.spans_of(question, options, text), strict=True)
    ]
    if question.is_open:
        return found
    every = sorted({span for spans in found for span in spans}, key=lambda span: (span[0], -span[1]))
    reach = accumulate((end for _, end in every), max, initial=0)
    outermost = {span for span, reached in zip(every, reach, strict=False) if span[1] > reached}
    return [[span for span in spans if span in outermost] for spans in found]


def count_mentions(question: Question, options: Sequence[str], text: str) -> list[int]:
    return list(map(len, find_mentions(question, options, text)))


def numbers_stated(question: Question, text: str) -> list[str]:
    """The numbers that the text has for a numeric question, the most frequent first."""
    if not question.is_numeric:
        return []
    own = site_patterns.numbers_written(question, text) if question.mention or question.mentions else []
    written = sorted({*own, *_numbers(question, text), *question.synonyms} - {*question.options})
    candidates = [number for number in written if question.option_named(number) == number]
    counts = Counter(dict(zip(candidates, count_mentions(question, candidates, text), strict=True)))
    return [number for number, count in counts.most_common(MAX_NUMBERS) if count]


def options_stated(question: Question, text: str) -> list[str]:
    if question.is_numeric:
        return numbers_stated(question, text)
    counts = count_mentions(question, question.options, text)
    return [option for option, count in zip(question.options, counts, strict=True) if count]


def seems_denied(question: Question, option: str, text: str) -> bool:
    """Whether the option's words stand only after a "no". An option that is itself a denial is never denied."""
    if question.type != "choice" or option in DENIALS:
        return False
    (spans,) = find_mentions(question, [option], text)
    return bool(spans) and all(is_negated(text, *span) for span in spans)


def subject_spans(question: Question, text: str) -> list[Span]:
    """Where the text names what the question is about. With no `terms`, that is what its wordings have in common."""
    if question.cues and not question.terms:
        return question.pattern(question.cues).spans(text)
    return phrases.spans(tuple(question.terms) or _common_words(*question.wordings, *question.options), text)


def is_beside(span: Span, subject: Sequence[Span]) -> bool:
    before = bisect_right(subject, (span[1], span[1]))
    after = bisect_left(subject, span)
    return (before > 0 and span[0] - subject[before - 1][1] <= AFTER) or (
        after < len(subject) and subject[after][0] - span[1] <= BEFORE
    )


def is_staged(question: Question) -> bool:
    """Whether its options are staging codes, whichever type a site has given it."""
    return question.type == "code" or (question.type == "choice" and sum(map(is_code, question.options)) > 1)


def is_code(option: str) -> bool:
    return bool(_CODE.fullmatch(option))


@lru_cache(maxsize=1024)
def _common_words(first: str, second: str, *options: str) -> tuple[str, ...]:
    one, other = ({*stems(wording)} - {*stems(" ".join(options))} for wording in (first, second))
    abbreviations = re.findall(r"\b[A-Z]{2,3}\b", f"{first} {second}")
    return (*abbreviations, *sorted(f"{stem}*" for stem in one & other or one | other if len(stem) > 2))


def _worded(question: Question, option: str, text: str, subject: Sequence[Span]) -> list[Span]:
    names, found = [*question.synonyms.get(option, ())], []
    if is_staged(question) and is_code(option):
        found = [each.span() for each in _code_pattern(option, tuple(question.options)).finditer(text)]
    elif option not in _WORDLESS and (option in question.options or question.is_written):
        # A site that has patterns for its options has said which words count.
        names += [option] if re.search(r"\w", option) and not question.mentions else []
    anywhere = tuple(name for name in names if not _OF_ANY_TEST.fullmatch(name.removesuffix(phrases.ANY_ENDING)))
    if re.fullmatch(r"\d\+\d", option):  # a sum of two grades is no other test's
        anywhere = tuple(names)
    bare = phrases.spans(tuple(name for name in names if name not in anywhere), text)
    return [*found, *phrases.spans(anywhere, text), *(span for span in bare if is_beside(span, subject))]


def _numbers(question: Question, text: str) -> dict[str, list[Span]]:
    """By the option that each is. A size may stand anywhere, and any other number must be beside the subject."""
    if not question.is_numeric or question.mention:
        return {}
    subject = subject_spans(question, text)
    found: dict[str, list[Span]] = {}
    for each in quantities.shares(text) if question.type == "ratio" else quantities.amounts(text, question.unit):
        if question.quantity == "size" or is_beside(each.span, subject):
            found.setdefault(str(each), []).append(each.span)
    return found


@lru_cache(maxsize=4096)
def _code_pattern(code: str, options: tuple[str, ...]) -> re.Pattern[str]:
    """Scanned reports have O for 0 and l for 1. That is believed only inside a stage, or "no" would be N0."""
    prefix = code[: len(code) - len(code.lstrip("ypc"))]
    letter, rest = code[len(prefix)], code[len(prefix) + 1 :]
    scanned = letter + "".join(_LOOKALIKES.get(character, character) for character in rest)
    scanned = re.sub("mi$", r" ?\\(?mic?\\)?", scanned).replace("itc", r" ?(?:\(sn\))? ?\(?i(?:tc| ?\+)\)?")
    # T2a is T2 to a question that has no T2a.
    finer = [each for each in ("a", "b", "c", "d", "mi") if rest.isdigit() and code + each not in options]
    ending = f"(?:{'|'.join(finer)})?" if finer else ""
    if prefix in ("yp", "c"):
        forms = [rf"(?<![a-z]){prefix} ?{scanned}", rf"(?<![a-z]){prefix}{_AFTER_T_CODE}{scanned}"]
    else:
        forms = [
            rf"(?<!y)p{scanned}",
            rf"(?<![a-z0-9])(?<!yp ){letter}{rest}",
            rf"(?<![a-z])p?{_AFTER_T_CODE}p?{scanned}",
            rf"(?<=stage: ){scanned}" if "0" not in code else "",
        ]
        # A class after therapy is the plain one to a question that has no option for it. M is clinical as a rule.
        if f"yp{letter}{rest}" not in options:
            forms += [rf"(?<![a-z])yp ?{scanned}", rf"(?<![a-z])yp{_AFTER_T_CODE}(?:yp)?{scanned}"]
        if letter == "M" and f"cM{rest}" not in options:
            forms += [rf"(?<![a-z])y?cM{rest}", rf"N[0-3xO][a-c]?M{rest}"]
    return re.compile(f"(?:{'|'.join(filter(None, forms))}){ending}{_CODE_END}", re.I)
