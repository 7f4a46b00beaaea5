"""Wordings whose computation accounts for every word, and may still not be what the protocol means."""

import re
from collections.abc import Iterator, Sequence

from ccqa_core.messages import Message
from qa.catalog import phrases
from qa.catalog.criteria import laboratory
from qa.catalog.criteria.computations import AGE, Computation, Limit, Test, Timing
from qa.catalog.criteria.tokens import EVENT, UNIT, Token
from qa.catalog.vocabulary import Vocabulary

_EARLIER = re.compile(r"\b(?:prior(?! to\b)|previous|past|had)\b", re.I)
_ANY_OF = re.compile(r"\bany of\b", re.I)
_ADEQUATE = re.compile(r"\badequate\b", re.I)


def doubts_of(
    text: str, tokens: Sequence[Token], computation: Computation, exclusion: bool, vocabulary: Vocabulary
) -> Iterator[Message]:
    limits = [each for each in computation.tests if isinstance(each, Limit)]
    denies = any(isinstance(each, Timing) and each.none for each in computation.tests)
    letters = "".join(each.kind for each in tokens)
    if exclusion and (denies or _ADEQUATE.search(text)):
        yield Message("It is worded as a requirement, and stands among the exclusions.")
    if exclusion:
        # "Chemotherapy and radiotherapy within 4 weeks" excludes those who have had either.
        is_open = not (computation.any_of or _is_one_range(computation.tests))
    elif computation.any_of:
        # "AST or ALT ≤ 2.5 x ULN" is asked of both.
        is_open = denies or "SOS" in letters
    else:
        is_open = len({(each.subject, each.comparison[0]) for each in limits}) < len(limits)
    if is_open or (not exclusion and _ANY_OF.search(text)):
        yield Message("It may mean all of its parts, or any one of them.")
    if (denies and "G" in letters) or (limits == list(computation.tests) and _EARLIER.search(text)):
        yield Message("It may be about any earlier time, and only the latest is computed.")
    stated = {each.value for each in tokens if each.kind == UNIT}
    for limit in limits:
        if limit.subject != AGE and limit.unit not in ("", *stated):
            yield Message("It gives no unit, and {unit} is assumed.", unit=limit.unit)
    for token in tokens:
        if token.kind == EVENT and not _means_all_of(token, vocabulary):
            yield Message("“{words}” may be narrower than {name}.", words=token.written, name=token.value)


def _is_one_range(tests: Sequence[Test]) -> bool:
    match tests:
        case [Limit() as low, Limit() as high] if (low.subject, low.unit) == (high.subject, high.unit):
            return (low.comparison[0], high.comparison[0]) == (">", "<") and low.number <= high.number
    return len(tests) == 1


def _means_all_of(token: Token, vocabulary: Vocabulary) -> bool:
    """The course takes brachytherapy for radiotherapy, and a criterion must not. A drug's brand is the drug."""
    term = vocabulary.named(token.value)
    if term and term.table == "drugs" and not term.general:
        return True
    own = laboratory.stored("words")["events"].get(token.value, {}).get("words", ())
    names = (token.value, f"{token.value}s", *own, *([term.fi] if term and term.fi else []))
    return (0, len(token.written)) in phrases.spans(names, token.written)
