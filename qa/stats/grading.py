"""Grade a free-text reply against a list of options, and the baselines that need no model."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

_TOKEN = re.compile(
    r"""
      \d+(?:[.,/]\d+)*                    # 2.10 and 0/3 are one number each
    | (?:non-)?[^\W\d_][^\W_]*(?:-\d+)?   # digits in or after a name are part of it
    | \S
    """,
    re.VERBOSE,
)
_SPACED_RATIO = re.compile(r"(?<=\d)\s*/\s*(?=\d)")
_WHOLE_DECIMAL = re.compile(r"(\d+)[.,]0")
_TNM_RUN = re.compile(r"\b(y?[pc]?)(t(?:\d(?:mi|[a-d])?|x|is))(n[\dx][a-z]*?)(m[\dx][a-d]?)?\b")
_PATHOLOGICAL_CLASS = re.compile(r"p[tnm](?:\d\w*|x|is)")


def named_options(reply: str, options: Sequence[str]) -> list[str]:
    """The options that the reply names, in its order, each once. The most specific label wins."""
    index, longest = _index(tuple(options))
    tokens = _tokens(reply)
    named: dict[str, None] = {}
    at = 0
    while at < len(tokens):
        for length in range(min(longest, len(tokens) - at), 0, -1):
            phrase = tokens[at : at + length]
            option = index.get(phrase) or index.get(_without_p(phrase))
            if option is not None:
                named[option] = None
                at += length
                break
        else:
            at += 1
    return list(named)


def is_right(reply: str, gold: str, options: Sequence[str]) -> bool:
    """Right if the reply names the gold option and no other; extra words are fine."""
    named = named_options(reply, options if gold in options else (*options, gold))
    return [_tokens(option) for option in named] == [_tokens(gold)]


def substring_baseline(text: str, options: Sequence[str]) -> str | None:
    """The option that occurs most often as a bare substring. A tie goes to the one listed first."""
    folded = text.casefold()
    counts = {option: folded.count(option.casefold()) for option in options if option}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def commonest(labels: Iterable[str]) -> str | None:
    """A tie goes to the first in the alphabet, so that the order of the labels cannot matter."""
    counts = Counter(labels)
    return min(counts, key=lambda label: (-counts[label], label), default=None)


@lru_cache(maxsize=64)
def _index(options: tuple[str, ...]) -> tuple[dict[tuple[str, ...], str], int]:
    index = {_tokens(option): option for option in reversed(options)}
    return index, max(map(len, index), default=0)


def _tokens(text: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFKC", text).casefold()
    text = _TNM_RUN.sub(_split_classes, _SPACED_RATIO.sub("/", text))
    return tuple(whole[1] if (whole := _WHOLE_DECIMAL.fullmatch(token)) else token for token in _TOKEN.findall(text))


def _split_classes(run: re.Match[str]) -> str:
    # The prefix is written once and holds for every class: ypT2N0 is ypT2 and ypN0.
    prefix, *classes = run.groups()
    return " ".join(prefix + name for name in classes if name)


def _without_p(phrase: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(token[1:] if _PATHOLOGICAL_CLASS.fullmatch(token) else token for token in phrase)
