"""Finds the sentences that a note has copied from an earlier entry, and puts a marker in their place."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from patients.importers.rows import Kind
from patients.records.text import RecordEntry
from qa.inference.passages import sentence_spans

# In characters. Less is as soon read again.
SHORTEST_COPY = 160
# Of a list, or of a paragraph shorter than this, no part is marked: what has left it would not be seen to be gone.
LONG_PROSE = 600
# A shorter section may be a finding and its denial, and its label must not stand without that.
SHORTEST_NAMED = 80

_LABEL = re.compile(r"([^\W\d_][^:.\n]{1,40}):\s")


@dataclass(frozen=True)
class Sentence:
    """`breaks` counts the line breaks before it. Its `label`, such as "Medications", opens a line."""

    start: int
    end: int
    words: str
    breaks: int
    label: str

    @property
    def opens_section(self) -> bool:
        return self.breaks > 1 or bool(self.label)


def sentences_of(text: str) -> list[Sentence]:
    sentences: list[Sentence] = []
    for start, end in sentence_spans(text):
        breaks = text.count("\n", sentences[-1].end, start) if sentences else 2
        label = _LABEL.match(text, start, end) if breaks else None
        sentences.append(Sentence(start, end, " ".join(text[start:end].split()), breaks, label[1] if label else ""))
    return sentences


class Source:
    """An entry, as one that is copied from. Places count its sentences."""

    def __init__(self, sentences: list[Sentence]) -> None:
        self.sentences = sentences
        self.first_places = {each.words: place for place, each in reversed(list(enumerate(sentences)))}
        self._words, self._labels = Counter(s.words for s in sentences), Counter(s.label for s in sentences)
        opening = [place for place, each in enumerate(sentences) if each.opens_section]
        self._sections = {start: sentences[start:end] for start, end in pairwise([*opening, len(sentences)])}
        # Where a marker may begin or end.
        self._cuts = {*opening, len(sentences)}
        for start, own in self._sections.items():
            if _length(own) >= LONG_PROSE and 2 * sum(bool(each.breaks) for each in own) < len(own):
                self._cuts.update(range(start, start + len(own)))

    def within_cuts(self, start: int, end: int) -> range:
        cuts = [place for place in range(start, end + 1) if place in self._cuts]
        return range(cuts[0], cuts[-1]) if cuts else range(0)

    def marker(self, places: range, name: str) -> tuple[int, str] | None:
        """How many of the sentences stay before it, and its words. None where it could be taken for other text.

        It holds no piece of a sentence, which could have lost its "no".
        """
        if len(places) == len(self.sentences):
            return 0, f"[Same text as {name}]"
        sections = [self._sections[place] for place in places if place in self._sections]
        labels = [own[0].label for own in sections if own[0].label and _length(own) >= SHORTEST_NAMED]
        whole = places[0] in self._sections and sum(map(len, sections)) == len(places)
        if whole and len(labels) == len(sections) and all(self._labels[label] == 1 for label in labels):
            return 0, f"[{', '.join(labels)}: as {name}]"
        if self._words[self.sentences[places[0]].words] > 1:
            return None
        return 1, f" [{'Next sentence' if len(places) == 2 else f'Next {len(places) - 1} sentences'} as {name}]"


def with_copies_marked(entries: Sequence[RecordEntry]) -> Iterator[str]:
    """Each entry's text. Only notes are shortened: two reports in the same words may be about two specimens."""
    sentences = [[] if entry.results else sentences_of(entry.text) for entry in entries]
    # Most entries are never copied from.
    source_at = cache(lambda number: Source(sentences[number]))
    last_in: dict[str, int] = {}
    times: Counter[str] = Counter()
    for number, (entry, own) in enumerate(zip(entries, sentences, strict=True)):
        shared: Counter[int] = Counter()
        for words in dict.fromkeys(each.words for each in own):
            if words in last_in:
                shared[last_in[words]] += len(words)
            last_in[words] = number
        # The one source is where most of it last stood. So what was dropped and comes back is read again.
        _, source = max(((length, earlier) for earlier, length in shared.items()), default=(0, None))
        name = ""
        if source is not None and entry.kind == Kind.NOTE:
            name = "in the previous entry" if source == number - 1 else _name(entries[source], times)
        yield _marked(entry.text, own, source_at(source), name) if name else entry.text
        times.update({entry.when, str(entry.date)} if not entry.results else ())


def _name(entry: RecordEntry, times: Counter[str]) -> str:
    """Empty unless it names that entry alone."""
    return f"on {entry.when}" if entry.date and times[entry.when] == 1 else ""


def _marked(text: str, own: list[Sentence], source: Source, name: str) -> str:
    pieces, done = [], 0
    for first, places in _runs(own, source):
        if marker := source.marker(places, name):
            kept, words = marker
            start, end = own[first].end if kept else own[first].start, own[first + len(places) - 1].end
            if end - start >= max(SHORTEST_COPY, 2 * len(words)):
                pieces += [text[done:start], words]
                done = end
    return "".join([*pieces, text[done:]])


def _runs(own: list[Sentence], source: Source) -> Iterator[tuple[int, range]]:
    """Where in the note each run of copied sentences begins, and their places in the source."""
    first, theirs = 0, source.sentences
    while first < len(own):
        count, start = 0, source.first_places.get(own[first].words, len(theirs))
        most = min(len(own) - first, len(theirs) - start)
        while count < most and own[first + count].words == theirs[start + count].words:
            count += 1
        if places := source.within_cuts(start, start + count):
            yield first + places.start - start, places
        first += count or 1


def _length(sentences: list[Sentence]) -> int:
    return sentences[-1].end - sentences[0].start
