"""CCQA's engine. Each figure starts from a loaded model that has not seen the record."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from benchmarks.speed.workload import Workload
from qa.engine.reader import LlamaReader, carry_on
from qa.engine.requests import Choice, Reading

OTHER = Reading("Answer from the note.", "Nothing to report.")


def all_prompts(work: Workload) -> dict[str, Any]:
    with _loaded(work) as reader:
        read, scoring = _ask(reader, work.reading, list(work.choices.values()))
        return {"seconds": read + scoring, "read": read, "scoring": scoring, "settings": reader.facts()["plan"]}


def one_by_one(work: Workload) -> dict[str, Any]:
    """The first question, in both wordings; then each question alone; then one after another patient's."""
    first = next(iter(work.choices.values()))
    with _loaded(work) as reader:
        read, scoring = _ask(reader, work.reading, [first])
        later = {key: sum(_ask(reader, work.reading, [choice])) for key, choice in work.choices.items()}
        _ask(reader, OTHER, [first])
        restoring = _ask(reader, work.reading, [first])[0] if reader.holds(work.reading) else None
    return {"first": read + scoring, "read": read, "later": later, "restoring": restoring}


@contextmanager
def _loaded(work: Workload) -> Iterator[LlamaReader]:
    with closing(LlamaReader(work.model, **work.options)) as reader:
        reader.warm_up()
        reader.read(OTHER, [], carry_on)
        yield reader


def _ask(reader: LlamaReader, reading: Reading, choices: list[Choice]) -> tuple[float, float]:
    started = time.perf_counter()
    reader.read(reading, [prompt for choice in choices for prompt in choice.wordings], carry_on, reading != OTHER)
    read = time.perf_counter()
    reader.score(choices)
    return read - started, time.perf_counter() - read
