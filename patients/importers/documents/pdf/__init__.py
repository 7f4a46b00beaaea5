"""A PDF as a reader sees it. Scanned pages and pictures go to OCR."""

import re
import threading
from collections.abc import Callable
from dataclasses import replace

import pypdfium2 as pdfium

from ccqa_core.messages import Message, joined
from patients.importers.documents import ocr
from patients.importers.documents.pages import scans
from patients.importers.documents.pages.pieces import Reading
from patients.importers.documents.pdf import annotations, page, text
from patients.importers.limits import MAX_DOCUMENT_CHARACTERS, MAX_PDF_PAGES
from patients.importers.rows import UnreadableFile

# PDFium may be called from only one thread at a time.
LOCK = threading.Lock()
_PREVIEW_PAGES = 20
# At the start of a line it is a bullet. Elsewhere it may be the µ of µg.
_UNKNOWN_SIGN = re.compile(r"[^\n][\ue000-\uf8ff\ufffd]")
_CROPPED = "The PDF has text beyond the edge of a page, which is left out."
_XFA = "The PDF is an XFA form, whose answers cannot be read. Print it to a new PDF."


def read(data: bytes, read_enclosed: Callable[[list[bytes]], Reading]) -> Reading:
    """`read_enclosed` reads the files that are embedded in it."""
    try:
        with LOCK:
            document = pdfium.PdfDocument(data)
        try:
            pages, files = _read(document)
        finally:
            with LOCK:
                document.close()
    except pdfium.PdfiumError as error:
        if "password" in str(error):
            raise UnreadableFile("The PDF is locked with a password.") from None
        raise UnreadableFile("The PDF is damaged or cut short.") from None
    return Reading.together([pages, read_enclosed(files)])


def _no_text(pages: str) -> str:
    return Message("The PDF has scanned pages with no text to read: {pages}.", pages=pages)


def _read(document: pdfium.PdfDocument) -> tuple[Reading, list[bytes]]:
    with LOCK:
        form = document.get_formtype()
        document.init_forms()
        if (count := len(document)) > MAX_PDF_PAGES:
            raise UnreadableFile(Message("The PDF is over the limit of {most:,} pages.", most=MAX_PDF_PAGES))
        files = [annotations.file_of(document.get_attachment(at)) for at in range(document.count_attachments())]
    pages = []
    causes: dict[int, str] = {}
    length = recognised = 0
    filled = False
    for number in range(1, count + 1):
        if number > _PREVIEW_PAGES and ocr.is_postponed():
            pages.append(Reading(problem="The other pages will be read during the import."))
            break
        obstacle = ocr.obstacle(recognised)
        with LOCK:
            examined = page.examine(document, number - 1, for_ocr=not obstacle)
        lines, cause = text.lines_of(examined, obstacle)
        pages.append(replace(Reading.of_page(lines, number), problem=_CROPPED if examined.is_cropped else ""))
        causes |= {number: cause} if cause else {}
        files += examined.annotations.files
        recognised += examined.picture is not None
        filled = filled or bool(examined.annotations.fields)
        if (length := length + len(pages[-1].text)) > MAX_DOCUMENT_CHARACTERS:
            raise UnreadableFile(
                Message("The PDF is over the limit of {most:,} characters.", most=MAX_DOCUMENT_CHARACTERS)
            )
    reading = Reading.together(pages)
    in_part = {number: cause for number, cause in causes.items() if pages[number - 1].ocr}
    unread = {number: cause for number, cause in causes.items() if number not in in_part}
    problem = joined(scans.unread_pages(unread, _no_text), scans.unread_pages(in_part))
    if not length and (causes or not files):
        problem = joined("The PDF has no text to read: it is probably a scan.", *dict.fromkeys(causes.values()))
    # A static XFA form repeats its answers in ordinary fields.
    if form == pdfium.raw.FORMTYPE_XFA_FULL or (form == pdfium.raw.FORMTYPE_XFA_FOREGROUND and not filled):
        problem = _XFA
    unknown = "Some signs in the PDF are in a font that does not say what they are."
    return replace(
        reading, problem=joined(problem, reading.problem, unknown * bool(_UNKNOWN_SIGN.search(reading.text)))
    ), files
