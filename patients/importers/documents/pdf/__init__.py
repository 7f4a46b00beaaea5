"""The text layer of a PDF. There is no character recognition, so a scanned page stays unread."""

import re
import threading
from contextlib import closing

import pypdfium2 as pdfium

from ccqa_core.messages import Message
from patients.importers.limits import MAX_DOCUMENT_CHARACTERS, MAX_PDF_PAGES
from patients.importers.rows import UnreadableFile, Word

# PDFium may be called from only one thread at a time.
LOCK = threading.Lock()
# A scanner or a fax may stamp a line of text on its picture of a page.
_STAMP_CHARACTERS = 200
_SCAN_SHARE = 0.5


def read(data: bytes) -> tuple[str, str]:
    """The text, and a sentence on what could not be read."""
    with LOCK:
        try:
            with closing(pdfium.PdfDocument(data)) as document:
                pages = _pages(document)
        except pdfium.PdfiumError as error:
            if "password" in str(error):
                raise UnreadableFile("The PDF is locked with a password.") from None
            raise UnreadableFile("The PDF is damaged or cut short.") from None
    text = "\n".join(text for text, _ in pages if text)
    scans = [str(number) for number, (_, scanned) in enumerate(pages, 1) if scanned]
    if not text or len(scans) == len(pages):
        return text, "The PDF has no text to read: it is probably a scan."
    listed = ", ".join(scans[:20]) + (" and others" if len(scans) > 20 else "")
    return text, Message("The PDF has scanned pages with no text to read: {pages}.", pages=listed) if scans else ""


def _pages(document: pdfium.PdfDocument) -> list[tuple[str, bool]]:
    document.init_forms()
    if len(document) > MAX_PDF_PAGES:
        raise UnreadableFile(Message("The PDF is over the limit of {most:,} pages.", most=MAX_PDF_PAGES))
    pages, length = [], 0
    for index in range(len(document)):
        if document.formenv:
            # What was typed in a form is no part of its page until it is flattened.
            with closing(document[index]) as page:
                page.flatten()
        with closing(document[index]) as page:
            text = _text(page)
            pages.append(("" if _is_garbled(text) else text, _is_scan(page, text)))
        if (length := length + len(text)) > MAX_DOCUMENT_CHARACTERS:
            raise UnreadableFile(
                Message("The PDF is over the limit of {most:,} characters.", most=MAX_DOCUMENT_CHARACTERS)
            )
    return pages


def _text(page: pdfium.PdfPage) -> str:
    with closing(page.get_textpage()) as layer:
        # PDFium marks a hyphen at a line's end with one of these.
        text = layer.get_text_range().replace("\ufffe", "-").replace("\x02", "-")
    return "\n".join(filter(None, map(str.strip, text.splitlines())))


def _is_garbled(text: str) -> bool:
    """A font with no map to Unicode gives glyph numbers."""
    return sum(not (each.isprintable() or each.isspace()) or each == "\ufffd" for each in text) > len(text) / 5


def _is_scan(page: pdfium.PdfPage, text: str) -> bool:
    if _is_garbled(text):
        return True
    if not text:
        return any(each.type != pdfium.raw.FPDF_PAGEOBJ_TEXT for each in page.get_objects())
    if len(text) >= _STAMP_CHARACTERS:
        return False
    bounds = (image.get_bounds() for image in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(area > _SCAN_SHARE * page.get_width() * page.get_height())


def words(data: bytes) -> tuple[Word, ...]:
    found = []
    with LOCK, closing(pdfium.PdfDocument(data)) as document:
        for number, page in enumerate(document, 1):
            layer, convert = page.get_textpage(), pdfium.PdfPosConv(page, (0, 0, 10000, 10000, 0))
            text = "".join(chr(pdfium.raw.FPDFText_GetUnicode(layer, at)) for at in range(layer.count_chars()))
            for match in re.finditer(r"\S+", text):
                boxes = [layer.get_charbox(at, loose=True) for at in range(*match.span())]
                xs, ys = zip(*(convert.to_bitmap(*box[at : at + 2]) for box in boxes for at in (0, 2)), strict=True)
                found.append(Word(match[0], number, min(xs) / 1e4, min(ys) / 1e4, max(xs) / 1e4, max(ys) / 1e4))
    return tuple(found)
