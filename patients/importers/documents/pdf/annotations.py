"""What lies on top of a page: the fields of a form, notes, stamps, strike-outs and attached files."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from patients.importers.documents.pages.pieces import TICKED, UNTICKED
from patients.importers.documents.pdf.frames import Rect

# These are drawn into the page, and read with it. The others would only cover its text.
_DRAWN = {
    getattr(raw, f"FPDF_ANNOT_{name}")
    for name in ("FREETEXT", "STAMP", "WATERMARK", "LINE", "SQUARE", "CIRCLE", "POLYGON", "POLYLINE", "INK", "WIDGET")
}
_MUTE = {raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_WIDGET}
_CHOICES = {raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX}
_BOXES = {raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON}


@dataclass
class Note:
    """It is about the words in `marked`, if any. A `drawn` one may be among the page's words already."""

    text: str
    rect: Rect
    marked: list[Rect]
    drawn: bool


@dataclass
class Annotations:
    fields: list[tuple[str, Rect]] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    strikes: list[Rect] = field(default_factory=list)
    files: list[bytes] = field(default_factory=list)


def take(page: pdfium.PdfPage) -> Annotations:
    """What is not returned becomes part of the page's content, once the page is opened again."""
    taken = Annotations()
    if not (count := raw.FPDFPage_GetAnnotCount(page)):
        return taken
    # Drawing makes an appearance for those that have none.
    page.render(8 / max(page.get_size())).close()
    for index in range(count):
        if not (annotation := raw.FPDFPage_GetAnnot(page, index)):
            continue
        try:
            unseen = raw.FPDFAnnot_GetFlags(annotation) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW)
            if unseen or not _take(annotation, page, taken):
                raw.FPDFAnnot_SetFlags(annotation, raw.FPDF_ANNOT_FLAG_HIDDEN)
        finally:
            raw.FPDFPage_CloseAnnot(annotation)
    if raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) == raw.FLATTEN_FAIL:
        raise pdfium.PdfiumError("Flattening failed.")
    return taken


def file_of(attachment: pdfium.PdfAttachment) -> bytes:
    try:
        return bytes(attachment.get_data())
    except pdfium.PdfiumError:
        return b""


def _take(annotation: Any, page: pdfium.PdfPage, taken: Annotations) -> bool:
    """Whether it is still to be drawn."""
    kind, box = raw.FPDFAnnot_GetSubtype(annotation), raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, box)
    rect = box.left, box.bottom, box.right, box.top
    if kind == raw.FPDF_ANNOT_WIDGET and (value := _value(annotation, page.formenv)) is not None:
        taken.fields.append((value, rect))
        return False
    marked = list(_marked(annotation))
    if kind == raw.FPDF_ANNOT_STRIKEOUT:
        taken.strikes += marked or [rect]
    elif kind == raw.FPDF_ANNOT_LINE and not raw.FPDFAnnot_HasKey(annotation, b"AP"):
        # PDFium makes no appearance for a line.
        if (
            raw.FPDFAnnot_GetLine(annotation, one := raw.FS_POINTF(), other := raw.FS_POINTF())
            and abs(one.y - other.y) < 8
        ):
            level = (one.y + other.y) / 2
            taken.strikes.append((min(one.x, other.x), level - 2.5, max(one.x, other.x), level + 2.5))
    elif kind == raw.FPDF_ANNOT_FILEATTACHMENT and (attachment := raw.FPDFAnnot_GetFileAttachment(annotation)):
        taken.files.append(file_of(pdfium.PdfAttachment(attachment, page.pdf)))
    text = _entry(annotation, b"Contents")
    if kind == raw.FPDF_ANNOT_STAMP and not raw.FPDFAnnot_HasKey(annotation, b"AP"):
        text = text or _entry(annotation, b"Name")
    if text.strip() and kind not in _MUTE:
        taken.notes.append(Note(" ".join(text.split()), rect, marked, kind in _DRAWN))
    return kind in _DRAWN


def _value(widget: Any, form: Any) -> str | None:
    """None if its appearance says it better. That may cut off a long text, and shows all the options of a list."""
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    if state := _entry(widget, b"AS") if kind in _BOXES or kind < 0 else "":
        return UNTICKED if state == "Off" else TICKED
    if kind in _BOXES:
        return TICKED if raw.FPDFAnnot_IsChecked(form, widget) else UNTICKED
    if kind == raw.FPDF_FORMFIELD_PUSHBUTTON:
        return ""
    if kind < 0:
        return None if raw.FPDFAnnot_HasKey(widget, b"AP") else _entry(widget, b"V")
    value = _text(partial(raw.FPDFAnnot_GetFormFieldValue, form, widget))
    if kind in _CHOICES:
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        chosen = [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, widget, at)]
        return ", ".join(_text(partial(raw.FPDFAnnot_GetOptionLabel, form, widget, at)) for at in chosen) or value
    if raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    # A script may show 0.9 as 90 %.
    script = _text(
        partial(raw.FPDFAnnot_GetFormAdditionalActionJavaScript, form, widget, raw.FPDF_ANNOT_AACTION_FORMAT)
    )
    return value if value and not script and kind == raw.FPDF_FORMFIELD_TEXTFIELD else None


def _marked(annotation: Any) -> Iterator[Rect]:
    quad = raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        if raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad):
            xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
            yield min(xs), min(ys), max(xs), max(ys)


def _entry(annotation: Any, key: bytes) -> str:
    return _text(partial(raw.FPDFAnnot_GetStringValue, annotation, key))


def _text(call: Callable[[Any, int], int]) -> str:
    """PDFium says how long a text is, and then fills a buffer with it."""
    buffer = ctypes.create_string_buffer(size := call(None, 0))
    call(ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")
