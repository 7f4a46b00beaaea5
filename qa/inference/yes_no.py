"""A yes or no stands only on a passage that says so by itself. Models say "No" of what a record never mentions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from qa.catalog.words import share_found
from qa.inference.context import Context
from qa.inference.passages import Passage, newest_first

# How sure the model must be of a passage that has all the question's words, and of one that has none.
SURE_OF_ITS_WORDS, SURE_OF_OTHER_WORDS = 0.5, 0.9
# No passage carries an answer to which the model, having read everything, gave less than this.
LEAST_OVERALL = 0.05


@dataclass(frozen=True)
class PassageReading:
    """`says` is Yes, No, or empty where the passage does not settle the question."""

    passage: Passage
    shares: dict[str, float]
    says: str


def read_passages(context: Context, question: str, passages: Sequence[Passage]) -> list[PassageReading]:
    readings = []
    for passage, shares in zip(passages, context.checker.yes_or_no(question, [p.flat for p in passages]), strict=True):
        needed = SURE_OF_OTHER_WORDS + (SURE_OF_ITS_WORDS - SURE_OF_OTHER_WORDS) * share_found(question, passage.text)
        said = [option for option in ("Yes", "No") if shares[option] >= needed]
        readings += [PassageReading(passage, shares, says) for says in said or [""]]
    return readings


def settle(overall: Mapping[str, float], readings: Sequence[PassageReading]) -> PassageReading | None:
    """The passage on which the model's reading of the whole record and its reading of that alone best agree."""
    settling = (each for each in readings if each.says and overall[each.says] >= LEAST_OVERALL)
    return max(settling, key=lambda each: overall[each.says] * each.shares[each.says], default=None)


def against(found: PassageReading, readings: Sequence[PassageReading]) -> list[Passage]:
    """The newest first. Within the same entry only what comes later counts, as an addendum does."""
    others = (each.passage for each in readings if each.says and each.shares[each.says] > each.shares[found.says])
    return newest_first(p for p in others if p.entry is not found.passage.entry or p.place > found.passage.place)
