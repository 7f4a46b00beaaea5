"""Tables, ruled or only aligned. A row is a line, with `|` between its cells where spaces would mislead."""

import re
from bisect import bisect
from collections.abc import Callable
from itertools import pairwise

from patients.importers.documents.pages.lines import Row, pieces_of, rows_of, written
from patients.importers.documents.pages.pieces import TICKED, UNTICKED, Box, Line, Piece

Cell = list[Piece]
Span = tuple[float, float]

_LABEL = re.compile(r":(?: |$)")
_SENTENCE_WORDS = 4


def aligned(rows: list[Row]) -> list[Line]:
    lines: list[Line] = []
    start = 0
    while start < len(rows):
        end, columns = start + 1, _spans(rows[start])
        while len(columns) > 1 and end < len(rows) and (wider := _with_row(columns, rows[end - 1], rows[end])):
            end, columns = end + 1, wider
        lefts = [left for left, _ in columns]
        table: list[list[Cell]] = [[[] for _ in columns] for _ in range(start, end)]
        for cells, row in zip(table, rows[start:end], strict=True):
            for phrase in row:
                cells[bisect(lefts, phrase.box.left) - 1] += phrase.pieces
        lines += _written(_unwrapped(_without_stray_columns(table, columns)))
        start = end
    return lines


def ruled(cells: dict[Box, Cell], flow: Callable[[list[Piece]], list[Line]]) -> list[Line]:
    """A merged cell stands in each of its rows and columns. `flow` reads a row that is more than one row."""
    lefts = sorted({box.left for box in cells})
    contents = {box: rows_of(pieces) for box, pieces in cells.items()}
    lines: list[Line] = []
    table: list[list[Cell]] = []
    for top in sorted({box.top for box in cells}):
        boxes = sorted(box for box in cells if box.top <= top < box.bottom)
        filled = [box for box in boxes if cells[box]]
        listed = [box for box in filled if not _wraps(contents[box], box)]
        if len(listed) > 1 or (listed and (len(boxes) == 1 or listed[0] == filled[0])):
            own = [piece for box in filled if box.top == top for piece in cells[box]]
            lines, table = lines + _written(table) + flow(own), []
        elif len(boxes) == 1 and filled:
            table.append([pieces_of(contents[boxes[0]])] + [[] for _ in lefts[1:]])
        elif filled:
            spanning = [next((box for box in boxes if box.left <= left < box.right), None) for left in lefts]
            table.append([pieces_of(contents[box]) if box else [] for box in spanning])
    return lines + _written(table)


def _wraps(rows: list[Row], box: Box) -> bool:
    """Whether each line ends only because the next word would not fit. A list shows by its capitals."""
    if any(len(row) > 1 for row in rows) or not any(row[0].text[0].islower() for row in rows[1:]):
        return len(rows) == 1
    if any(below[0].box.top - row[0].box.bottom > row[0].box.height for row, below in pairwise(rows)):
        return False
    return all(
        line.box.width + below.pieces[0].box.width + 1.5 * line.box.height > box.width
        for (line,), (below,) in pairwise(rows)
    )


def _spans(row: Row) -> list[Span]:
    return [(phrase.box.left, phrase.box.right) for phrase in row]


def _with_row(columns: list[Span], above: Row, row: Row) -> list[Span]:
    """The columns if the row keeps to them, and else none."""
    if row[0].box.top - above[0].box.bottom > 3 * row[0].box.height:
        return []
    merged: list[Span] = []
    for left, right in sorted(columns + _spans(row)):
        if merged and left < merged[-1][1]:
            merged[-1] = merged[-1][0], max(right, merged[-1][1])
        else:
            merged.append((left, right))
    lefts = [left for left, _ in merged]
    apart = all(len({bisect(lefts, left) for left, _ in spans}) == len(spans) for spans in (columns, _spans(row)))
    return merged if apart else []


def _without_stray_columns(table: list[list[Cell]], columns: list[Span]) -> list[list[Cell]]:
    """A number at the right of its column need not touch the heading at the left."""
    gaps = [right[0] - left[1] for left, right in pairwise(columns)]
    # The column of labels often has no heading.
    first = 0 if table[0][0] else 1
    while free := [at for at in range(first, len(gaps)) if not any(row[at] and row[at + 1] for row in table)]:
        at = min(free, key=gaps.__getitem__)
        del gaps[at]
        table = [[*row[:at], row[at] + row[at + 1], *row[at + 2 :]] for row in table]
    return table


def _unwrapped(table: list[list[Cell]]) -> list[list[Cell]]:
    """A line that goes on in lower case, and was drawn before the row above was finished, is the rest of that row."""
    rows = table[:1]
    for row in table[1:]:
        starts = [cell[0] for cell in row if cell]
        last = max(piece.order for cell in rows[-1] for piece in cell)
        heads = rows[-1][0] and not rows[-1][0][0].text[0].islower()
        if heads and all(piece.text.islower() for piece in starts) and 0 <= starts[0].order < last:
            rows[-1] = [above + cell for above, cell in zip(rows[-1], row, strict=True)]
        else:
            rows.append(row)
    return rows


def _written(table: list[list[Cell]]) -> list[Line]:
    used = [at for at, column in enumerate(zip(*table, strict=True)) if any(column)]
    table = [[row[at] for at in used] for row in table]
    full = [row for row in table if sum(map(bool, row)) > 1]
    is_form = bool(full) and sum(bool(_LABEL.search(_text(cell))) for cell in full[0]) > 1
    has_gaps = not is_form and not all(map(all, full))
    barred = has_gaps or (len(full) > 1 and not _reads_across(full))
    lines = []
    for row in table:
        cells = row if has_gaps and any(row[1:]) else [cell for cell in row if cell]
        line = written(cells[0])
        for before, cell in pairwise(cells):
            bar = has_gaps or (barred and not _text(before).endswith((":", TICKED, UNTICKED)))
            line += [(" |" if before or any(line) else "|") if bar else "", " " if cell else "", *written(cell)]
        lines.append(line)
    return lines


def _reads_across(rows: list[list[Cell]]) -> bool:
    """Whether the file's own order is that of the rows, and no sentence would run into another."""
    pieces = [piece for row in rows for cell in row for piece in cell]
    return all(one.order < other.order and one.confidence is None for one, other in pairwise(pieces)) and not any(
        min(len(one), len(other)) >= _SENTENCE_WORDS for row in rows for one, other in pairwise(row)
    )


def _text(cell: Cell) -> str:
    return " ".join(piece.text for piece in cell)
