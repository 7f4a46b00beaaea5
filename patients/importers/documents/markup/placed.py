"""A report writer places each piece of a page by its coordinates, and may write all the labels before any value."""

import re

from patients.importers.documents.markup.tree import EDGE, Element, add, own_text

# From the top and from the left, in pixels.
Place = tuple[float, float]

_PIXELS = {"": 1, "px": 1, "pt": 96 / 72, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4}
_SAME_LINE = 4
_LONGEST_LABEL = 40
_MOST_STOPS = 50


def place_of(style: dict[str, str]) -> Place | None:
    if style.get("position") != "absolute":
        return None
    top, left = (re.fullmatch(r"(\d{1,6}(?:\.\d+)?)(|px|pt|in|cm|mm)", style.get(side, "")) for side in ("top", "left"))
    return (float(top[1]) * _PIXELS[top[2]], float(left[1]) * _PIXELS[left[2]]) if top and left else None


def arrange(parent: Element, places: dict[Element, Place]) -> None:
    """Puts the parent's placed children into lines, where the first of them stood."""
    rows: list[list[Element]] = []
    for piece in sorted(places, key=places.__getitem__):
        if not rows or places[piece][0] - places[rows[-1][0]][0] > _SAME_LINE:
            rows.append([])
        rows[-1].append(piece)
    rows = [sorted(row, key=lambda piece: places[piece][1]) for row in rows]
    # Prose in two columns is read down each, as it is written.
    labels = [len(" ".join(map(str, row[0].itertext())).strip()) <= _LONGEST_LABEL for row in rows if row[1:]]
    in_order = [piece for row in rows for piece in row] == list(places)
    if sum(labels) * 2 <= len(labels) or (in_order and max(map(len, rows)) < 3) or own_text(parent).strip():
        return
    stops = sorted({round(left) for _, left in places.values()})
    next(iter(places)).addprevious(page := parent.makeelement("div"))
    for row in rows:
        line, stop = add(page, "div"), 0
        for piece in row:
            own = stops.index(round(places[piece][1])) if len(stops) <= _MOST_STOPS else 0
            for _ in range(own - stop):
                add(line, "tab")
            stop = own
            piece.tag = "span" if piece.tag in ("div", "p") else piece.tag
            piece.set(EDGE, " ")
            line.append(piece)
