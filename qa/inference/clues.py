"""What a calibrator is told of a record's text. None of it says what the text means: the labels teach that."""

import re
import zlib
from base64 import b32encode
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from qa.catalog import quantities, staging
from qa.catalog.mentions import find_mentions, is_beside, subject_spans
from qa.catalog.phrases import Span
from qa.catalog.questions import Question
from qa.catalog.site_patterns import implied_options
from qa.stats.calibration import Observation

# In words, on each side: of an option's words or of a figure, and of the subject's words.
NEAR_OPTION, NEAR_SUBJECT = 4, 6
# Of a long record only the last places count, which are the newest.
MOST_PLACES = 40
_LONGEST_WORD = 20
_WORD = re.compile(r"[^\W\d_]+|\d+")


def with_clues(observation: Observation, question: Question, text: str) -> Observation:
    mentions, subject = find_mentions(question, observation.options, text), subject_spans(question, text)
    figures = _figures(question, observation.options, text, subject)
    contexts = [
        _digests([*_sided("m", own, text), *_sided("f", figured, text)])
        for own, figured in zip(mentions, figures, strict=True)
    ]
    return replace(
        observation,
        mentions=tuple(map(len, mentions)),
        implied=implied_options(question, text),
        beside=tuple(sum(is_beside(span, subject) for span in own) for own in mentions),
        figures=tuple(map(len, figures)),
        contexts=tuple(contexts),
        words=_digests(_around(subject, text)),
    )


def _figures(question: Question, options: Sequence[str], text: str, subject: Sequence[Span]) -> list[list[Span]]:
    """For each option, the sizes or counts that would give it, if they were the tumour's."""
    places: dict[str | None, list[Span]] = {}
    if question.staging:
        table = staging.tables()[question.staging]
        for each in quantities.lengths(text) if table.quantity == "size" else quantities.node_shares(text):
            places.setdefault(table.option_for(each.value, options), []).append(each.span)
    return [places.get(option, []) for option in options]


def _sided(kind: str, places: Sequence[Span], text: str) -> Iterable[str]:
    for place in places[-MOST_PLACES:]:
        before, after = _neighbours(place, text, NEAR_OPTION)
        yield from (f"{kind}<{word}" for word in before)
        yield from (f"{kind}>{word}" for word in after)


def _around(places: Sequence[Span], text: str) -> Iterable[str]:
    for start, end in places[-MOST_PLACES:]:
        before, after = _neighbours((start, end), text, NEAR_SUBJECT)
        words = [*before, *_words(text[start:end]), *after]
        yield from words
        yield from map(" ".join, pairwise(words))


def _neighbours(place: Span, text: str, count: int) -> tuple[list[str], list[str]]:
    reach = count * _LONGEST_WORD
    return _words(text[max(0, place[0] - reach) : place[0]])[-count:], _words(text[place[1] : place[1] + reach])[:count]


def _words(text: str) -> list[str]:
    return [word[:6] for word in _WORD.findall(text.lower())]


def _digests(words: Iterable[str]) -> str:
    """Answers and calibrators store these, and not the record's words."""
    return " ".join(sorted({b32encode(zlib.crc32(word.encode()).to_bytes(4)).decode()[:5] for word in words}))
