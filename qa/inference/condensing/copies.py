"""Finds the sentences that a note has copied from an earlier entry, and puts a marker in their place."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from patients.importers.rows import Kind
from patients.records.text import RecordEntry
from qa.inference.passages import sentence_spans

# In characters. Less is as soon read again, and a short list that has changed is then read whole.
SHORTEST_COPY = 160

_LABEL = re.compile(r"([^\W\d_][^:.\n]{1,40}):\s")


@dataclass(frozen=True)
class Sentence:
    """`opens` a paragraph, or a section under a `label` such as "Medications"."""

    start: int
    end: int
    words: str
    opens: bool
    label: str


@dataclass(frozen=True)
class Copy:
    """So many of a note's sentences, from `first` on, are those of entry number `source` from `source_first` on."""

    first: int
    count: int
    source: int
    source_first: int


def with_copies_marked(entries: Sequence[RecordEntry]) -> Iterator[str]:
    """Each entry's text. Only notes are shortened: two reports in the same words may be about two specimens."""
    sentences = [[] if entry.results else sentences_of(entry.text) for entry in entries]
    for number, (entry, copies) in enumerate(zip(entries, find_copies(sentences), strict=True)):
        pieces, done = [], 0
        for copy in copies if entry.kind == Kind.NOTE else ():
            own = sentences[number][copy.first : copy.first + copy.count]
            start, marker = _marker(own, sentences[copy.source], copy, _name(entries, copy.source, number))
            if own[-1].end - start >= max(SHORTEST_COPY, 2 * len(marker)):
                pieces += [entry.text[done:start], marker]
                done = own[-1].end
        yield "".join([*pieces, entry.text[done:]])


def sentences_of(text: str) -> list[Sentence]:
    sentences: list[Sentence] = []
    for start, end in sentence_spans(text):
        breaks = text.count("\n", sentences[-1].end, start) if sentences else 2
        label = _LABEL.match(text, start, end) if breaks else None
        words = " ".join(text[start:end].split())
        sentences.append(Sentence(start, end, words, breaks > 1 or bool(label), label[1] if label else ""))
    return sentences


def find_copies(entries: Sequence[Sequence[Sentence]]) -> Iterator[list[Copy]]:
    """An entry has one source, where most of it last stood. So what was dropped and comes back is read again."""
    last_in: dict[str, int] = {}
    first_places: list[dict[str, int]] = []
    for number, own in enumerate(entries):
        shared: Counter[int] = Counter()
        for words in dict.fromkeys(each.words for each in own):
            if words in last_in:
                shared[last_in[words]] += len(words)
            last_in[words] = number
        first_places.append({each.words: place for place, each in reversed(list(enumerate(own)))})
        source = max(shared, key=lambda earlier: (shared[earlier], earlier), default=None)
        yield [] if source is None else list(_runs(own, source, entries[source], first_places[source]))


def _runs(own: Sequence[Sentence], source: int, theirs: Sequence[Sentence], places: dict[str, int]) -> Iterator[Copy]:
    first = 0
    while first < len(own):
        count, start = 0, places.get(own[first].words, len(theirs))
        most = min(len(own) - first, len(theirs) - start)
        while count < most and own[first + count].words == theirs[start + count].words:
            count += 1
        if count:
            yield Copy(first, count, source, start)
        first += count or 1


def _marker(own: Sequence[Sentence], theirs: Sequence[Sentence], copy: Copy, source: str) -> tuple[int, str]:
    """Where it begins, and its words. It holds no piece of a sentence, which could have lost its "no"."""
    end = copy.source_first + copy.count
    if copy.count == len(theirs):
        return own[0].start, f"[Same text as {source}]"
    copied = theirs[copy.source_first : end]
    labels = [each.label for each in copied if each.opens]
    whole_sections = copied[0].opens and (end == len(theirs) or theirs[end].opens)
    if whole_sections and all(labels):
        return own[0].start, f"[{', '.join(labels)}: as {source}]"
    following = "Next sentence" if copy.count == 2 else f"Next {copy.count - 1} sentences"
    return own[0].end, f" [{following} as {source}]"


def _name(entries: Sequence[RecordEntry], source: int, number: int) -> str:
    if source == number - 1:
        return "in the previous entry"
    return f"on {entries[source].when}" if entries[source].date else "in an undated entry"
