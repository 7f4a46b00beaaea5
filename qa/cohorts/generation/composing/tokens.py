"""Cuts a question into the phrases that the composer knows, the linked terms, and what is left."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn

from qa.cohorts.errors import Declined
from qa.cohorts.generation.composing import amounts
from qa.cohorts.generation.composing.lexicon import ENTRIES
from qa.cohorts.linking.answers import Answer
from qa.cohorts.linking.linker import Mention

_FIGURES = (
    (amounts.PERIOD, "PERIOD", amounts.period),
    (amounts.RECENT, "PERIOD", amounts.recent),
    (amounts.AMOUNT, "AMOUNT", amounts.amount),
)
# A letter that no phrase holds, so that none runs on into a term or takes it for the end of the question.
_TERM_AHEAD = "ж"
_UNREAD = re.compile(r"[^\W_]+(?:['.][^\W_]+)*|\S")


@dataclass(frozen=True)
class Token:
    kind: str
    value: Any
    text: str
    start: int = 0


def tokenise(text: str, mentions: Sequence[Mention] = ()) -> list[Token]:
    """`text` is normalised. Words that change nothing are dropped; those not known have the kind UNREAD."""
    tokens: list[Token] = []
    position = 0
    for mention in sorted(mentions, key=lambda each: each.start):
        tokens += _phrases(text[: mention.start] + _TERM_AHEAD, position, mention.start)
        kind = "ANSWER" if isinstance(mention.meaning, Answer) else "TERM"
        tokens.append(Token(kind, mention.meaning, text[mention.start : mention.end], mention.start))
        position = mention.end
    return [token for token in (*tokens, *_phrases(text, position, len(text))) if token.kind]


def unread_spans(text: str, mentions: Sequence[Mention] = ()) -> list[tuple[int, int]]:
    return [(t.start, t.start + len(t.text)) for t in tokenise(text, mentions) if t.kind == "UNREAD"]


def misplaced(*tokens: Token) -> NoReturn:
    raise Declined(f"It is not clear how “{' '.join(token.text for token in tokens)}” fits into the question.")


@cache
def _patterns() -> list[tuple[re.Pattern[str], str, Any]]:
    """One for each alternative, since a regular expression takes the first that matches and not the longest."""
    ends_word = r"(?:(?<![^\W_])|(?![^\W_]))"
    return [
        (re.compile(each + ends_word), kind, value)
        for pattern, kind, value in ENTRIES
        for each in _alternatives(pattern)
    ]


def _alternatives(pattern: str) -> list[str]:
    parts, depth = [""], 0
    for piece in re.findall(r"\\.|\[[^]]*]|.", pattern):
        depth += (piece == "(") - (piece == ")")
        if piece == "|" and not depth:
            parts.append("")
        else:
            parts[-1] += piece
    return parts


def _phrases(text: str, position: int, end: int) -> Iterator[Token]:
    while position < end:
        if text[position] == " ":
            position += 1
            continue
        matches = [(found, kind, value) for p, kind, value in _patterns() if (found := p.match(text, position))]
        matches += [(f, kind, read(f)) for p, kind, read in _FIGURES if (f := p.match(text, position))]
        matches = [match for match in matches if match[1] not in ("PERIOD", "AMOUNT") or match[2]]
        if not matches or _is_minus(text, position):
            matches = [(found, "UNREAD", None) for found in [_UNREAD.match(text, position)] if found]
        found, kind, value = max(matches, key=lambda match: match[0].end())
        yield Token(kind, value, found[0], position)
        position = found.end()


def _is_minus(text: str, position: int) -> bool:
    return bool(re.match(r"-\d|\.\d", text[position:]))
