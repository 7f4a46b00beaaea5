"""Rules, grids and check boxes, found in a page's pixels so that it does not matter how they were drawn."""

import numpy as np
import scipy
from numpy.typing import NDArray

from patients.importers.documents.pages.pieces import Box

Pixels = NDArray[np.uint8]
Mask = NDArray[np.bool_]

# Graph paper has more, and the search for cells is slow.
_MOST_CROSSINGS = 2500


def ink_of(pixels: Pixels, reach: float, contrast: int) -> Mask:
    """What is darker than the paper within reach."""
    ink: Mask = scipy.ndimage.maximum_filter(pixels, 2 * round(reach) + 1) - pixels > contrast
    return ink


def blots(ink: Mask) -> list[Box]:
    found = scipy.ndimage.find_objects(scipy.ndimage.label(ink, np.ones((3, 3)))[0])
    return [Box(across.start, down.start, across.stop, down.stop) for down, across in found]


def runs(ink: Mask, length: float, axis: int) -> Mask:
    """The ink in straight strokes of at least that length. Axis 1 is across."""
    size = round(length) | 1
    kept: Mask = scipy.ndimage.maximum_filter1d(
        scipy.ndimage.minimum_filter1d(ink, size, axis, mode="constant"), size, axis
    )
    return kept


def rules(ink: Mask, size: float) -> tuple[list[Box], list[Box]]:
    """Those across and those down, on a page whose type has that size."""
    return (
        [box for box in blots(runs(ink, 2 * size, 1)) if box.height < max(0.4 * size, box.width / 100)],
        [box for box in blots(runs(ink, 1.2 * size, 0)) if box.width < max(0.4 * size, box.height / 100)],
    )


def grids(across: list[Box], down: list[Box], size: float) -> list[list[Box]]:
    """The cells of each table that the rules make."""
    if not 4 <= len(across) * len(down) <= 20 * _MOST_CROSSINGS:
        return []
    # It is slow to load, and most processes never need it.
    from pdfplumber import table

    lines = [("h", Box(box.left, box.y, box.right, box.y)) for box in across]
    lines += [("v", Box(box.x, box.top, box.x, box.bottom)) for box in down]
    edges = [
        dict(zip(("x0", "top", "x1", "bottom"), box, strict=True), orientation=way, width=box.width, height=box.height)
        for way, box in lines
    ]
    near = 0.4 * size
    crossings = table.edges_to_intersections(table.merge_edges(edges, near, near, near, near), near, near)
    if len(crossings) > _MOST_CROSSINGS:
        return []
    return [[Box(*cell) for cell in cells] for cells in table.cells_to_tables(table.intersections_to_cells(crossings))]


def check_boxes(pixels: Pixels, ink: Mask, size: float, round_too: bool = False) -> dict[Box, bool]:
    """Whether each is ticked. Where there are letters, a round one cannot be told from an O."""

    def fits(box: Box) -> bool:
        return 0.6 * size <= box.height <= 2 * size and 0.8 < box.width / box.height < 1.25

    # A tick may cross the sides, but is not straight across or down.
    sides = runs(ink, 0.55 * size, 0) | runs(ink, 0.55 * size, 1)
    found = [box for box in blots(sides) if fits(box) and _is_square(sides[box.pixels()])]
    for box in filter(fits, blots(ink) if round_too else []):
        if scipy.ndimage.binary_fill_holes(ink[box.pixels()]).mean() > 0.7 and not any(
            each.holds(box) for each in found
        ):
            found.append(box)
    filled = {}
    for box in found:
        paper = int(pixels[box.padded(2, 2).pixels()].max())
        filled[box] = (pixels[box.padded(-0.27 * box.width, -0.27 * box.height).pixels()] < paper - 80).mean()
    # Solid ones alone are the bullets of a list.
    return {box: share > 0.08 for box, share in filled.items()} if min(filled.values(), default=1) < 0.95 else {}


def _is_square(ink: Mask) -> bool:
    edge = max(2, len(ink) // 9)
    return all(side[:edge].any(axis=0).mean() > 0.94 for side in (ink, ink[::-1], ink.T, ink.T[::-1]))
