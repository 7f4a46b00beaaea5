"""Prepares a record for its pane. Marks and folds are made here, by offset, so that they cannot drift in a browser."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple

from patients.importers.rows import Kind
from patients.models import Document, RecordVersion
from patients.records.documents import removed_ids
from patients.records.text import RecordEntry
from patients.records.versions import load_record
from patients.search.matching import Query
from qa.answers.scope import WHOLE_RECORD, Scope, kind_name
from qa.chart.folding import Span, repeated_spans
from qa.chart.timeline import timeline_of

SHORTEST_FOLDED_RUN = 8


class Piece(NamedTuple):
    text: str
    role: Literal["plain", "mark", "fold"] = "plain"


@dataclass(frozen=True)
class ShownEntry:
    entry: RecordEntry
    pieces: list[Piece]
    # It has left the record since this version, and its text is not shown: it may be another patient's.
    removed: bool = False

    @property
    def is_plain_code(self) -> bool:
        marked = any(piece.role == "mark" for piece in self.pieces)
        return self.entry.kind == Kind.CODES and not (marked or self.entry.unread)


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
        marks = query.spans(entry.text) if query else []
        if quote and quote["document"] == entry.document_id:
            marks = [(quote["start"], quote["end"])]
        if entry.document_id in removed:
            shown.append(ShownEntry(entry, [], removed=True))
        elif within.holds(entry) and (marks or not query):
            shown.append(ShownEntry(entry, list(_pieces(entry.text, marks, folds))))
    dates = [entry.date for entry in entries if entry.date]
    return {
        "entries": shown[::-1],
        "runs": list(_runs(shown[::-1], fold=not (query or within))),
        "entry_count": len(entries),
        "unread_count": sum(entry.unread for entry in entries),
        "removed_count": Document.objects.filter(patient=version.patient_id, until_version__lte=version.number).count,
        "narrowed": bool(query or within),
        "version": version,
        "current_version": current_version,
        "period": (dates[0], dates[-1]) if dates else None,
        "timeline": timeline_of(entries, {each.entry.document_id for each in shown}),
        "kinds": sorted({(entry.kind, kind_name(entry.kind)) for entry in entries}, key=lambda kind: kind[1]),
        "sources": sorted({source for entry in entries for source in entry.sources}),
    }


def _runs(shown: list[ShownEntry], *, fold: bool) -> Iterator[tuple[bool, list[ShownEntry]]]:
    """Each with whether it is folded. Hundreds of laboratory results would bury the notes between them."""
    for coded, group in groupby(shown, key=lambda each: each.is_plain_code):
        run = list(group)
        yield fold and coded and SHORTEST_FOLDED_RUN <= len(run) < len(shown), run


def _pieces(text: str, marks: Sequence[Span], folds: Sequence[Span]) -> Iterator[Piece]:
    """Nothing that is marked is folded."""
    unmarked = [fold for fold in folds if not any(start < fold[1] and fold[0] < end for start, end in marks)]
    position = 0
    for start, end in sorted([*marks, *unmarked]):
        yield Piece(text[position:start])
        yield Piece(text[start:end], "fold" if (start, end) in unmarked else "mark")
        position = end
    yield Piece(text[position:])
