"""Prepares a record for its pane. Marks and folds are made here, by offset, so that they cannot drift in a browser."""

from bisect import bisect_right
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np

from patients.importers.rows import Kind, LabResult
from patients.models import RecordVersion
from patients.records.documents import removed_documents, removed_ids
from patients.records.outline import Chosen, Outline, outline_of, period_of
from patients.records.paging import Page, Pages
from patients.records.source_names import source_choices
from patients.records.text import RecordEntry
from patients.records.versions import load_entries, texts_of
from patients.search.across_patients import matching_documents
from patients.search.matching import Query
from qa.answers.scope import WHOLE_RECORD, Scope, kind_name
from qa.chart.folding import Span, repeated_spans
from qa.chart.laboratory import result_lines
from qa.chart.timeline import timeline_of
from qa.inference.passages import sentence_spans
from qa.review.highlights import passage_id, shown_span

SHORTEST_FOLDED_RUN = 8
# How far behind a page its copied text is looked for.
EARLIER_ENTRIES, EARLIER_CHARACTERS = 100, 50_000
# A longer record is searched in the index, which is everyone's and so the slower way for a short one.
SEARCHED_BY_READING = 300_000


class Piece(NamedTuple):
    text: str
    role: Literal["plain", "mark", "fold"] = "plain"


class Line(NamedTuple):
    """Of a laboratory entry. One that is more than a result stays text."""

    result: LabResult | None
    pieces: list[Piece]
    marked: bool


@dataclass(frozen=True)
class ShownEntry:
    entry: RecordEntry
    pieces: list[Piece]
    # It has left the record since this version, and its text is not shown: it may be another patient's.
    removed: bool = False
    passage: Span | None = None
    lines: Sequence[Line] = ()

    @property
    def is_plain_code(self) -> bool:
        marked = any(piece.role == "mark" for piece in self.pieces)
        return self.entry.kind in (Kind.CODES, Kind.LABORATORY) and not (marked or self.entry.unread)


def record_context(
    version: RecordVersion,
    current_version: int,
    quote: dict[str, Any] | None = None,
    *,
    query: Query | None = None,
    within: Scope = WHOLE_RECORD,
    page: int | None = None,
    around: tuple[int | None, int] | None = None,
) -> dict[str, Any]:
    """One page, newest first: that numbered, or else that with the quote, or else the first.

    `around` is a document and an offset to open at, in place of the quote.
    With a query, the pages are of the entries that it finds.
    """
    outline, is_current = outline_of(version), version.number >= current_version
    removed = frozenset() if is_current else removed_ids(version.patient_id)
    chosen = outline.within(within.since, within.until, within.kinds, within.sources)
    if query:
        chosen &= _found(query, version, outline, is_current=is_current) & ~outline.among(removed)
    pages = Pages(outline, chosen, partial(_sentences_with_hits, query, version) if query else None)
    around = around or ((quote["document"], quote["start"]) if quote else (None, 0))
    opened = pages.numbered(page or pages.number_of(*around))
    shown = list(_shown(version, outline, opened, removed, None if query else quote, query))[::-1]
    return {
        "record_page": opened,
        "runs": list(_runs(shown, fold=not (query or within))),
        "entry_count": len(outline),
        "chosen_count": int(chosen.sum()),
        "unread_count": outline.unread,
        "removed_count": removed_documents(version.patient).filter(until_version__lte=version.number).count,
        "query": query,
        "narrowed": bool(query or within),
        "version": version,
        "current_version": current_version,
        "quoted_passage": passage_id(quote),
        "period": period_of(outline.entries),
        "timeline": timeline_of(outline, chosen, opened.period if opened.count > 1 else None),
        "kinds": sorted(((kind, kind_name(kind)) for kind in outline.kinds), key=lambda kind: kind[1]),
        "sources": source_choices(outline.sources),
    }


def _found(query: Query, version: RecordVersion, outline: Outline, *, is_current: bool) -> Chosen:
    if is_current and outline.entries["characters"].sum() > SEARCHED_BY_READING:
        found = matching_documents(query, [version.patient_id]).filter(patient=version.patient_id)
        return outline.among(found.values_list("pk", flat=True))
    return outline.among(pk for pk, text in texts_of(version) if query.spans(text))


def _sentences_with_hits(query: Query, version: RecordVersion, document: int) -> list[int]:
    """Where they begin."""
    (entry,) = load_entries(version, [document])
    starts = [start for start, _ in sentence_spans(entry.text)]
    return [starts[bisect_right(starts, first) - 1] for first, _ in query.spans(entry.text)]


def _before(page: Page, outline: Outline) -> list[int]:
    """The latest written entries that are older than the page."""
    if not page.documents:
        return []
    start = np.flatnonzero(outline.among(page.documents))[-1] + 1
    written = start + np.flatnonzero(~outline.of_kinds([Kind.CODES, Kind.LABORATORY])[start:])
    earlier = outline.entries[written[:EARLIER_ENTRIES]]
    return earlier["document"][earlier["characters"].cumsum() <= EARLIER_CHARACTERS].tolist()


def _shown(
    version: RecordVersion,
    outline: Outline,
    page: Page,
    removed: Container[int],
    quote: dict[str, Any] | None,
    query: Query | None,
) -> Iterator[ShownEntry]:
    """Oldest first."""
    entries = load_entries(version, [*page.documents, *_before(page, outline)])
    bounds = [shown_span(entry, page) for entry in entries]
    cut = [replace(entry, text=entry.text[start:end]) for entry, (start, end) in zip(entries, bounds, strict=True)]
    for whole, span, entry, folds in zip(entries, bounds, cut, repeated_spans(cut), strict=True):
        if entry.document_id not in page.documents:
            continue
        if entry.document_id in removed:
            yield ShownEntry(entry, [], removed=True)
            continue
        passage = (quote["start"], quote["end"]) if quote and quote["document"] == entry.document_id else None
        marks = _within([passage] if passage else query.spans(whole.text) if query else [], *span)
        yield ShownEntry(entry, list(_pieces(entry.text, marks, folds)), passage=passage, lines=_lines(entry, marks))


def _within(marks: Sequence[Span], start: int, end: int) -> list[Span]:
    """Counted from `start`."""
    return [
        (max(first, start) - start, min(last, end) - start) for first, last in marks if first < end and start < last
    ]


def _runs(shown: list[ShownEntry], *, fold: bool) -> Iterator[tuple[bool, int, list[ShownEntry]]]:
    """Each with whether it is folded, and its laboratory entries: hundreds would bury the notes between them."""
    for coded, group in groupby(shown, key=lambda each: each.is_plain_code):
        run = list(group)
        laboratory = sum(each.entry.kind == Kind.LABORATORY for each in run)
        yield fold and coded and SHORTEST_FOLDED_RUN <= len(run) < len(shown), laboratory, run


def _lines(entry: RecordEntry, marks: Sequence[Span]) -> list[Line]:
    """They follow the text, which is what the model read. With no result among them there are none."""
    lines, start = [], 0
    for text, result in result_lines(entry) if entry.results else ():
        end = start + len(text)
        own = _within(marks, start, end)
        lines.append(Line(result, list(_pieces(text, own, ())), bool(own)))
        start = end + 1
    return lines if any(line.result for line in lines) else []


def _pieces(text: str, marks: Sequence[Span], folds: Sequence[Span]) -> Iterator[Piece]:
    """Nothing that is marked is folded."""
    unmarked = [fold for fold in folds if not any(start < fold[1] and fold[0] < end for start, end in marks)]
    position = 0
    for start, end in sorted([*marks, *unmarked]):
        yield Piece(text[position:start])
        yield Piece(text[start:end], "fold" if (start, end) in unmarked else "mark")
        position = end
    yield Piece(text[position:])
