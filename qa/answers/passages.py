"""Cuts a record into the passages that a model may quote, and has it choose among them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from patients.records import Record, RecordEntry
from qa.catalog.recipes import Recipe
from qa.engine.requests import Reader

MIN_LENGTH = 6
MAX_LENGTH = 260
WRAPPED_LINE = 55
MAX_QUOTES = 2
# A second passage is quoted if it is at least this likely beside the first.
SECOND_QUOTE_SHARE = 0.5

# A full stop before a lower-case word ends an abbreviation, or a line of a scanned report.
_BREAK = re.compile(r"\s*\n\s*|(?<=[.!?])\s+(?![a-zäöå\s])")


@dataclass(frozen=True)
class Passage:
    entry: RecordEntry
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.entry.text[self.start : self.end]

    def as_quote(self) -> dict[str, Any]:
        date = self.entry.date.isoformat() if self.entry.date else None
        return {
            "text": self.text,
            "document": self.entry.document_id,
            "start": self.start,
            "end": self.end,
            "date": date,
        }


def passages_of(record: Record) -> list[Passage]:
    """Newest first: of two passages in the same words, the first is the one quoted."""
    return [Passage(entry, *span) for entry in reversed(record.entries) for span in sentence_spans(entry.text)]


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Together the spans hold every character that is not white space."""
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    for gap in _BREAK.finditer(text, start, end):
        # A scrap such as "A." or a label such as "Margins:" belongs with what follows.
        scrap = gap.start() - start < MIN_LENGTH and "\n" not in gap.group()
        if not (scrap or text[start : gap.start()].endswith((":", ":.")) or _is_wrap(text, gap)):
            yield from _within_limit(text, start, gap.start())
            start = gap.end()
    if start < end:
        yield from _within_limit(text, start, end)


def choose_quotes(
    reader: Reader, recipe: Recipe, question: str, answer: str, offered: Sequence[Passage], stated: bool = False
) -> list[Passage]:
    """With `stated`, each passage on offer has the answer's very words, and "no passage" is not a choice."""
    if not offered:
        return []
    prompt = recipe.quote_prompt(question, answer)
    picks = reader.pick(prompt, [passage.text for passage in offered], None if stated else recipe.quote["nothing"])
    if picks[0].index is None:
        return []
    floor = SECOND_QUOTE_SHARE * picks[0].probability
    return [offered[p.index] for p in picks[:MAX_QUOTES] if p.index is not None and p.probability >= floor]


def _is_wrap(text: str, gap: re.Match[str]) -> bool:
    """A line break inside a sentence. Cutting there could quote "liver metastases" without its "no"."""
    if gap.group().count("\n") != 1 or text[gap.start() - 1] in ".!?":
        return False
    line_length = gap.start() - text.rfind("\n", 0, gap.start())
    return text[gap.end()].islower() or line_length >= WRAPPED_LINE


def _within_limit(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while end - start > MAX_LENGTH:
        window = (start + MAX_LENGTH // 3, start + MAX_LENGTH)
        cuts = (text.rfind(mark, *window) + 1 for mark in (". ", "; ", ", ", " "))
        cut = next(filter(None, cuts), start + MAX_LENGTH)
        yield start, start + len(text[start:cut].rstrip())
        start = cut
        while text[start].isspace():
            start += 1
    yield start, end
