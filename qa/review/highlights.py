"""Passages that people mark. They pick among the server's own spans, so that offsets cannot drift in a browser."""

from collections.abc import Container
from typing import Any

from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.models import RecordVersion
from patients.records.versions import load_record
from qa.inference.passages import Passage, passages_of, sentence_spans


def passage_id(quote: dict[str, Any] | None) -> str:
    return f"{quote['document']}:{quote['start']}:{quote['end']}" if quote else ""


def quote_for(version: RecordVersion, marked: str) -> dict[str, Any] | None:
    if not marked:
        return None
    for quote in map(Passage.as_quote, passages_of(load_record(version))):
        if passage_id(quote) == marked:
            return quote
    raise Refusal(_("The marked passage is not in this record."))


def markable_record(version: RecordVersion, removed: Container[int] = ()) -> list[dict[str, Any]]:
    """Entries, newest first, each as (the white space before, a passage's id, its text). The `removed` have no text."""
    entries = []
    for entry in reversed(load_record(version).entries):
        pieces, end = [], 0
        for span in () if entry.document_id in removed else sentence_spans(entry.text):
            passage = Passage(entry, *span)
            pieces.append((entry.text[end : passage.start], passage_id(passage.as_quote()), passage.text))
            end = passage.end
        entries.append({"entry": entry, "pieces": pieces, "removed": entry.document_id in removed})
    return entries
