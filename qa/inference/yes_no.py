"""A yes or no stands only on a passage that says so by itself. Models say "No" of what a record never mentions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from qa.inference.context import Context
from qa.inference.passages import Passage
from qa.inference.words import share_found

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
        best = max(("Yes", "No"), key=shares.__getitem__)
        readings.append(PassageReading(passage, shares, best if shares[best] >= needed else ""))
    return readings


def settle(overall: Mapping[str, float], readings: Sequence[PassageReading]) -> PassageReading | None:
    """The passage on which the model's reading of the whole record and its reading of that alone best agree."""
    settling = (each for each in readings if each.says and overall[each.says] >= LEAST_OVERALL)
    return max(settling, key=lambda each: overall[each.says] * each.shares[each.says], default=None)
