"""Passages that people mark. They pick among the server's own spans, so that offsets cannot drift in a browser."""

import re
from typing import Any

from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.models import RecordVersion
from patients.records.paging import Page
from patients.records.text import Record, RecordEntry
from patients.records.versions import load_entries
from qa.inference.passages import Passage, passages_of, sentence_spans

_PASSAGE_ID = re.compile(r"(?P<document>[0-9]{1,18}):(?P<start>[0-9]{1,9}):(?P<end>[0-9]{1,9})")


def passage_id(quote: dict[str, Any] | None) -> str:
    return f"{quote['document']}:{quote['start']}:{quote['end']}" if quote else ""


def passage_named(marked: str) -> dict[str, int] | None:
    """The place that an id names, whether or not a passage stands there."""
    found = _PASSAGE_ID.fullmatch(marked)
    place = {name: int(number) for name, number in found.groupdict().items()} if found else None
    return place if place and place["start"] <= place["end"] else None


def shown_span(entry: RecordEntry, page: Page) -> tuple[int, int]:
    """What the page holds of the entry's text. No passage is cut, so none is read without its "no"."""
    if page.part is None or page.part.document != entry.document_id:
        return 0, len(entry.text)
    start = None
    for first, _last in sentence_spans(entry.text):
        if start is None and first >= page.part.start:
            start = first
        if start is not None and first >= page.part.end:
            return start, first
    return len(entry.text) if start is None else start, len(entry.text)


def quote_for(version: RecordVersion, marked: str) -> dict[str, Any] | None:
    if not marked:
        return None
    place = passage_named(marked)
    entries = load_entries(version, [place["document"]] if place else [])
    for quote in map(Passage.as_quote, passages_of(Record(tuple(entries), version.birth_date))):
        if passage_id(quote) == marked:
            return quote
    raise Refusal(_("The marked passage is not in this record."))
