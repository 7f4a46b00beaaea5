"""Splits a record that is longer than the context: between documents, and within one that is itself too long."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise

from ccqa_core.errors import Refusal
from patients.records.text import Record, RecordEntry
from qa.engine.requests import Prompt, Reading
from qa.inference.context import Context
from qa.inference.passages import Passage, sentence_spans

# Left for a question whatever its length, so that a record's parts, and what was kept of them, serve the next one.
QUESTION_ROOM = 96
DOCUMENTS_BETWEEN_PAUSES = 64
GAP = " […] "
NO_ROOM = "The model's context leaves no room for the record beside the question. Raise CCQA_MAX_CONTEXT."

Piece = tuple[list[Passage], int]


@dataclass(frozen=True)
class Part:
    passages: list[Passage]
    reading: Reading
    tokens: int


def in_order(record: Record) -> list[Passage]:
    return [Passage(entry, *span) for entry in record.entries for span in sentence_spans(entry.text)]


def excerpt(record: Record, passages: Iterable[Passage]) -> Record:
    """The record with these passages alone, which must be in order, under their own headings."""
    entries = [_shortened(entry, list(own)) for entry, own in groupby(passages, key=lambda passage: passage.entry)]
    return replace(record, entries=tuple(entries))


def _passages(pieces: Iterable[Piece]) -> list[Passage]:
    return [each for piece, _ in pieces for each in piece]


def _shortened(entry: RecordEntry, passages: list[Passage]) -> RecordEntry:
    pieces = [passages[0].text]
    for before, passage in pairwise(passages):
        between = entry.text[before.end : passage.start]
        pieces += [GAP if between.strip() else between, passage.text]
    return replace(entry, text="".join(pieces))


@dataclass(frozen=True)
class Room:
    """How much of a record fits beside these prompts."""

    context: Context
    prompts: Sequence[Prompt]
    example: tuple[str, str] | None = None

    def reading(self, passages: Iterable[Passage]) -> Reading:
        return self.context.reading_of(excerpt(self.context.record, passages), self.example)

    @cached_property
    def tokens(self) -> int:
        return min(self._unused - QUESTION_ROOM, self.context.reader.spare(self.reading([]), self.prompts))

    def cost(self, passages: Iterable[Passage]) -> int:
        return self._unused - self.context.reader.spare(self.reading(passages), [])

    def split(self, passages: list[Passage]) -> list[Part]:
        """Every passage is in exactly one part."""
        parts: list[Part] = []
        pieces = list(self._pieces(passages))
        while pieces:
            count, cost = self._fitting(pieces)
            taken = _passages(pieces[:count])
            parts.append(Part(taken, self.reading(taken), cost))
            del pieces[:count]
        return parts

    def _fitting(self, pieces: list[Piece]) -> tuple[int, int]:
        """How many of the first pieces make a part, and its tokens."""
        count = cost = 0
        # Copied text takes less room together than apart, so what it leaves is filled again.
        while count < len(pieces) and (not count or cost + pieces[count][1] <= self.tokens):
            self.context.pause()
            count, estimate = count + 1, cost + pieces[count][1]
            while count < len(pieces) and (estimate := estimate + pieces[count][1]) <= self.tokens:
                count += 1
            cost = self.cost(_passages(pieces[:count]))
        # Other pieces can take a few more tokens together than apart.
        while cost > self.tokens:
            if not (count := count - 1):
                raise Refusal(NO_ROOM)
            cost = self.cost(_passages(pieces[:count]))
        return count, cost

    def _pieces(self, passages: list[Passage]) -> Iterator[Piece]:
        """Whole documents where they fit, and else their passages, each with the tokens that it adds."""
        for number, (entry, group) in enumerate(groupby(passages, key=lambda passage: passage.entry)):
            if number % DOCUMENTS_BETWEEN_PAUSES == 0:
                self.context.pause()
            own = list(group)
            heading = self.cost([Passage(entry, 0, 0)])
            if (cost := self.cost(own)) <= self.tokens:
                yield own, cost - self._glossary_cost(entry)
            else:
                yield from (([each], self.cost([each]) - heading) for each in own)

    def _glossary_cost(self, entry: RecordEntry) -> int:
        """A part explains each source once, however many of its documents come from there."""
        empty = excerpt(self.context.record, [])
        glossary = replace(empty, entries=(entry,)).glossary
        reading = self.context.recipe.reading(empty.text, glossary, self.example)
        return self._unused - self.context.reader.spare(reading, [])

    @cached_property
    def _unused(self) -> int:
        return self.context.reader.spare(self.reading([]), [])
