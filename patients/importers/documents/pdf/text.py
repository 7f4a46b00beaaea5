"""A page's text: what is typed, what is recognised in its pictures, and the notes on it."""

import re
from dataclasses import replace

from patients.importers.documents.pages import layout, scans
from patients.importers.documents.pages.pieces import Box, Line, Piece
from patients.importers.documents.pdf.page import Page

_DIVIDED = re.compile(r"[^\W\d]-$")


def lines_of(page: Page, obstacle: str) -> tuple[list[Line], str]:
    """And a sentence on why some of the page was not read. `obstacle` says why there is no OCR, if there is none."""
    scan, problem = scans.Scan(), ""
    if page.artwork and page.picture:
        scan = scans.read(page.picture)
        if not page.artwork.sure and scan.problem == scans.ILLEGIBLE:
            scan = scans.Scan()
        problem = scan.problem
    elif page.artwork and page.artwork.matters:
        problem = obstacle
    for piece in scan.pieces:
        piece.shown = page.shown(piece.shown)
    if page.layer and _confirm(page.layer, scan.pieces):
        extra = [_in_frame(piece, page) for piece in scan.pieces if not _at(piece, page.layer)]
        lines, problem = layout.lines_of(_after(page.pieces, page.layer + extra), page.grids), ""
    elif scan.pieces:
        lines = _with_scan(page, scan)
    else:
        lines = layout.lines_of(page.pieces, page.grids)
    return _with_notes(_hyphenated(lines) + page.aside, page), problem


def _hyphenated(lines: list[Line]) -> list[Line]:
    """A word that is divided between two lines stays together, with its hyphen."""
    joined: list[Line] = []
    last = None
    for line in lines:
        pieces = [each for each in line if isinstance(each, Piece)]
        first = pieces[0]
        if last and _DIVIDED.search(last.text) and first.order == last.order + 1 and first.text[0].islower():
            joined[-1] = joined[-1] + line
        else:
            joined.append(line)
        last = pieces[-1] if first.confidence is None else None
    return joined


def _confirm(layer: list[Piece], recognised: list[Piece]) -> bool:
    """Whether a scanner's text is that of its picture. A word of it is as sure as our own reading of the same."""
    for piece in layer:
        same = [each for each in _at(piece, recognised) if each.text == piece.text]
        piece.confidence, piece.struck = (same[0].confidence, same[0].struck) if same else (0.0, False)
    return sum(bool(piece.confidence) for piece in layer) >= 0.7 * len(recognised)


def _at(piece: Piece, others: list[Piece]) -> list[Piece]:
    left, top, right, bottom = piece.shown
    return [
        each
        for each in others
        if each.shown.top < bottom and top < each.shown.bottom and each.shown.left < right and left < each.shown.right
    ]


def _in_frame(piece: Piece, page: Page) -> Piece:
    whole = page.frame.whole
    return replace(piece, box=page.shown(piece.shown, back=True).scaled(whole.width, whole.height))


def _with_scan(page: Page, scan: scans.Scan) -> list[Line]:
    """What is typed on a scanned form goes beside its labels. The rest is read apart, as it is not skewed."""
    whole, area = page.frame.whole, Box.around(_in_frame(piece, page).box for piece in scan.pieces)
    above: list[Piece] = []
    among: list[Piece] = []
    below: list[Piece] = []
    for piece in page.pieces:
        if scan.page is None or abs(scan.page.angle) > 45 or not area.top < piece.box.y < area.bottom:
            (above if piece.box.y < area.y else below).append(piece)
        else:
            among.append(replace(piece, box=scan.page.placed(piece.box.scaled(1 / whole.width, 1 / whole.height))))
    scanned = layout.lines_of(_after(among, scan.pieces), scan.grids)
    return layout.lines_of(above, page.grids) + scanned + layout.lines_of(below, page.grids)


def _after(first: list[Piece], then: list[Piece]) -> list[Piece]:
    start = max((piece.order for piece in first), default=0) + 2
    return first + [replace(piece, order=start + at) for at, piece in enumerate(then)]


def _with_notes(lines: list[Line], page: Page) -> list[Line]:
    """Each comes under the line that it is beside."""
    if not page.annotations.notes:
        return lines
    placed = [(at, each) for at, line in enumerate(lines) for each in line if isinstance(each, Piece)]
    text = "".join(piece.text for _, piece in placed)
    added: dict[int, list[Line]] = {}
    for note in page.annotations.notes:
        shown = page.display.shares(note.rect)
        under = "".join(piece.text for _, piece in placed if shown.holds(piece.shown)) if note.drawn else ""
        if note.drawn and under and "".join(note.text.split()) in under + text:
            continue
        marked = [page.display.shares(rect) for rect in note.marked]
        about = [(at, piece) for at, piece in placed if any(box.holds(piece.shown) for box in marked)]
        above = [at for at, piece in placed if piece.shown.y < shown.bottom]
        quoted = f" on “{' '.join(piece.text for _, piece in about)}”" if about else ""
        words = [part for word in note.text.split() for part in (" ", Piece(word, shown, shown))]
        added.setdefault(about[-1][0] if about else max(above, default=-1), []).append([f"[note{quoted}:", *words, "]"])
    return added.get(-1, []) + [each for at, line in enumerate(lines) for each in (line, *added.get(at, []))]
