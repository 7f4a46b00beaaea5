"""A picture of a page as words, check boxes and ruled tables."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import scipy
from PIL import Image

from ccqa_core.messages import Message, joined
from patients.importers.documents import ocr
from patients.importers.documents.pages import marks, upright
from patients.importers.documents.pages.pieces import TICKED, UNTICKED, Box, Piece

ILLEGIBLE = "What is there could not be recognised with confidence."
# Handwriting, and print that is upside down, are mostly read with less.
_LEGIBLE = 0.6
_LEAST_LEGIBLE_SHARE = 0.75
_MOST_UNREAD_BLOTS = 40
# The confidence in a tick or a strike-out, for which a stray stroke can pass.
_GUESS = 0.5
# Tesseract has no µ, and is sure of the letter that it reads in its place.
_MAYBE_MICRO = re.compile(r"[\d.,(]*[py]u?(?:g|m|mol|[lL])(?![^\W\d])")


@dataclass
class Scan:
    """Its boxes are in pixels of the page set upright. `problem` says why some of it was not read."""

    pieces: list[Piece] = field(default_factory=list)
    grids: list[list[Box]] = field(default_factory=list)
    problem: str = ""
    page: upright.Upright | None = None


def read(image: Image.Image) -> Scan:
    pale = (np.asarray(image) > 180).mean() > 0.995
    image, size, angles = upright.prepared(image)
    if not angles:
        # The back of a sheet is blank, and nothing is lost with it.
        return Scan(problem="" if pale else ILLEGIBLE)
    try:
        tries, deadline = [], time.monotonic() + ocr.MAX_SECONDS
        for angle in angles:
            tries.append(_Try(upright.Upright.of(image, angle), size))
            if tries[-1].share >= _LEAST_LEGIBLE_SHARE or time.monotonic() > deadline:
                break
        return max(tries, key=lambda each: each.share).finished()
    except ocr.Unrecognised as error:
        return Scan(problem=str(error))


def unread_pages(causes: dict[int, str], sentence: Callable[[str], str] | None = None) -> str:
    """For each cause, a sentence that lists its pages, and the cause."""
    pages = defaultdict(list)
    for number, cause in causes.items():
        pages[cause].append(str(number))
    sentences = []
    for cause, numbers in pages.items():
        listed = ", ".join(numbers[:20]) + (", …" if len(numbers) > 20 else "")
        sentences += [(sentence or _in_part)(listed), cause]
    return joined(*sentences)


def _in_part(pages: str) -> str:
    return Message("These scanned pages were not read, or only in part: {pages}.", pages=pages)


class _Try:
    """The page at one angle. `share` is how much of its text is legible."""

    def __init__(self, page: upright.Upright, size: float) -> None:
        self.page, self.size, pixels = page, size, page.pixels
        self.ink = ink = pixels < 170
        self.across, self.down = marks.rules(ink, size)
        self.boxes = marks.check_boxes(pixels, ink, size)
        self._erase_marks(ink)
        self.lines = self._recognised(one_block=False)
        # A word or two make no paragraph. Many blots that make none are a photograph.
        if not self.lines and ink.mean() < 0.15 and len(self._left_over(2)) < 100:
            self.lines = self._recognised(one_block=True)
        self.share = _legible_share(self.lines)

    def finished(self) -> Scan:
        if self.share < 0.4:
            return Scan(problem=ILLEGIBLE)
        # Tesseract's search for paragraphs passes over lone marks and numbers, as in a table's cells.
        if self._left_over(2):
            self.lines += self._recognised(one_block=True)
        rows = self.page.pixels.shape[0]
        unread = [box for box in self._left_over(4) if 0.15 * rows < box.y < 0.9 * rows]
        problem = ILLEGIBLE if len(unread) > _MOST_UNREAD_BLOTS else ""
        lines = [kept for line in self.lines if (kept := [piece for piece in line if not self._is_noise(piece, line)])]
        if _legible_share(lines) < _LEAST_LEGIBLE_SHARE:
            lines, problem = [line for line in lines if _legible_share([line]) >= _LEAST_LEGIBLE_SHARE], ILLEGIBLE
        if not any(len(piece.text) > 2 and _is_legible(piece) for line in lines for piece in line):
            return Scan(problem=ILLEGIBLE)
        pieces = [piece for line in lines for piece in self._placed(line)]
        pieces += [
            Piece(TICKED if ticked else UNTICKED, box, self.page.shown(box), _GUESS)
            for box, ticked in self.boxes.items()
        ]
        for order, piece in enumerate(pieces):
            piece.order = order
        return Scan(pieces, marks.grids(self.across, self.down, self.size), problem, self.page)

    def _erase_marks(self, ink: marks.Mask) -> None:
        """They would be read as letters. A letter's stroke that crosses a rule is left."""
        pixels = self.page.pixels
        for box in self.across:
            near = box.padded(2, 0.2 * self.size).pixels()
            crossing = marks.runs(ink[near], min(box.height, 0.15 * self.size) + 4, 0)
            pixels[near][
                scipy.ndimage.binary_dilation(marks.runs(ink[near], 2 * self.size, 1), iterations=2) & ~crossing
            ] = 255
        for box in self.down:
            if box.height > 2 * self.size or any(
                rule.padded(3, 3).holds(box._replace(bottom=box.top)) for rule in self.across
            ):
                pixels[box.padded(2, 2).pixels()] = 255
        for box in self.boxes:
            pixels[box.padded(3, 3).pixels()] = 255

    def _recognised(self, one_block: bool) -> list[list[Piece]]:
        """What is read is taken off the page."""
        lines = ocr.recognise(Image.fromarray(self.page.pixels), one_block)
        for line in lines:
            for piece in line:
                self.page.pixels[piece.box.padded(0.3 * self.size, 3).pixels()] = 255
        return lines

    def _left_over(self, sizes: float) -> list[Box]:
        found = upright.letters(self.page.pixels < 170)
        return [box for box in found if 0.35 * self.size < box.height < sizes * self.size]

    def _is_noise(self, piece: Piece, line: list[Piece]) -> bool:
        """A signature, a logo or a speck, which Tesseract did its best with."""
        if piece.box.height > 1.6 * self.size:
            return (piece.confidence or 0) < 0.85
        speck = piece.box.height < 0.3 * self.size or not any(map(str.isalnum, piece.text))
        return speck and not any(map(_is_legible, line))

    def _placed(self, line: list[Piece]) -> list[Piece]:
        whole = Box.around(piece.box for piece in line)
        for piece in line:
            tight = piece.box
            level = whole if whole.height < 1.5 * self.size else tight
            middle = Box(tight.left, level.top, tight.right, level.bottom).padded(0, -0.35 * level.height)
            is_word = tight.width > 0.9 * self.size and sum(map(str.isalnum, piece.text)) > 1
            piece.struck = is_word and bool(self.ink[middle.pixels()].all(axis=1).any())
            if piece.struck or _MAYBE_MICRO.match(piece.text):
                piece.confidence = min(piece.confidence or 0, _GUESS)
            piece.shown = self.page.shown(tight)
            piece.box = Box(tight.left, level.y, tight.right, level.y).padded(0, max(self.size, level.height) / 2)
        return line


def _is_legible(piece: Piece) -> bool:
    return (piece.confidence or 0) >= _LEGIBLE and any(map(str.isalnum, piece.text))


def _legible_share(lines: list[list[Piece]]) -> float:
    letters: Counter[bool] = Counter()
    for line in lines:
        for piece in line:
            letters[_is_legible(piece)] += sum(map(str.isalnum, piece.text))
    return letters[True] / (letters.total() or 1)
