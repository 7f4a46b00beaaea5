"""Cuts a record into the passages that a model may quote."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from patients.records.text import Record, RecordEntry

MIN_LENGTH = 6
# Long enough for a list of findings to stay with the "no" that opens it.
MAX_LENGTH = 600
# In place of a document's id, for the date of birth.
PATIENT_DETAILS = 0
WRAPPED_LINE = 55

# A full stop before a lower-case word ends an abbreviation, or a line of a scanned report.
# A run of white space is tried from its start only, or a long one would be read again from each of its characters.
_BREAK = re.compile(r"(?<!\s)[^\S\n]*+\n\s*|(?<=[.!?])\s++(?![a-zäöå])")
# A list's next item, or a form's next label.
_LIST_MARK = re.compile(r"(?:[A-Z]|\d\d?)[.)]\s|[•*]\s|[A-ZÅÄÖ]\w{0,20}(?: \w{1,20})?:\s")


@dataclass(frozen=True)
class Passage:
    entry: RecordEntry
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.entry.text[self.start : self.end]

    @property
    def flat(self) -> str:
        return " ".join(self.text.split())

    @property
    def dated(self) -> str:
        """As a prompt gives it, under its entry's date."""
        return f"[{self.entry.date}] {self.flat}" if self.entry.date else self.flat

    @property
    def place(self) -> tuple[str, int, int]:
        """Greater for a later passage."""
        return self.entry.when, self.entry.document_id, self.start

    def as_quote(self) -> dict[str, Any]:
        date = self.entry.date.isoformat() if self.entry.date else None
        return {
            "text": self.text,
            "document": self.entry.document_id,
            "start": self.start,
            "end": self.end,
            "date": date,
            **({"ocr": True} if self.entry.ocr else {}),
        }


@dataclass(frozen=True)
class Pick:
    """A figure that the model took to be the tumour's: millimetres, or involved nodes `of` so many examined."""

    value: int
    of: int | None
    chance: float
    passages: tuple[Passage, ...]
    # Some nodes are involved, and the record does not say how many.
    at_least: bool = False


def passages_of(record: Record) -> list[Passage]:
    """Newest first: of two passages in the same words, the first is the one quoted."""
    own = [Passage(entry, *span) for entry in reversed(record.entries) for span in sentence_spans(entry.text)]
    return own + details_of(record)


def details_of(record: Record) -> list[Passage]:
    """What the model reads before the first entry."""
    entries = [RecordEntry(PATIENT_DETAILS, None, None, "", (), text) for text in record.details]
    return [Passage(entry, 0, len(entry.text)) for entry in entries]


def newest_first(passages: Iterable[Passage]) -> list[Passage]:
    return sorted(passages, key=lambda passage: passage.place, reverse=True)


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Together the spans hold every character that is not white space."""
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    for gap in _BREAK.finditer(text, start, end):
        # A scrap such as "A." or a label such as "Margins:" belongs with what follows.
        scrap = gap.start() - start < MIN_LENGTH and "\n" not in gap.group()
        if not (scrap or text.endswith((":", ":."), start, gap.start()) or _is_wrap(text, gap)):
            yield from _within_limit(text, start, gap.start())
            start = gap.end()
    if start < end:
        yield from _within_limit(text, start, end)


def _is_wrap(text: str, gap: re.Match[str]) -> bool:
    """A line break inside a sentence. Cutting there could quote "liver metastases" without its "no"."""
    if gap.group().count("\n") != 1 or text[gap.start() - 1] in ".!?" or _LIST_MARK.match(text, gap.end()):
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
