"""Works out which of an original's documents a new reading replaces. It refuses what could lose or revive one."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ccqa_core.errors import Refusal
from patients.importers.rows import Entry, Kind, Lineage
from patients.imports.record import lineage
from patients.models import Document
from patients.records.originals.new_readings import LOOSE_SOURCES, Reading

_HEADING_LINES = 2

Content = tuple[dt.date | None, str]
# Each new entry, with the document whose sources and lineage it takes, if there is one.
Added = list[tuple[Entry, Document | None]]


@dataclass(frozen=True)
class Known:
    """By date and text, of all the patient's documents."""

    in_record: Mapping[Content, bool]
    given_dates: Mapping[Content, dt.date | None]


@dataclass
class Plan:
    ended: list[Document] = field(default_factory=list)
    added: Added = field(default_factory=list)


def plan(reading: Reading, documents: Sequence[Document], known: Known) -> Plan:
    """For the last form of each of the original's documents, in the record or not."""
    if reading.refused:
        raise Refusal(reading.refused)
    found = Plan()
    for entries, own in _groups(reading, documents):
        if current := [each for each in own if each.until_version is None]:
            _check(entries, current)
            added, ended = _pair(entries, own, known)
            if all(each.unread for each in own) and not _sources(own[0]).isdisjoint(LOOSE_SOURCES):
                added = [(_with_heading(entry, reading.entries[0]), older) for entry, older in added]
            found.added += added
            found.ended += ended
    if not all(known.in_record.get((entry.date, entry.text), True) for entry, _ in found.added):
        raise Refusal("Its new text is that of a document that has been withdrawn or superseded.")
    return found


def _groups(reading: Reading, documents: Sequence[Document]) -> Iterator[tuple[Sequence[Entry], Sequence[Document]]]:
    if reading.of_message:
        yield reading.entries, documents
        return
    # One file may have been sent with several days' messages.
    by_moment: dict[tuple[dt.date | None, dt.time | None], list[Document]] = defaultdict(list)
    for document in sorted(documents, key=lambda each: (each.until_version is not None, each.unread)):
        by_moment[document.date, min(_times(document), default=None)].append(document)
    for own in by_moment.values():
        yield [_as_filed(entry, own[0]) for entry in reading.entries], own


def _as_filed(entry: Entry, document: Document) -> Entry:
    source = min(_sources(document))
    text = entry.text
    # A message may have put a title above its attachment's text. A file of its own has none.
    if not entry.unread and not document.unread and source not in LOOSE_SOURCES:
        opening, first = document.text.split("\n", _HEADING_LINES + 1)[: _HEADING_LINES + 1], text.partition("\n")[0]
        text = "\n".join([*opening[: opening.index(first)], text]) if first in opening else text
    return replace(entry, text=text, source=source, kind=Kind(document.kind), date=document.date)


def _with_heading(filed: Entry, read: Entry) -> Entry:
    """What the file's name left open is taken from its heading, as an import would take it today."""
    named = filed if filed.kind is not Kind.NOTE else read
    return replace(filed, date=filed.date or read.date, kind=named.kind, source=named.source)


def _check(entries: Sequence[Entry], current: Sequence[Document]) -> None:
    now, before = (sum(len(each.text) for each in side if not each.unread) for side in (entries, current))
    if now < before and (not now or any(entry.unread for entry in entries)):
        raise Refusal("Less of it can be read now than before.")


def _pair(entries: Sequence[Entry], documents: Sequence[Document], known: Known) -> tuple[Added, list[Document]]:
    old_texts, new_texts = {each.text for each in documents}, {entry.text for entry in entries}
    fresh = [entry for entry in entries if entry.text not in old_texts]
    stale = [each for each in documents if each.text not in new_texts]
    ended = [each for each in stale if each.until_version is None]
    # Another reason for the same failure is no news.
    if (
        any(each.unread for each in documents)
        and all(each.unread for each in fresh)
        and all(each.unread for each in ended)
    ):
        return [], []
    added: Added = []
    unanswered = {each for each in ended if not each.unread}
    for entry in fresh:
        fitting = _fitting(entry, stale, known)
        # Messages repeat each other, and such an entry is kept under the first one's original.
        if not fitting and (entry.date, entry.text) in known.in_record:
            continue
        fitting = fitting or (stale if len(fresh) == len(stale) == 1 else [])
        taken_out = [each for each in fitting or stale if each.until_version is not None]
        if fitting and taken_out == fitting:
            continue
        if taken_out:
            raise Refusal("Part of it has been withdrawn or superseded, and a new reading could bring that back.")
        beside = _fitting(entry, [each for each in documents if each.until_version is None], known)
        older = min(fitting or beside, key=lambda each: each.unread, default=None)
        added.append((replace(entry, date=older.date, kind=Kind(older.kind)) if older else entry, older))
        unanswered -= set(fitting)
    if unanswered and all(older for _, older in added):
        raise Refusal("The new reading lacks one of its documents.")
    return added, ended


def _fitting(entry: Entry, documents: Sequence[Document], known: Known) -> list[Document]:
    return [
        each
        for each in documents
        if entry.source in _sources(each)
        and each.date == known.given_dates.get((entry.date, each.text), entry.date)
        and (entry.time is None or entry.time in _times(each))
        and (entry.lineage is None or any(_same_report(entry.lineage, own) for own in each.lineages))
    ]


def _same_report(new: Lineage, stored: dict[str, Any]) -> bool:
    old = lineage.from_json(stored)
    return (new.names, new.series, new.traits) == (old.names, old.series, old.traits)


def _times(document: Document) -> set[dt.time]:
    return {listing.time for listing in document.listings.all() if listing.time is not None}


def _sources(document: Document) -> set[str]:
    return {listing.source for listing in document.listings.all()}
