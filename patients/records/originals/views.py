"""An original is open to whoever may open its document, and is logged as that document."""

import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET

from patients.audit import Actor
from patients.models import Document, Original
from patients.records import documents, originals
from patients.records.originals import pages
from patients.records.originals.alignment import place
from patients.records.originals.marking import Marking, Span


class _Opened(NamedTuple):
    document: Document
    original: Original


@require_GET
def original(request: HttpRequest, patient_id: UUID, document_id: int) -> HttpResponse:
    document, kept = _open(request, patient_id, document_id, "original")
    page_count = 0
    if paged := pages.has_pages(kept.media_type):
        with suppress(pages.NoSuchPage):
            page_count = pages.count(originals.content(kept.pk), kept.media_type)
    words = originals.words(kept.pk) if (page_count or document.ocr) and not document.unread else []
    passage, back = _passage(request, document), _way_back(request, patient_id)
    marking = Marking(document.text, place(document.text, words), passage)
    asked = request.GET.get("page", "")[:9]
    number = max(1, min(int(asked) if asked.isdecimal() else min(marking.passage_pages, default=1), page_count))
    kept_in_links = {"passage": "{}-{}".format(*passage)} if passage[1] else {}
    context = {
        "patient": document.patient,
        "document": document,
        "removed": document.pk in documents.removed_ids(document.patient_id),
        "extension": originals.extension(kept.media_type),
        "size": kept.size,
        "damaged": paged and not page_count,
        "number": number,
        "page_count": page_count,
        "boxes": list(marking.boxes(number)),
        "pieces": list(marking.pieces(number)),
        "other_pages": [each for each in marking.passage_pages if each != number],
        "unplaced": page_count and passage[1] and not marking.passage_pages,
        "query": urlencode(kept_in_links | {"back": back}),
        "back": back,
    }
    return render(request, "patients/original.html", context)


@require_GET
def page_picture(request: HttpRequest, patient_id: UUID, document_id: int, page: int) -> HttpResponse:
    kept = _open(request, patient_id, document_id, f"original, page {page}").original
    if page >= 1 and pages.has_pages(kept.media_type):
        with suppress(pages.NoSuchPage):
            drawn = pages.draw(originals.content(kept.pk), kept.media_type, page)
            return HttpResponse(drawn, content_type="image/jpeg")
    raise Http404


@require_GET
def download(request: HttpRequest, patient_id: UUID, document_id: int) -> HttpResponse:
    kept = _open(request, patient_id, document_id, "original, downloaded").original
    headers = {
        "Content-Disposition": f'attachment; filename="document-{document_id}.{originals.extension(kept.media_type)}"',
        "X-Content-Type-Options": "nosniff",
    }
    return HttpResponse(originals.content(kept.pk), content_type="application/octet-stream", headers=headers)


def _open(request: HttpRequest, patient_id: UUID, document_id: int, part: str) -> _Opened:
    document = documents.open_document(Actor.of(request), patient_id, document_id, part=part)
    if document.original_id is None:
        raise Http404
    return _Opened(document, originals.described(document.original_id))


def _passage(request: HttpRequest, document: Document) -> Span:
    if offsets := re.fullmatch(r"(\d{1,9})-(\d{1,9})", request.GET.get("passage", "")):
        start, end = int(offsets[1]), min(int(offsets[2]), len(document.text))
        if start < end:
            return start, end
    return 0, 0


def _way_back(request: HttpRequest, patient_id: UUID) -> str:
    """The page that linked here. It is handed on as the pages are turned."""
    back = request.GET.get("back") or request.headers.get("Referer", "")
    if url_has_allowed_host_and_scheme(back, request.get_host()):
        address = urlsplit(back)
        if re.match(r"/(?![/\\])", address.path) and address.path != request.path:
            return f"{address.path}?{address.query}".rstrip("?")
    return reverse("chart", args=[patient_id])
