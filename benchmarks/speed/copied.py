"""A synthetic patient's record as 40 notes, half of whose text is copied forward."""

import datetime as dt
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate, count
from random import Random

from patients.records.text import Record, RecordEntry
from qa.inference.passages import sentence_spans

NOTES = 40
# So often, a note's author adds a line to the history.
EDITED_EVERY = 6
_OWN = "\nToday: "
# None of it bears on a standard question.
_VISIT = (
    "Weight is {a} kg, and blood pressure 1{a}/{b}.",
    "She walks {c} kilometres on most days and sleeps about {d} hours.",
    "She had a cold {c} weeks ago, which passed by itself.",
    "Her left knee has ached for {d} days after work in the garden.",
    "The pulse is {b} and regular, and oxygen saturation 9{c} %.",
    "She asked about travel insurance for a trip of {d} days, and was given a letter.",
    "The nurse will telephone her in {c} weeks about the exercises.",
    "Her mood has been good for the last {d} weeks, and her appetite is normal.",
)


def copied_forward(own: Record, long_enough: Callable[[Record], bool], notes: int = NOTES) -> Record:
    """The patient's own entries, and then visits. Each visit pastes a history that is made of those entries."""
    return next(filter(long_enough, (_with_visits(own, notes, sentences) for sentences in count(1))))


def _with_visits(own: Record, notes: int, sentences: int) -> Record:
    random, entries = Random(0), [replace(each, sources=(), time=None) for each in own.entries[: notes // 2]]

    def sentence() -> str:
        ranges = {"a": (20, 59), "b": (60, 89), "c": (2, 8), "d": (5, 9)}
        return random.choice(_VISIT).format(**{name: random.randint(*ends) for name, ends in ranges.items()})

    visits = [" ".join(sentence() for _ in range(sentences)) for _ in range(notes - len(entries))]
    share = sum(map(len, [*visits, *(each.text for each in entries)])) / len(visits)
    told = [each.text[start:end] for each in reversed(entries) for start, end in sentence_spans(each.text)]
    history = [each for each, total in zip(told, accumulate(map(len, told)), strict=True) if total <= share] or told[:1]
    day = max(each.date for each in entries if each.date)
    for number, visit in enumerate(visits, 1):
        history += [f"Seen by the physiotherapist {number} times."] * (number % EDITED_EVERY == 0)
        text = f"History: {' '.join(history)}{_OWN}{visit}"
        entries.append(RecordEntry(-number, day + dt.timedelta(30 * number), None, "note", (), text))
    return replace(own, entries=tuple(entries))


def copied_share(record: Record) -> float:
    """Of the characters of its notes."""
    pasted = (entry.text.partition(_OWN)[0] for entry in record.entries if _OWN in entry.text)
    return sum(map(len, pasted)) / sum(len(entry.text) for entry in record.entries)
