"""The order in which a page is read: downwards, a column of running text at a time, and a table by its rows."""

import re
from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise
from statistics import mean, median

from patients.importers.documents.pages import tables
from patients.importers.documents.pages.lines import Row, pieces_of, rows_of
from patients.importers.documents.pages.pieces import Box, Line, Piece

_MOST_COLUMNS = 4


def lines_of(pieces: list[Piece], grids: Sequence[list[Box]] = ()) -> list[Line]:
    """`grids` has the cells of each ruled table."""
    blocks: list[tuple[float, list[Line]]] = []
    for grid in sorted(grids, key=lambda grid: Box.around(grid).height):
        whole = Box.around(grid)
        inside = [piece for piece in pieces if whole.holds(piece.box)]
        cells = {box: [piece for piece in inside if box.holds(piece.box)] for box in grid}
        taken = {piece for cell in cells.values() for piece in cell}
        rest = [piece for piece in pieces if piece not in taken]
        # With words beside it, the grid is only part of a table, such as the boxes of a form.
        if not any(whole.top < piece.box.y < whole.bottom for piece in rest):
            blocks.append((whole.top, tables.ruled(cells, _flow)))
            pieces = rest
    blocks.sort(key=lambda block: block[0])
    tops = [top for top, _ in blocks]
    between: list[list[Piece]] = [[] for _ in range(len(blocks) + 1)]
    for piece in pieces:
        between[bisect(tops, piece.box.y)].append(piece)
    lines = _flow(between[0])
    for (_, table), below in zip(blocks, between[1:], strict=True):
        lines += table + _flow(below)
    return lines


def _flow(pieces: list[Piece], columns: int = 1) -> list[Line]:
    spaces = [(b.box.left - a.box.right) / a.box.height for a, b in pairwise(pieces) if a.box.right < b.box.left]
    # A gutter is well over a space, which in typewriter fonts is wide.
    least = min(max(0.7, 1.8 * median(spaces or [0])), 1.5)
    rows = rows_of(pieces, least)
    lines: list[Line] = []
    # A wide table has many gutters, and trying them all would take long.
    done, allowance = 0, 12 * len(rows)
    tried: list[tuple[int, float]] = []
    for at, row in enumerate(rows if columns < _MOST_COLUMNS else []):
        tried, size = [(end, x) for end, x in tried if end > at], row[0].box.height
        for one, other in pairwise(row):
            if at < done or allowance < 0 or any(one.box.right < x < other.box.left for _, x in tried):
                continue
            band, (left, right) = _gutter(rows, at, done, (one.box.right, other.box.left), least * size)
            tried.append((band.stop, x := (left + right) / 2))
            allowance -= len(band)
            # The wide spaces of a few justified lines fall under one another by chance.
            if len(band) >= (4 if right - left < size else 2) and (band := _in_columns(rows, band, x)):
                lines += tables.aligned(rows_of(pieces_of(rows[done : band.start])))
                lines += [line for side in _sides(rows, band, x) for line in _flow(side, columns + 1)]
                done, tried = band.stop, []
    return lines + tables.aligned(rows_of(pieces_of(rows[done:])))


def _gutter(rows: list[Row], at: int, first: int, gap: tables.Span, least: float) -> tuple[range, tables.Span]:
    """The rows through which a gap in one row stays open, and what is left of it."""
    ends = []
    for step, stop in ((1, len(rows)), (-1, first - 1)):
        end = at
        for index in range(at + step, stop, step):
            row, (left, right) = rows[index], gap
            sides = [left, *(side for phrase in row for side in (phrase.box.left, phrase.box.right)), right]
            gaps = [(max(one, left), min(other, right)) for one, other in zip(sides[::2], sides[1::2], strict=True)]
            left, right = max(gaps, key=lambda each: each[1] - each[0])
            if right - left < least or abs(row[0].box.y - rows[end][0].box.y) > 3 * rows[at][0].box.height:
                break
            gap, end = (left, right), index
        ends.append(end)
    return range(ends[1], ends[0] + 1), gap


def _in_columns(rows: list[Row], band: range, x: float) -> range:
    """The band without a letterhead above or a table below that happens to leave the gutter open."""
    steps = {at: rows[at][0].box.y - rows[at - 1][0].box.y for at in band[1:]}
    wide = max(1.4 * median(steps.values()), 1.6 * rows[band.start][0].box.height)
    parts = [range(*ends) for ends in pairwise([band.start, *(at for at in steps if steps[at] > wide), band.stop])]
    if not (found := [part for part in parts if _are_columns(*_sides(rows, part, x))]):
        return range(0)
    if len(found) > 1 and not _are_columns(*_sides(rows, range(found[0].start, found[-1].stop), x)):
        del found[1:]
    # In a scan, parts that are apart on both sides may as well be the rows of a table.
    start, stop = found[0].start, found[-1 if rows[band.start][0].pieces[0].confidence is None else 0].stop
    # The end of a longer first column is known by its turn in the file, and headings by standing in a pair.
    second = min(piece.order for piece in _sides(rows, range(start, stop), x)[1])
    while stop < band.stop and all(piece.order < second for piece in pieces_of([rows[stop]])):
        stop += 1
    if start > band.start and len(rows[start - 1]) == 2 and (start - 1 == band.start or steps[start - 1] > wide):
        start -= 1
    return range(start, stop)


def _sides(rows: list[Row], band: range, x: float) -> tuple[list[Piece], list[Piece]]:
    pieces = pieces_of(rows[band.start : band.stop])
    return [piece for piece in pieces if piece.box.x < x], [piece for piece in pieces if piece.box.x >= x]


def _are_columns(one: list[Piece], other: list[Piece]) -> bool:
    """In doubt they are a table, since a value must not leave its label."""
    left, right = rows_of(one), rows_of(other)
    if min(len(left), len(right)) < 2 or mean(row[-1].text.endswith(":") for row in left) > 0.4:
        return False
    if _runs_on(left) and _runs_on(right):
        # A table of wrapped cells is drawn a few lines of one side at a time.
        sides = [side for _, side in sorted((piece.order, side) for side in (0, 1) for piece in (one, other)[side])]
        turns = sum(before != after for before, after in pairwise(sides))
        is_list = all(row[0].text.islower() and "." not in row[0].text for row in left)
        return not is_list and not 2 < turns < 1.3 * min(len(left), len(right))
    # What OCR read has no order of its own, and a field of a form comes after all of the page.
    if any(piece.confidence is not None for piece in one) or max(p.order for p in one) > min(p.order for p in other):
        return False
    level = mean(any(abs(row[0].box.y - each[0].box.y) < 0.1 * row[0].box.height for each in right) for row in left)
    if level < 0.5 and len(left) > 3 and (_runs_on(left) or _runs_on(right)):
        return True
    return _stands_alone(left) and _stands_alone(right)


def _runs_on(rows: list[Row]) -> bool:
    """Whether sentences go on from line to line."""
    texts = [row[0].text for row in rows]
    going_on = [above[-1] not in ".:" and text[0].islower() for above, text in pairwise(texts)]
    return median(len(row[0].pieces) for row in rows) >= 3 and mean(going_on) >= 0.3


def _stands_alone(rows: list[Row]) -> bool:
    """Whether its lines are sentences, or labels with their values."""
    texts = [" ".join(phrase.text for phrase in row) for row in rows]
    whole = [bool(re.search(r": \S", text) or (text.endswith(".") and len(text.split()) > 2)) for text in texts]
    return _runs_on(rows) or mean(whole) >= 0.5
