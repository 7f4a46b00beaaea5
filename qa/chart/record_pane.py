"""Prepares a record for its pane. Marks and folds are made here, by offset, so that they cannot drift in a browser."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple

from patients.importers.rows import Kind, LabResult
from patients.models import RecordVersion
from patients.records.documents import removed_documents, removed_ids
from patients.records.text import RecordEntry
from patients.records.versions import load_record
from patients.search.matching import Query
from qa.answers.scope import WHOLE_RECORD, Scope, kind_name
from qa.chart.folding import Span, repeated_spans
from qa.chart.laboratory import result_lines
from qa.chart.timeline import timeline_of

SHORTEST_FOLDED_RUN = 8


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
) -> dict[str, Any]:
    """Newest first. With a query, only the entries that it finds."""
    entries = load_record(version).entries
    removed = removed_ids(version.patient_id) if version.number < current_version else ()
    shown = []
    for entry, folds in zip(entries, repeated_spans(entries), strict=True):
        passage = (quote["start"], quote["end"]) if quote and quote["document"] == entry.document_id else None
        marks = [passage] if passage else query.spans(entry.text) if query else []
        if entry.document_id in removed:
            shown.append(ShownEntry(entry, [], removed=True))
        elif within.holds(entry) and (marks or not query):
            pieces = list(_pieces(entry.text, marks, folds))
            shown.append(ShownEntry(entry, pieces, passage=passage, lines=_lines(entry, marks)))
    dates = [entry.date for entry in entries if entry.date]
    return {
        "entries": shown[::-1],
        "runs": list(_runs(shown[::-1], fold=not (query or within))),
        "entry_count": len(entries),
        "unread_count": sum(entry.unread for entry in entries),
        "removed_count": removed_documents(version.patient).filter(until_version__lte=version.number).count,
        "narrowed": bool(query or within),
        "version": version,
        "current_version": current_version,
        "period": (dates[0], dates[-1]) if dates else None,
        "timeline": timeline_of(entries, {each.entry.document_id for each in shown}),
        "kinds": sorted({(entry.kind, kind_name(entry.kind)) for entry in entries}, key=lambda kind: kind[1]),
        "sources": sorted({source for entry in entries for source in entry.sources}),
    }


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
        own = [
            (max(first, start) - start, min(last, end) - start) for first, last in marks if first < end and start < last
        ]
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
