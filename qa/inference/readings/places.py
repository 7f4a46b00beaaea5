"""Where a figure stands in the record, and how the model is asked about it."""

import math
from dataclasses import dataclass
from statistics import fmean

from qa.catalog.prompts import record_question
from qa.catalog.quantities import AFTER, BEFORE, Quantity
from qa.inference.checks import shares
from qa.inference.context import Context
from qa.inference.passages import Passage


@dataclass(frozen=True)
class Place:
    """Where a quantity stands. Its span is within the passage."""

    passage: Passage
    quantity: Quantity

    @property
    def span(self) -> tuple[int, int]:
        return self.passage.start + self.quantity.span[0], self.passage.start + self.quantity.span[1]

    @property
    def written(self) -> str:
        return " ".join(self.passage.entry.text[slice(*self.span)].split())

    @property
    def surroundings(self) -> str:
        return around(self.passage.entry.text, *self.span)


def around(text: str, start: int, end: int) -> str:
    """In whole words."""
    before, after = text[max(0, start - BEFORE) : start], text[end : end + AFTER]
    before = before.partition(" ")[2] if start > BEFORE else before
    after = after.rpartition(" ")[0] if end + AFTER < len(text) else after
    return " ".join(f"{before}{text[start:end]}{after}".split())


def ask_record(context: Context, name: str, offered: dict[str, list[str]]) -> dict[str, float]:
    """The shares of the replies, from the record that the model has open."""
    (scored,) = context.reader.score([record_question(name).choice(context.focus(), offered)])
    by_stem = [shares({reply: math.exp(score) for reply, score in each.options.items()}) for each in scored]
    return {reply: fmean(each[reply] for each in by_stem) for reply in by_stem[0]}
