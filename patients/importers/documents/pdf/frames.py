"""A PDF measures upwards from wherever it likes. Reading needs measures from a top left corner."""

import math
from dataclasses import dataclass

import pypdfium2 as pdfium

from patients.importers.documents.pages.pieces import Box

# Left, bottom, right and top, in the page's own measure.
Rect = tuple[float, float, float, float]


@dataclass(frozen=True)
class Frame:
    """The visible part of a page, turned clockwise by `angle` degrees."""

    angle: int
    matrix: pdfium.PdfMatrix
    whole: Box

    @classmethod
    def of(cls, page: pdfium.PdfPage, angle: int) -> "Frame":
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        turn = pdfium.PdfMatrix(cos, sin, sin, -cos)
        box = Box(*turn.on_rect(*page.get_bbox()))
        return cls(angle, turn.translate(-box.left, -box.top), Box(0, 0, box.width, box.height))

    def box(self, rect: Rect) -> Box:
        return Box(*self.matrix.on_rect(*rect))

    def shares(self, rect: Rect) -> Box:
        return self.box(rect).scaled(1 / self.whole.width, 1 / self.whole.height)


def turned(shares: Box, angle: int) -> Box:
    """Shares of a page, after it is turned clockwise by right angles."""
    for _ in range(angle % 360 // 90):
        shares = Box(1 - shares.bottom, shares.left, 1 - shares.top, shares.right)
    return shares
