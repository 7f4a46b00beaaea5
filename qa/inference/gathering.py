"""Reads a long record part by part, and gathers from each what bears on a question.

The answer is then made from the gathered passages together. Scores of single parts could not be combined:
most parts know nothing of the matter, and some answers rest on two notes that are years apart.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from qa.catalog.prompts import wording
from qa.engine.requests import Checkpoint
from qa.inference.context import Context
from qa.inference.evidence import named_passages
from qa.inference.parts import Part, Room, in_order
from qa.inference.passages import Passage

# So many of the closest passages go in before the model's own picks, in case there is no room for all of those.
CLOSEST_FIRST = 3
# Past this, only the model's own picks are added. An extract is read anew for each question.
EXTRACT_TOKENS = 1024
WITH_NEIGHBOURS = 8
REMEMBERED_QUESTIONS = 256


@dataclass(frozen=True)
class Subject:
    """What to gather for, with the record's passages that are close to it, the closest first."""

    question: str
    closest: Sequence[Passage]
    language: str = "en"


# By question and part, the positions of the picks: work that gave way to a clinician goes on where it stopped.
_picks: dict[tuple[Hashable, int], dict[int, list[int]]] = {}


@dataclass
class Gathering:
    """`subjects` are under keys that no other question has."""

    context: Context
    subjects: Mapping[Hashable, Subject]
    checkpoint: Checkpoint
    between_parts: Callable[[], None]
    keep: bool
    reused: int = 0

    def __post_init__(self) -> None:
        self._passages = in_order(self.context.record)
        self._position = {passage: index for index, passage in enumerate(self._passages)}
        self._prompts = [wording(each.language).copy_prompt(each.question) for each in self.subjects.values()]
        self._room = Room(self.context, self._prompts)
        # Held here too, since the work that passes this may push them out of `_picks`.
        self._own_picks = {key: _remembered((key, self._room.tokens)) for key in self.subjects}
        self.parts = self._room.split(self._passages)
        self.tokens = sum(part.tokens for part in self.parts)
        # Parts that cannot all be kept would only push out each other, and everyone else's records.
        self.keep = self.keep and self.context.reader.can_keep(self.tokens, self.context.locker)

    def read_parts(self) -> None:
        done = 0
        for number, part in enumerate(self.parts):
            if waiting := [key for key in self.subjects if number not in self._own_picks[key]]:
                self.between_parts()
                report = partial(self._report, done, part)
                locker = self.context.locker if self.keep else None
                self.reused += self.context.reader.read(part.reading, self._prompts, report, self.keep, locker).reused
                for key in waiting:
                    subject = self.subjects[key]
                    named = named_passages(self.context, subject.question, subject.language, part.passages)
                    self._own_picks[key][number] = [self._position[each] for each in named]
            done += part.tokens

    def extract(self, key: Hashable, room: Room) -> list[Passage]:
        """In the record's order. Where not all fit, the newest picks go in first."""
        closest, picks = [each for each in self.subjects[key].closest if each in self._position], self._own_picks[key]
        picked = [self._passages[index] for number in sorted(picks, reverse=True) for index in picks[number]]
        first = [*closest[:CLOSEST_FIRST], *picked]
        then = [*closest[:WITH_NEIGHBOURS], *(near for each in first for near in self._beside(each)), *closest]
        chosen: list[Passage] = []
        for passages, budget in ((first, room.tokens), (then, min(EXTRACT_TOKENS, room.tokens))):
            for passage in passages:
                wider = sorted({*chosen, passage}, key=self._position.__getitem__)
                if room.cost(wider) > budget:
                    break
                chosen = wider
        return chosen

    def when_read(self, *_: int) -> None:
        self.checkpoint(self.tokens, self.tokens)

    def _beside(self, passage: Passage) -> Iterator[Passage]:
        """A document's first sentence says what it is about, and a neighbour may say of what "it" is said."""
        index = first = self._position[passage]
        while first and self._passages[first - 1].entry is passage.entry:
            first -= 1
        around = [self._passages[first], *self._passages[max(first, index - 1) : index + 2]]
        return (near for near in around if near.entry is passage.entry)

    def _report(self, done: int, part: Part, read: int, total: int) -> None:
        self.checkpoint(min(done + part.tokens * read // max(total, 1), self.tokens - 1), self.tokens)


def _remembered(key: tuple[Hashable, int]) -> dict[int, list[int]]:
    own = _picks[key] = _picks.pop(key, {})
    if len(_picks) > REMEMBERED_QUESTIONS:
        del _picks[next(iter(_picks))]
    return own
