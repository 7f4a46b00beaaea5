"""Runs the patterns of question sets, which anyone may have written, under a time limit."""

import re
import time
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, TypeVar

import regex

from ccqa_core.errors import Refusal
from ccqa_core.messages import Message
from qa.catalog.data import CatalogError
from qa.catalog.pattern_syntax import UNUSUAL, respelt

# Of processor time.
SECONDS, SECONDS_A_CHARACTER = 1.0, 20e-6
# A pattern that is slow on each of many short texts is stopped once it has overdrawn so much.
MOST_OVERDRAWN, SECONDS_A_TEXT = 5.0, 1e-3
SHOWN = 60

T = TypeVar("T")


class UnusablePattern(CatalogError, Refusal):
    """It is not known whether the pattern matches."""


class Pattern:
    def __init__(self, key: str, source: str, ignore_case: bool) -> None:
        self._key, self._shown = key, source if len(source) <= SHOWN else source[:SHOWN] + "…"
        self._overdrawn = 0.0
        self._source, self._flags = source, regex.I if ignore_case else 0
        self._compiled: dict[bool, Any] = {}

    def is_whole_of(self, text: str) -> bool:
        return self._run(text, lambda compiled, limit: compiled.fullmatch(text, timeout=limit)) is not None

    def groups(self, text: str) -> list[dict[str, str | None]]:
        return self._each(text, lambda found: found.groupdict())

    def spans(self, text: str) -> list[tuple[int, int]]:
        return self._each(text, lambda found: found.span())

    def starts(self, text: str) -> list[int]:
        """Every place where a match begins, also inside another."""
        return self._each(text, lambda found: found.start(), overlapped=True)

    def spans_at(self, text: str, starts: Iterable[int]) -> list[tuple[int, int]]:
        def at_each(compiled: Any, limit: float) -> list[tuple[int, int]]:
            spans, deadline = [], time.thread_time() + limit
            for start in starts:
                if found := compiled.match(text, start, timeout=max(0.0, deadline - time.thread_time())):
                    spans.append(found.span())
            return spans

        return self._run(text, at_each)

    def _each(self, text: str, read: Callable[[Any], T], overlapped: bool = False) -> list[T]:
        def every(compiled: Any, limit: float) -> list[T]:
            return list(map(read, compiled.finditer(text, overlapped=overlapped, timeout=limit)))

        return self._run(text, every)

    def _compiled_for(self, text: str) -> Any:
        if (unusual := _is_unusual(text)) not in self._compiled:
            try:
                self._compiled[unusual] = regex.compile(
                    respelt(self._source, unusual), self._flags, cache_pattern=False
                )
            except (re.error, regex.error, OverflowError, RecursionError) as error:
                raise UnusablePattern(
                    Message(
                        "The pattern {pattern} of {key} cannot be run: {error}.",
                        error=error,
                        pattern=self._shown,
                        key=self._key,
                    )
                ) from None
        return self._compiled[unusual]

    def _run(self, text: str, search: Callable[[Any, float], T]) -> T:
        compiled = self._compiled_for(text)
        earned, started = len(text) * SECONDS_A_CHARACTER, time.thread_time()
        try:
            found = search(compiled, SECONDS + earned)
            self._overdrawn = max(0.0, self._overdrawn + time.thread_time() - started - earned - SECONDS_A_TEXT)
            if self._overdrawn <= MOST_OVERDRAWN:
                return found
        except (TimeoutError, MemoryError):
            pass
        self._overdrawn = 0.0
        raise UnusablePattern(
            Message(
                "The pattern {pattern} of {key} takes too long. A curator must simplify it.",
                pattern=self._shown,
                key=self._key,
            )
        )


@lru_cache(maxsize=1)
def _is_unusual(text: str) -> bool:
    """Many patterns are run on one text, one after another."""
    return bool(UNUSUAL.search(text))


@lru_cache(maxsize=4096)
def pattern(key: str, source: str, ignore_case: bool = True) -> Pattern:
    """`key` is that of the question, for the message."""
    return Pattern(key, source, ignore_case)


def is_whole_answer(key: str, source: str, answer: str) -> bool:
    if isinstance(outcome := _tried(key, source, answer), str):
        raise UnusablePattern(outcome)
    return outcome


@lru_cache(maxsize=4096)
def _tried(key: str, source: str, answer: str) -> bool | str:
    """A failure is remembered too, or each view of a page would wait for it again."""
    try:
        return pattern(key, source, ignore_case=False).is_whole_of(answer)
    except UnusablePattern as error:
        return str(error)
