"""The words that a page's content draws as text, whether or not they can be seen."""

import ctypes
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from patients.importers.documents.markup.symbols import in_font
from patients.importers.documents.pages.pieces import Box, Piece
from patients.importers.documents.pdf.frames import Frame, Rect

_SYMBOL_FONT = re.compile(r"(?:^|\+)(Symbol(?!a)|Webdings|Wingdings|ZapfDingbats)(?:[ -]?([23]))?", re.IGNORECASE)
# Unicode has the other signs of Zapf Dingbats in the font's own order.
_SHAPES = dict(zip("Hlnstu", "★●■▲▼◆", strict=True))


@dataclass(eq=False)
class Run:
    """One of PDFium's text objects. Its text rises at `angle` degrees."""

    handle: Any
    font: str
    size: float
    angle: int
    mode: int

    @property
    def key(self) -> int:
        return ctypes.addressof(self.handle.contents)


@dataclass(eq=False)
class Fragment:
    """The letters of a word that are in one run."""

    run: Run
    origin: tuple[float, float]
    spaced: bool
    letters: list[str] = field(default_factory=list)
    rects: list[Rect] = field(default_factory=list)
    unmapped: list[str] = field(default_factory=list)

    @property
    def rect(self) -> Rect:
        return Box.around(self.rects)  # type: ignore[arg-type]

    def box(self, frame: Frame, start: int = 0, stop: int | None = None) -> Box:
        """In a frame that sets it upright. Fonts state heights of all kinds, so its size gives the height."""
        first, last = frame.box(self.rects[start]), frame.box(self.rects[(stop or 0) - 1])
        base, size = frame.matrix.on_point(*self.origin)[1], self.run.size
        return Box(min(first.left, last.left), base - 0.8 * size, max(first.right, last.right), base + 0.2 * size)


def fragments(layer: pdfium.PdfTextPage) -> list[Fragment]:
    found: list[Fragment] = []
    runs: dict[int, Run] = {}
    spaced, handle = True, layer.raw
    rect, x, y = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    for at in range(layer.count_chars()):
        letter = chr(min(raw.FPDFText_GetUnicode(handle, at), 0x10FFFF))
        if letter in "\r\n" and raw.FPDFText_IsGenerated(handle, at):
            continue
        if letter.isspace() or not (owner := raw.FPDFText_GetTextObject(handle, at)):
            spaced = True
            continue
        if (run := runs.get(key := ctypes.addressof(owner.contents))) is None:
            run = runs[key] = _run(layer, at, owner)
        if spaced or found[-1].run is not run:
            raw.FPDFText_GetCharOrigin(handle, at, x, y)
            found.append(Fragment(run, (x.value, y.value), spaced))
        spaced = False
        # PDFium marks a hyphen at a line's end with a control character.
        letter = "-" if letter in "\x02\ufffe" and raw.FPDFText_IsHyphen(handle, at) else letter
        if symbols := _SYMBOL_FONT.search(run.font):
            letter = _symbol(letter, " ".join(filter(None, symbols.groups())).lower())
        elif _is_unmapped(letter) or raw.FPDFText_HasUnicodeMapError(handle, at):
            found[-1].unmapped.append(letter)
        raw.FPDFText_GetLooseCharBox(handle, at, rect)
        found[-1].letters.append("\ufffd" if letter < " " else letter)
        found[-1].rects.append((rect.left, rect.bottom, rect.right, rect.top))
    return found


def garbled(found: list[Fragment]) -> set[Fragment]:
    """Those in a font with no map to Unicode, which gives glyph numbers. A bullet or two in one do no harm."""
    fonts = defaultdict(list)
    for each in found:
        fonts[each.run.font].append(each)
    letters, bad = sum(len(each.letters) for each in found), set()
    for members in fonts.values():
        unmapped = [letter for each in members for letter in each.unmapped]
        often = len(unmapped) > sum(len(each.letters) for each in members) / 5
        if often and (len(set(unmapped)) > 4 or len(unmapped) > letters / 5):
            bad.update(members)
    return bad


def pieces(found: dict[Fragment, list[bool]], frame: Frame, display: Frame) -> Iterator[Piece]:
    """`found` says which letters are struck out. A word is one piece while its type and level stay the same."""
    last = None
    for fragment, struck in found.items():
        start = 0
        for is_struck, group in groupby(struck):
            stop = start + len(list(group))
            box = fragment.box(frame, start, stop)
            shown = display.shares(Box.around(fragment.rects[start:stop]))  # type: ignore[arg-type]
            piece = Piece("".join(fragment.letters[start:stop]), box, shown, struck=is_struck)
            piece.glued = last is not None and bool(start or not fragment.spaced) and _touches(last.box, box)
            start = stop
            if last and piece.glued and last.struck == is_struck and _same_type(last.box, box):
                last.text += piece.text
                last.box, last.shown = Box.around([last.box, box]), Box.around([last.shown, shown])
                continue
            if last:
                yield _whole(last)
            last = piece
    if last:
        yield _whole(last)


def _whole(piece: Piece) -> Piece:
    """PDFium gives a rare letter as two surrogates."""
    piece.text = piece.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return piece


def _touches(one: Box, other: Box) -> bool:
    return one.left <= other.left < one.right + 0.25 * one.height and abs(one.y - other.y) < 0.8 * one.height


def _same_type(one: Box, other: Box) -> bool:
    return abs(one.top - other.top) + abs(one.bottom - other.bottom) < 0.1 * one.height


def _run(layer: pdfium.PdfTextPage, at: int, handle: Any) -> Run:
    matrix, name = raw.FS_MATRIX(), ctypes.create_string_buffer(256)
    raw.FPDFText_GetMatrix(layer, at, matrix)
    raw.FPDFText_GetFontInfo(layer, at, name, len(name), None)
    size = raw.FPDFText_GetFontSize(layer, at)
    angle = math.degrees(math.atan2(size * matrix.b, size * matrix.a))
    height = abs(size * (matrix.a * matrix.d - matrix.b * matrix.c)) / (math.hypot(matrix.a, matrix.b) or 1)
    # A Type 3 font may have a size of its own, and then its letters are far taller than stated.
    tight = Box(*layer.get_charbox(at))
    height = height if height > 0.4 * min(tight.width, tight.height) else 1.4 * tight.height
    mode = raw.FPDFTextObj_GetTextRenderMode(handle)
    return Run(handle, name.value.decode(errors="replace"), max(height, 0.1), round(angle / 15) * 15 % 360, mode)


def _is_unmapped(letter: str) -> bool:
    return letter < " " or letter == "\ufffd" or "\x7f" <= letter <= "\x9f" or "\ue000" <= letter <= "\uf8ff"


def _symbol(letter: str, font: str) -> str:
    """A file may give the key that was pressed, which in Symbol is `m` for μ, or already the sign."""
    if font == "zapfdingbats":
        return _SHAPES.get(letter) or (chr(0x26E0 + ord(letter)) if "!" <= letter <= "~" else letter)
    is_key = font != "symbol" or letter.isascii() or _is_unmapped(letter)
    return in_font(letter, font).strip() or letter if is_key else letter
