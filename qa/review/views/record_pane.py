"""The record beside an item to review, label or judge: a page of it, cut into the passages that can be marked."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, replace
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from patients.models import RecordVersion
from patients.records.forms import PlaceForm
from patients.records.outline import outline_of
from patients.records.paging import Page, Pages
from patients.records.text import RecordEntry
from patients.records.versions import load_entries, texts_of
from qa.inference.passages import Passage, sentence_spans
from qa.review.highlights import passage_id, passage_named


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
    removed: Container[int] = ()
    # With one, the templates get masked text and nothing that leads to the patient, and what it hides is not found.
    mask: Callable[[str], str] | None = None

    def context(self, marked: str = "") -> dict[str, Any]:
        """Of the page that holds the marked passage."""
        place = passage_named(marked)
        return self._context(Pages(outline_of(self.version)).holding(place["document"] if place else None))

    def response(self, request: HttpRequest) -> HttpResponse:
        """With no content if what is sought is nowhere."""
        sent, pages = FindForm(request.POST).sent(), Pages(outline_of(self.version))
        if not sent["seek"]:
            page = pages.numbered(sent["page"]) if sent["page"] else pages.holding(sent["around"])
        elif number := self._page_with(sent["seek"].lower(), pages, sent["page"] or 1):
            page = pages.numbered(number)
        else:
            return HttpResponse(status=204)
        return render(request, "review/_turned.html", self._context(page))

    def _page_with(self, words: str, pages: Pages, start: int) -> int | None:
        texts = {pk: text for pk, text in texts_of(self.version) if words in text.lower() and pk not in self.removed}
        places = zip(pages.numbers.tolist(), pages.entries["document"].tolist(), strict=True)
        for number, pk in sorted((each for each in places if each[1] in texts), key=lambda each: each[0] < start):
            text = self.mask(texts[pk]) if self.mask else texts[pk]
            if any(words in text[first:last].lower() for first, last in sentence_spans(text)):
                return number
        return None

    def _context(self, page: Page) -> dict[str, Any]:
        entries = [
            {"entry": entry, "removed": True}
            if entry.document_id in self.removed
            else {"entry": entry, "pieces": list(_pieces(entry))}
            for entry in map(self._masked, reversed(load_entries(self.version, page.documents)))
        ]
        return {"entries": entries, "record_page": page} | ({} if self.mask else {"version": self.version})

    def _masked(self, entry: RecordEntry) -> RecordEntry:
        if self.mask is None:
            return entry
        return replace(entry, text=self.mask(entry.text), sources=tuple(map(self.mask, entry.sources)), results=())


def _pieces(entry: RecordEntry) -> Iterator[tuple[str, str, str]]:
    """Each passage as the white space before it, its id and its text."""
    end = 0
    for span in sentence_spans(entry.text):
        passage = Passage(entry, *span)
        yield entry.text[end : passage.start], passage_id(passage.as_quote()), passage.text
        end = passage.end
