"""One page: first all that needs PDFium, and then, with its lock let go, recognition and layout."""

import re
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, field

import pypdfium2 as pdfium
from PIL import Image
from pypdfium2 import raw

from ccqa_core.messages import Message
from patients.importers.documents.pages import layout, marks
from patients.importers.documents.pages.pieces import TICKED, UNTICKED, Box, Line, Piece
from patients.importers.documents.pdf import annotations, typed
from patients.importers.documents.pdf.artwork import Artwork, artwork
from patients.importers.documents.pdf.canvas import Canvas, mask
from patients.importers.documents.pdf.frames import Frame, Rect, turned
from patients.importers.rows import UnreadableFile

MAX_PAGE_CHARACTERS = 200_000
# Points: the usual size of type.
_TYPE = 10
_TICK = re.compile("[xX×✓✔✕✖✗✘√●•■]")


@dataclass
class Page:
    """In the `frame` that sets most of its text upright. Text at other angles is `aside`.

    `layer` is the unseen text that a scanner's own OCR left under a picture.
    """

    frame: Frame
    display: Frame
    annotations: annotations.Annotations
    pieces: list[Piece] = field(default_factory=list)
    aside: list[Line] = field(default_factory=list)
    layer: list[Piece] = field(default_factory=list)
    grids: list[list[Box]] = field(default_factory=list)
    artwork: Artwork | None = None
    picture: Image.Image | None = None
    is_cropped: bool = False

    def shown(self, shares: Box, back: bool = False) -> Box:
        """From shares of the frame to those of the page as it is displayed."""
        return turned(shares, (self.display.angle - self.frame.angle) * (-1 if back else 1))


def examine(document: pdfium.PdfDocument, index: int, for_ocr: bool) -> Page:
    with closing(document[index]) as source:
        taken = annotations.take(source)
    with closing(document[index]) as source, closing(source.get_textpage()) as layer:
        if layer.count_chars() > MAX_PAGE_CHARACTERS:
            raise UnreadableFile(
                Message("A page of the PDF is over the limit of {most:,} characters.", most=MAX_PAGE_CHARACTERS)
            )
        found = typed.fragments(layer)
        angles = Counter(each.run.angle for each in found if not each.run.angle % 90)
        display = Frame.of(source, source.get_rotation())
        page = Page(Frame.of(source, max(angles, key=angles.__getitem__)) if angles else display, display, taken)
        canvas = Canvas(source, page.frame)
        seen = _with_overflow(page, found, canvas.visible(found))
        garbled = typed.garbled([each for each in found if each in seen])
        _add_typed(page, canvas, [each for each in found if each in seen and each not in garbled])
        page.artwork = artwork(canvas, page.pieces, [page.frame.box(each.rect).padded(3, 3) for each in garbled])
        if page.artwork:
            _add_layer(page, canvas, [each for each in found if each not in seen])
            if for_ocr:
                page.picture = Image.fromarray(canvas.scan(page.artwork.areas, {each.run for each in garbled}))
        if canvas.has_paths and page.pieces:
            _add_marks(page, canvas)
    return page


def _with_overflow(page: Page, found: list[typed.Fragment], seen: set[typed.Fragment]) -> set[typed.Fragment]:
    """A line that runs over the page's edge is read to its end. Other text beyond the edge is only reported."""
    shown = {each.run for each in seen}
    beyond = {each for each in found if each not in seen and not page.frame.whole.holds(page.frame.box(each.rect))}
    page.is_cropped = any(each.run not in shown for each in beyond)
    return seen | {each for each in beyond if each.run in shown}


def _add_typed(page: Page, canvas: Canvas, found: list[typed.Fragment]) -> None:
    by_angle: dict[int, dict[typed.Fragment, list[bool]]] = defaultdict(dict)
    for each in found:
        drawn = canvas.has_paths and each.run.angle == page.frame.angle
        by_angle[each.run.angle][each] = _struck(each, canvas.struck(each) if drawn else [], page.annotations.strikes)
    page.pieces = list(typed.pieces(by_angle.pop(page.frame.angle, {}), page.frame, page.display))
    for value, rect in page.annotations.fields:
        page.pieces += _field(value, page.frame.box(rect), page.display.shares(rect))
    _numbered(page.pieces)
    for angle, members in by_angle.items():
        frame = Frame.of(canvas.page, angle)
        page.aside += layout.lines_of(_numbered(list(typed.pieces(members, frame, page.display))))


def _struck(fragment: typed.Fragment, by_line: list[bool], strikes: list[Rect]) -> list[bool]:
    struck = by_line or [False] * len(fragment.letters)
    for strike in strikes:
        struck = [was or Box(*strike).holds(Box(*rect)) for was, rect in zip(struck, fragment.rects, strict=True)]
    # A slanting stroke misses the ends of its word.
    return [True] * len(struck) if len(struck) > 3 and sum(by_line) >= len(struck) / 2 else struck


def _field(value: str, box: Box, shown: Box) -> list[Piece]:
    """Its words share the field's first line, so that they stay together beside their label."""
    words = [value] if value in (TICKED, UNTICKED) else value.split()
    top = box.y - _TYPE / 2 if box.height < 2.6 * _TYPE else box.top + 2
    step = min(box.width, _TYPE / 2 * len(value)) / max(len(words), 1)
    return [
        Piece(word, Box(box.left + at * step, top, box.left + (at + 1) * step, top + _TYPE), shown)
        for at, word in enumerate(words)
    ]


def _add_layer(page: Page, canvas: Canvas, unseen: list[typed.Fragment]) -> None:
    whole, garbled = page.frame.whole, typed.garbled(unseen)
    pictured = mask(canvas.images, canvas.bare, canvas.scale)
    found = {}
    for each in unseen:
        place = page.frame.box(each.rect).pixels(canvas.scale)
        # Some scanners put their text behind the picture.
        is_layer = each.run.mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE or any(
            box.width * box.height > whole.width * whole.height / 2 for box in canvas.images[:10]
        )
        inked = (pictured[place] & (canvas.bare[place] < 200)).any()
        if is_layer and inked and each.run.angle == page.frame.angle and each not in garbled:
            found[each] = [False] * len(each.letters)
    page.layer = _numbered(list(typed.pieces(found, page.frame, page.display)))


def _add_marks(page: Page, canvas: Canvas) -> None:
    scale, size = canvas.scale, _TYPE * canvas.scale
    ink = marks.ink_of(canvas.bare, 2 * scale, 25)
    if page.artwork:
        ink &= ~mask(page.artwork.areas, canvas.bare, scale)
    found = marks.grids(*marks.rules(ink, size), size)
    page.grids = [[box.scaled(1 / scale, 1 / scale) for box in grid] for grid in found]
    for pixels, ticked in marks.check_boxes(canvas.bare, ink, size, round_too=True).items():
        box = pixels.scaled(1 / scale, 1 / scale)
        near = [piece for piece in page.pieces if box.top < piece.box.y < box.bottom]
        inside = [piece for piece in near if box.holds(piece.box)]
        if len(inside) == 1 and _TICK.fullmatch(inside[0].text):
            inside[0].text, inside[0].struck = TICKED, False
        elif near and not inside:
            shown = page.shown(box.scaled(1 / page.frame.whole.width, 1 / page.frame.whole.height))
            page.pieces += _field(TICKED if ticked else UNTICKED, box, shown)


def _numbered(pieces: list[Piece]) -> list[Piece]:
    for order, piece in enumerate(pieces):
        piece.order = order
    return pieces
