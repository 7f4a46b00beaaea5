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
_ENDING = re.compile(r"(?<=\w{3})(ing|ers?|e[sd]?|s)$")
_FIGURE = re.compile(r"\d{1,4}([./-])\d{1,2}\1\d{1,4}|\d+(?:[.,]\d+)?")


def stems(text: str) -> set[str]:
    words = set(re.findall(r"[^\W_]+", text.casefold())) - _EMPTY_WORDS
    return {word.lstrip("0") if word.isdigit() else _ENDING.sub("", word)[:STEM_LENGTH] for word in words}


def share_found(text: str, within: str) -> float:
    wanted = stems(text)
    return len(wanted & stems(within)) / len(wanted) if wanted else 0.0


def figures_not_in(claim: str, record: str) -> list[str]:
    """Figures and dates that the record nowhere has. A count or a sum may be right, but a person should look."""
    whole = {_parts(match.group()) for match in _FIGURE.finditer(record)}
    known = whole | {(part,) for parts in whole for part in parts}
    claimed = dict.fromkeys(match.group() for match in _FIGURE.finditer(claim))
    return [figure for figure in claimed if _parts(figure) not in known]


def closest_passages(question: str, claim: str, passages: list[Passage], share: float = CLOSE_SHARE) -> list[Passage]:
    """For models too small to find a passage: those sharing the rarest words with question and answer, best first."""
    asked = stems(question)
    claimed = stems(claim) - asked
    words = {each: stems(f"{each.entry.date or ''} {each.entry.kind} {each.text}") for each in passages}
    spread = Counter(stem for own in words.values() for stem in own)
    weights = {
        passage: sum(math.log(1 + len(passages) / spread[stem]) for stem in own & (asked | claimed))
        for passage, own in words.items()
        if not claimed or own & claimed
    }
    floor = share * max(weights.values(), default=0.0)
    return sorted(
        (each for each, weight in weights.items() if weight and weight >= floor), key=lambda each: -weights[each]
    )


def _parts(figure: str) -> tuple[str, ...]:
    """A date's parts are sorted, so that 14.10.2019 is 2019-10-14."""
    parts = [part.lstrip("0") for part in re.findall(r"\d+", figure)]
    return tuple(sorted(parts) if len(parts) == 3 else parts)
