"""Latency and memory against the length of a record. Each length has a process of its own, and so its own peak."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from qa.engine import machine
from qa.engine.errors import EngineError
from qa.engine.own_process import in_own_process
from qa.engine.requests import Choice, Prompt, Reading

STEP = 512
# For the system prompt, the question and the reply.
HEADROOM = 640
_SENTENCE = "Seen in clinic, doing well. The wound has healed, and there is no sign of recurrence. "
_QUESTION = Choice(
    (Prompt("\n\nWhich breast was operated on?", "Side:"), Prompt("\n\nOn which side was the cancer?", "Side:")),
    {side: (f" {side}",) for side in ("left", "right", "both", "unknown")},
)


@dataclass(frozen=True)
class Point:
    """`gpu_bytes` is what llama.cpp allocated there, without the driver's own."""

    tokens: int
    read_seconds: float | None = None
    question_seconds: float | None = None
    peak_bytes: int | None = None
    gpu_bytes: int | None = None
    gpu_total_bytes: int | None = None
    machine: str = ""
    plan: str = ""
    failure: str = ""

    def fits(self, budget_bytes: int) -> bool:
        """A model on a GPU is held to the budget there."""
        return not self.failure and (self.gpu_bytes or self.peak_bytes or 0) <= budget_bytes


def lengths_up_to(longest: int, step: int | None = None) -> list[int]:
    """One token, then every `step`; or with no step, doubling from 512."""
    between = range(step, longest, step) if step else [STEP << n for n in range(16) if STEP << n < longest]
    return sorted({1, *between, longest})


def profile(path: Path, options: Mapping[str, Any], lengths: Sequence[int]) -> Iterator[Point]:
    """`options` are those of LlamaReader. It ends at the first length that fails."""
    for length in lengths:
        try:
            point = in_own_process(partial(_measure, path, options, length))
        except EngineError as error:
            point = Point(length, failure=str(error))
        yield point
        if point.failure:
            return


def longest_within(points: Sequence[Point], budget_bytes: int) -> int | None:
    """The longest measured length that fits, with every shorter one."""
    longest = None
    for point in points:
        if not point.fits(budget_bytes):
            break
        longest = point.tokens
    return longest


def _measure(path: Path, options: Mapping[str, Any], length: int) -> Point:
    from qa.engine.reader import LlamaReader, carry_on

    reader = LlamaReader(path, **options)
    reader.warm_up()
    record = reader.chat.text(_SENTENCE * (length // 8 + 1))[:length]
    reading = Reading("Answer from the record.", reader.chat.decode(record))
    started = time.perf_counter()
    reader.read(reading, _QUESTION.wordings, carry_on)
    read = time.perf_counter()
    reader.score([_QUESTION])
    answered = time.perf_counter()
    facts = reader.facts()
    return Point(
        length,
        read_seconds=round(read - started, 3),
        question_seconds=round(answered - read, 3),
        peak_bytes=machine.peak_bytes(),
        gpu_bytes=facts["gpu_bytes"],
        gpu_total_bytes=sum(gpu["bytes"] for gpu in facts["gpus"]),
        machine=", ".join([machine.processor(), *(gpu["name"] for gpu in facts["gpus"])]),
        plan=facts["plan"],
    )
