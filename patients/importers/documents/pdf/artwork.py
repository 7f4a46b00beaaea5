"""Which of a page's pictures and outlines may hold text, and which are logos, signatures and stationery."""

from dataclasses import dataclass

from patients.importers.documents.pages import marks
from patients.importers.documents.pages.pieces import Box, Piece
from patients.importers.documents.pdf.canvas import Canvas, mask

# Shares of the page's height.
_HEAD, _FOOT = 0.18, 0.88
# Points: a seal, an icon or a square bar code.
_EMBLEM = 110
# More than a signature has.
_TEXT_BLOTS = 12


@dataclass(frozen=True)
class Artwork:
    """If it `matters`, it is reported when it cannot be read. If it is `sure`, also when OCR finds no text."""

    areas: list[Box]
    matters: bool
    sure: bool


def artwork(canvas: Canvas, typed: list[Piece], garbled: list[Box]) -> Artwork | None:
    whole, bare = canvas.frame.whole, canvas.bare
    if not typed:
        return Artwork([whole], True, True) if garbled or bare.min() < 235 else None
    head, foot = _HEAD * whole.height, _FOOT * whole.height
    first = min(piece.box.bottom for piece in typed)
    every = canvas.images + canvas.outlines
    areas = [
        box
        for box in every
        if not (box.bottom < head and box.top < first) and box.top < foot and not _is_emblem(box, canvas.images)
    ]
    if not areas:
        return Artwork(garbled, True, True) if garbled else None
    # A scanner may cut its page in strips.
    inside = mask(areas := every if mask(areas, bare, canvas.scale).mean() > 0.5 else areas, bare, canvas.scale)
    if inside.mean() > 0.8:
        inside &= mask([Box(0, head, whole.right, foot)], bare, canvas.scale)
    ink = marks.ink_of(bare, 3 * canvas.scale, 50) & inside
    blots = sum(_is_lettering(box, canvas.scale) for box in marks.blots(ink))
    dark = ((bare < 190) & inside).mean()
    under_text = sum(len(piece.text) for piece in typed if inside[piece.box.pixels(canvas.scale)].any()) > 200
    large = inside.mean() > 0.08 and (dark > 0.3 * inside.mean() or (dark > 0.002 and not under_text))
    if garbled or large or blots > 2:
        sure = bool(garbled or large or blots > 3 * _TEXT_BLOTS)
        return Artwork(areas + garbled, sure or blots > _TEXT_BLOTS, sure)
    return None


def _is_emblem(box: Box, images: list[Box]) -> bool:
    return (
        max(box.width, box.height) < _EMBLEM and 0.8 * box.height < box.width < 1.25 * box.height and len(images) < 20
    )


def _is_lettering(box: Box, scale: float) -> bool:
    """A letter, or at this resolution a few that have run together."""
    return 3 * scale < box.height < 25 * scale and 0.2 < box.width / box.height < 10
