"""Word-level checks of a free answer against the record, which do not depend on the model's judgement."""

import math
import re
from collections import Counter

from qa.answers.passages import Passage

# Words are compared by their beginnings, which gets over most Finnish and English endings.
STEM_LENGTH = 6
# Passages that match at least this well beside the best are offered with it.
CLOSE_SHARE = 0.8

_EMPTY_WORDS = frozenset(
    "a about after an and any are as at be been before by did do does for from get got had has have he her his how "  # noqa: SIM905
    "if in is it its many much of on or patient patients record s she that the their there they this to was were what "
    "when where which who why with yes no ei entä hän hänellä hänen ja jo kuinka kyllä mikä milloin millä minä minkä "
    "missä mitä montako oli oliko on onko ovat potilaalla potilaalle potilaan potilas sai saiko se sen tai vai".split()
)
_NUMBER = re.compile(r"\d+")


def stems(text: str) -> set[str]:
    words = re.findall(r"[^\W_]+", text.casefold())
    return {word.lstrip("0") if word.isdigit() else word[:STEM_LENGTH] for word in words if word not in _EMPTY_WORDS}


def share_found(text: str, within: str) -> float:
    wanted = stems(text)
    return len(wanted & stems(within)) / len(wanted) if wanted else 0.0


def figures_not_in(claim: str, record: str) -> list[str]:
    """Figures that the record nowhere has. A count or a sum may be right, but a person should look."""
    known = {figure.lstrip("0") for figure in _NUMBER.findall(record)}
    return [figure for figure in dict.fromkeys(_NUMBER.findall(claim)) if figure.lstrip("0") not in known]


def closest_passages(question: str, claim: str, passages: list[Passage]) -> list[Passage]:
    """For models too small to find a passage: those that share the rarest words with question and answer."""
    asked = stems(question)
    claimed = stems(claim) - asked
    words = {passage: stems(f"{passage.entry.date or ''} {passage.text}") for passage in passages}
    spread = Counter(stem for own in words.values() for stem in own)
    weights = {
        passage: sum(math.log(1 + len(passages) / spread[stem]) for stem in own & (asked | claimed))
        for passage, own in words.items()
        if not claimed or own & claimed
    }
    best = max(weights.values(), default=0.0)
    return [passage for passage, weight in weights.items() if weight and weight >= CLOSE_SHARE * best]
