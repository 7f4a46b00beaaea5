"""Finds text that an entry has copied forward from earlier ones."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from patients.importers.rows import Kind
from patients.records.text import RecordEntry
from qa.inference.passages import sentence_spans

Span = tuple[int, int]

# A short phrase that recurs, such as "No sign of recurrence.", is a finding of that day.
SHORTEST_FOLD = 120
# Written on a form, so a new specimen's findings can be in an earlier one's very words.
_NEVER_FOLDED = (Kind.PATHOLOGY, Kind.IMAGING, Kind.LABORATORY)


def repeated_spans(entries: Sequence[RecordEntry]) -> Iterator[list[Span]]:
    """For each entry, oldest first, its runs of sentences that stand word for word in earlier entries."""
    seen: set[str] = set()
    neighbours: set[tuple[str, str]] = set()
    for entry in entries:
        spans = list(sentence_spans(entry.text))
        sentences = [" ".join(entry.text[start:end].split()) for start, end in spans]
        pairs = list(pairwise(["", *sentences]))
        runs: list[Span] = []
        for (start, end), (before, words) in zip(spans, pairs, strict=True):
            # Sentences from different places say something new when they are put together.
            if before and (before, words) in neighbours:
                runs[-1] = (runs[-1][0], end)
            elif words in seen:
                runs.append((start, end))
        yield [] if entry.kind in _NEVER_FOLDED else [run for run in runs if run[1] - run[0] >= SHORTEST_FOLD]
        seen.update(sentences)
        neighbours.update(pairs)
