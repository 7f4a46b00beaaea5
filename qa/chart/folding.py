"""Finds text that an entry has copied forward from earlier ones."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from patients.records import RecordEntry
from qa.answers.passages import sentence_spans

Span = tuple[int, int]

# A short phrase that recurs, such as "No sign of recurrence.", is a finding of that day.
SHORTEST_FOLD = 120


def repeated_spans(entries: Sequence[RecordEntry]) -> Iterator[list[Span]]:
    """For each entry, oldest first, its runs of sentences that stand word for word in earlier entries."""
    seen: set[str] = set()
    for entry in entries:
        sentences = {span: " ".join(entry.text[span[0] : span[1]].split()) for span in sentence_spans(entry.text)}
        known = {span for span, words in sentences.items() if words in seen}
        runs = [list(run) for repeated, run in groupby(sentences, key=known.__contains__) if repeated]
        yield [(run[0][0], run[-1][1]) for run in runs if run[-1][1] - run[0][0] >= SHORTEST_FOLD]
        seen.update(sentences.values())
