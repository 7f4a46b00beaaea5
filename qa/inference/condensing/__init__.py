"""The record as a model reads it: copied text stands once, and the results of one sample share a line.

An entry's form depends only on the entries before it, so a new note leaves what has been read as it was.
Quotes are cut from the entries themselves, and never from this text.
"""

from patients.records.text import Record
from qa.inference.condensing.copies import with_copies_marked
from qa.inference.condensing.results import ResultRows


def condensed(record: Record) -> str:
    blocks, rows = list(record.details), ResultRows()
    for entry, text in zip(record.entries, with_copies_marked(record.entries), strict=True):
        if entry.results:
            rows.add(entry)
        else:
            blocks += [*rows.take(), f"{entry.heading}\n{text}"]
    return "\n\n".join([*blocks, *rows.take()])
