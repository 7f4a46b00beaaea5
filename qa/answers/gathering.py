"""Reads a long record part by part, and gathers from each what bears on a question.

The answer is then made from the gathered passages together. Scores of single parts could not be combined:
most parts know nothing of the matter, and some answers rest on two notes that are years apart.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from uuid import UUID

from patients.errors import Refusal
from qa.answers.material import Material
from qa.answers.models import Job
from qa.answers.parts import NO_ROOM, Part, Room, in_order
from qa.answers.passages import Passage
from qa.engine.requests import Checkpoint

PICKS_A_PART = 4
# Past this, only the model's own picks are added. An extract is read anew for each question.
EXTRACT_TOKENS = 768
REMEMBERED_JOBS = 256


@dataclass(frozen=True)
class Subject:
    """What to gather for. `likely` gives those of some passages that share its words, the closest first."""

    question: str
    likely: Callable[[list[Passage]], list[Passage]]


@dataclass(frozen=True)
class Finds:
    """From one part, the best first, as positions in it."""

    picked: list[int]
    likely: list[int] = field(default_factory=list)


# By job and part, so that work which gave way to a clinician's question goes on where it stopped.
_found: dict[tuple[UUID, int], dict[int, Finds]] = {}


@dataclass
class Gathering:
    material: Material
    subjects: Mapping[Job, Subject]
    checkpoint: Checkpoint
    keep: bool
    reused: int = 0

    def __post_init__(self) -> None:
        self._passages = in_order(self.material.record)
        self._position = {passage: index for index, passage in enumerate(self._passages)}
        self._prompts = [self.material.recipe.gather_prompt(each.question) for each in self.subjects.values()]
        self._room = Room(self.material, self._prompts)
        self.parts = self._room.split(self._passages)
        self.tokens = sum(part.tokens for part in self.parts)

    def read_parts(self) -> None:
        done = 0
        for number, part in enumerate(self.parts):
            if waiting := [job for job in self.subjects if number not in self._found_for(job)]:
                report = partial(self._report, done, part)
                self.reused += self.material.reader.read(part.reading, self._prompts, report, self.keep).reused
                for job in waiting:
                    self._found_for(job)[number] = self._search(self.subjects[job], part)
            done += part.tokens

    def extract(self, job: Job, room: Room) -> list[Passage]:
        """Each part's best passage goes in before any part's second, so the last part counts as much as the first."""
        finds = [(part.passages, self._found_for(job)[number]) for number, part in enumerate(self.parts)]
        picked = [[passages[index] for index in found.picked] for passages, found in finds]
        likely = [[passages[index] for index in found.likely] for passages, found in finds]
        chosen = self._narrowed(self.subjects[job], [own[0] for own in picked if own], room)
        context = [near for passage in _by_rank(picked) for near in self._beside(passage)]
        for extra, budget in ((_by_rank(picked), room.tokens), ([*_by_rank(likely), *context], EXTRACT_TOKENS)):
            for passage in extra:
                wider = sorted({*chosen, passage}, key=self._position.__getitem__)
                if room.cost(wider) > min(budget, room.tokens):
                    break
                chosen = wider
        return chosen

    def when_read(self, *_: int) -> None:
        self.checkpoint(self.tokens, self.tokens)

    def _narrowed(self, subject: Subject, best: list[Passage], room: Room) -> list[Passage]:
        """With very many parts, their best passages are themselves read in parts."""
        while room.cost(best) > room.tokens:
            heats = self._room.split(best)
            if len(heats) == len(best):
                raise Refusal(NO_ROOM)
            best = []
            for heat in heats:
                self.material.reader.read(heat.reading, self._prompts, self.when_read)
                best.append(self._pick(subject, heat.passages, None)[0])
        return best

    def _search(self, subject: Subject, part: Part) -> Finds:
        likely = subject.likely(part.passages)
        nothing = self.material.recipe.quote["nothing"]
        if self.material.recipe.quote["narrow"]:
            picked = self._pick(subject, likely or part.passages, None if likely else nothing)[:1]
        else:
            picked = []
            while len(picked) < min(PICKS_A_PART, len(part.passages)):
                taken = {passage.text for passage in picked}
                offered = [passage for passage in part.passages if passage.text not in taken]
                if not offered or not (best := self._pick(subject, offered, nothing)):
                    break
                picked.append(best[0])
        position = {passage: index for index, passage in enumerate(part.passages)}
        return Finds([position[each] for each in picked], [position[each] for each in likely])

    def _pick(self, subject: Subject, offered: list[Passage], nothing: str | None) -> list[Passage]:
        prompt = self.material.recipe.gather_prompt(subject.question)
        best = self.material.reader.pick(prompt, [passage.text for passage in offered], nothing)[0]
        return [] if best.index is None else [offered[best.index]]

    def _beside(self, passage: Passage) -> Iterator[Passage]:
        """A document's first sentence says what it is about, and a neighbour may say of what "it" is said."""
        index = first = self._position[passage]
        while first and self._passages[first - 1].entry is passage.entry:
            first -= 1
        around = [self._passages[first], *self._passages[max(first, index - 1) : index + 2]]
        return (near for near in around if near.entry is passage.entry)

    def _report(self, done: int, part: Part, read: int, total: int) -> None:
        self.checkpoint(min(done + part.tokens * read // max(total, 1), self.tokens - 1), self.tokens)

    def _found_for(self, job: Job) -> dict[int, Finds]:
        key = (job.public_id, self._room.tokens)
        _found[key] = _found.pop(key, {})  # to the end, so that a job under way is never the one forgotten
        if len(_found) > REMEMBERED_JOBS:
            del _found[next(iter(_found))]
        return _found[key]


def _by_rank(by_part: list[list[Passage]]) -> list[Passage]:
    return [passage for rank in zip_longest(*reversed(by_part)) for passage in rank if passage]
