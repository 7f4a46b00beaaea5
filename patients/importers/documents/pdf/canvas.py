"""What a page shows, found by drawing it with and without its text."""

import ctypes
import math
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from patients.importers.documents.pages import marks, upright
from patients.importers.documents.pages.pieces import Box
from patients.importers.documents.pdf.frames import Frame, Rect
from patients.importers.documents.pdf.typed import Fragment, Run

_SCALE = 1.5
_SCAN_SCALE = 300 / 72
# A letter drawn as an outline has more, and a box with round corners fewer.
_OUTLINE_SEGMENTS = 20
_LAYERS = 4


class Canvas:
    """`bare` is the page without its text, in pixels of which `scale` make a point."""

    def __init__(self, page: pdfium.PdfPage, frame: Frame) -> None:
        self.page, self.frame = page, frame
        self.images: list[Box] = []
        self.outlines: list[Box] = []
        self.has_paths = False
        self._texts = {}
        for each in page.get_objects():
            if each.type == raw.FPDF_PAGEOBJ_TEXT:
                self._texts[ctypes.addressof(each.raw.contents)] = each.raw
            elif each.type == raw.FPDF_PAGEOBJ_IMAGE:
                self.images.append(frame.box(_bounds(each)))
            elif each.type == raw.FPDF_PAGEOBJ_PATH:
                self.has_paths = True
                if (segments := raw.FPDFPath_CountSegments(each)) >= _OUTLINE_SEGMENTS and _is_filled(each):
                    box = frame.box(_bounds(each))
                    # A square one may be a check box. If it is a letter, it has others beside it.
                    if segments > 200 or (box.height < 40 and not 0.9 * box.height < box.width < 1.1 * box.height):
                        self.outlines.append(box.padded(30, 4))
        self.scale = self._within(_SCALE, 4_000_000)
        self.bare = self._drawn([], self.scale)

    def visible(self, found: list[Fragment]) -> set[Fragment]:
        """Those that change the page: not hidden, white, covered, clipped or off it."""
        # PDFium reads a run that is drawn twice only once.
        doubles = self._texts.keys() - {each.run.key for each in found}
        seen = {each for each in found if _cannot_be_judged(each)}
        for layer in self._layers(found):
            drawn = self._drawn(doubles | {each.run.key for each in layer}, self.scale)
            changed = abs(drawn.astype(np.int16) - self.bare) > 20
            seen.update(each for each in layer if changed[self._core(each)].any())
        return seen

    def struck(self, fragment: Fragment) -> list[bool]:
        """For each letter, whether a thin line is drawn through it."""
        box = fragment.box(self.frame)
        reach = max(2, round(0.2 * box.height * self.scale))
        rows, columns = Box(box.left, box.top + 0.3 * box.height, box.right, box.top + 0.67 * box.height).pixels(
            self.scale
        )
        strip = self.bare[max(rows.start - reach, 0) : rows.stop + reach, columns].astype(np.int16)
        if len(strip) <= 2 * reach or not strip.size or np.ptp(strip) < 60:
            return [False] * len(fragment.letters)
        crossed = (np.minimum(strip[: -2 * reach], strip[2 * reach :]) - strip[reach:-reach]).max(axis=0) > 50
        struck = []
        for rect in fragment.rects:
            across = self.frame.box(rect).pixels(self.scale)[1]
            under = crossed[max(across.start - columns.start, 0) : across.stop - columns.start]
            struck.append(bool(under.sum() > 0.7 * len(under)))
        return struck

    def scan(self, areas: list[Box], runs: Iterable[Run]) -> marks.Pixels:
        """Only those areas, at a resolution for OCR, with no text but those runs."""
        scale = self._within(_SCAN_SCALE, upright.MAX_PIXELS)
        pixels = self._drawn({run.key for run in runs}, scale)
        return np.where(mask(areas, pixels, scale), pixels, np.uint8(255))

    def _within(self, scale: float, most: int) -> float:
        return min(scale, math.sqrt(most / (self.frame.whole.width * self.frame.whole.height)))

    def _drawn(self, texts: Iterable[int], scale: float) -> marks.Pixels:
        for key, handle in self._texts.items():
            raw.FPDFPageObj_SetIsActive(handle, key in texts)
        turn = (self.frame.angle - self.page.get_rotation()) % 360
        with closing(self.page.render(scale, turn, grayscale=True, draw_annots=False, may_draw_forms=False)) as bitmap:
            return np.array(bitmap.to_numpy()).reshape(bitmap.height, bitmap.width)

    def _core(self, fragment: Fragment) -> tuple[slice, slice]:
        """Where its letters are, and its neighbours' are not."""
        if fragment.run.angle != self.frame.angle or not any(map(str.isalnum, fragment.letters)):
            return self.frame.box(fragment.rect).pixels(self.scale)
        box = fragment.box(self.frame)
        return box.padded(-min(1.0, box.width / 10), -0.22 * box.height).pixels(self.scale)

    def _layers(self, found: list[Fragment]) -> Iterable[list[Fragment]]:
        """Runs that overlap are drawn apart, as when a word is painted over and another typed in its place."""
        runs = defaultdict(list)
        layers: dict[int, list[Fragment]] = defaultdict(list)
        for each in found:
            runs[each.run].append(each)
        taken = np.zeros((_LAYERS, *self.bare.shape), bool)
        for members in runs.values():
            cores = [self._core(each) for each in members]
            free = next((at for at in range(_LAYERS) if not any(taken[at][core].any() for core in cores)), -1)
            for core in cores:
                taken[free][core] = True
            layers[free % _LAYERS] += members
        return layers.values()


def mask(areas: list[Box], pixels: marks.Pixels, scale: float) -> marks.Mask:
    inside = np.zeros(pixels.shape, bool)
    for box in areas:
        inside[box.pixels(scale)] = True
    return inside


def _cannot_be_judged(fragment: Fragment) -> bool:
    """Text that serves as a stencil, or needs a font that a reader's machine may have and this one lack."""
    run = fragment.run
    if run.mode >= raw.FPDF_TEXTRENDERMODE_INVISIBLE:
        return bool(run.mode > raw.FPDF_TEXTRENDERMODE_INVISIBLE)
    rare = bool(fragment.unmapped) or min(fragment.letters) > "\xff"
    return rare and not raw.FPDFFont_GetIsEmbedded(raw.FPDFTextObj_GetFont(run.handle))


def _bounds(drawn: pdfium.PdfObject) -> Rect:
    rect: Rect = drawn.get_bounds()
    while drawn := drawn.container:
        rect = drawn.get_matrix().on_rect(*rect)
    return rect


def _is_filled(path: pdfium.PdfObject) -> bool:
    fill, stroke = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(path, fill, stroke)
    return bool(fill.value)
