"""The record beside an item to review, label or judge: a page of it, cut into the passages that can be marked."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from patients.models import RecordVersion
from patients.records.documents import withdrawn_ids
from patients.records.forms import PlaceForm
from patients.records.outline import outline_of
from patients.records.paging import Page, Pages
from patients.records.text import RecordEntry
from patients.records.versions import load_entries, texts_of
from qa.inference.passages import Passage, sentence_spans
from qa.review.highlights import passage_id, passage_named, shown_span


class FindForm(PlaceForm):
    # With this, the page wanted is the first that has it, from `page` on and round again.
    seek = forms.CharField(required=False, strip=False)


def wants_pane(request: HttpRequest) -> bool:
    """The pane asks its own page's address for entries, and so passes that page's check of access."""
    return request.headers.get("HX-Target") == "entries"


@dataclass(frozen=True)
class MarkableRecord:
    version: RecordVersion
    # These have no text, and nothing is found in them.
    removed: Collection[int] = ()
    # With one, the templates get masked text and nothing that leads to the patient, and what it hides is not found.
    mask: Callable[[str], str] | None = None

    @classmethod
    def frozen(cls, version: RecordVersion, mask: Callable[[str], str] | None = None) -> "MarkableRecord":
        """For a label or a verdict, which is about the version: what has only been corrected since stays."""
        return cls(version, withdrawn_ids(version.patient_id), mask)

    def context(self, marked: str = "") -> dict[str, Any]:
        """Of the page that holds the marked passage."""
        pages, place = Pages(outline_of(self.version)), passage_named(marked)
        return self._context(pages.numbered(pages.number_of(place["document"], place["start"]) if place else 1))

    def response(self, request: HttpRequest) -> HttpResponse:
        """With no content if what is sought is nowhere."""
        sent, pages = FindForm(request.POST).sent(), Pages(outline_of(self.version))
        number = sent["page"] or pages.number_of(sent["around"], sent["offset"] or 0)
        if sent["seek"] and not (number := self._page_with(sent["seek"].lower(), pages, number)):
            return HttpResponse(status=204)
        return render(request, "review/_turned.html", self._context(pages.numbered(number)))

    def _page_with(self, words: str, pages: Pages, start: int) -> int | None:
        texts = {pk: text for pk, text in texts_of(self.version) if words in text.lower() and pk not in self.removed}

        @cache
        def numbers_with(pk: int) -> set[int]:
            text = texts[pk]
            hits = (first for first, last in sentence_spans(text) if words in self._masked(text[first:last]).lower())
            return {pages.number_of(pk, first) for first in hits}

        places = [
            each for each in zip(pages.numbers.tolist(), pages.documents.tolist(), strict=True) if each[1] in texts
        ]
        places.sort(key=lambda place: place[0] < start)
        return next((number for number, pk in places if number in numbers_with(pk)), None)

    def _context(self, page: Page) -> dict[str, Any]:
        entries = [
            {
                "entry": replace(entry, text="", results=(), sources=tuple(map(self._masked, entry.sources))),
                "removed": entry.document_id in self.removed,
                "pieces": [] if entry.document_id in self.removed else list(self._pieces(entry, page)),
            }
            for entry in reversed(load_entries(self.version, page.documents))
        ]
        return {"entries": entries, "record_page": page} | ({} if self.mask else {"version": self.version})

    def _pieces(self, entry: RecordEntry, page: Page) -> Iterator[tuple[str, str, str]]:
        """Each passage as the white space before it, its id and its text."""
        start, end = shown_span(entry, page)
        if self.mask:
            entry = replace(entry, text=self.mask(entry.text[start:end]))
            start, end = 0, len(entry.text)
        for span in takewhile(lambda span: span[0] < end, sentence_spans(entry.text)):
            if (passage := Passage(entry, *span)).start >= start:
                yield entry.text[start : passage.start], passage_id(passage.as_quote()), passage.text
                start = passage.end

    def _masked(self, text: str) -> str:
        return self.mask(text) if self.mask else text
