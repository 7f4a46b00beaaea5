"""Lays out a table so that each value stands under its heading, whatever is merged."""

from collections.abc import Iterator
from typing import NamedTuple

from patients.importers.documents.markup.tree import CONTINUES, Element, number, own_text, tag
from patients.importers.rows import UnreadableFile

TOO_MERGED = "The merged cells of a table cover too much to be read."

# Each of a table's rows and cells may bring this many places that are filled from another.
_MOST_COVERED = 100
_MOST_PATTERNS = 30


class Place(NamedTuple):
    """From one edge between columns to another. A gap has no cell."""

    start: int
    end: int
    cell: Element | None


def layout(table: Element) -> dict[Element, list[Element | None]]:
    """The cell in each column of each shown row. A merged cell stands in every place that it covers."""
    hidden = hidden_columns(table)
    rows = dict(placed(table))
    # Rows of a form are often divided as they please. Only a row that shares a cell's edges tells its columns.
    patterns = {(0, *(place.end for place in places)) for places in rows.values()}
    finest = sorted(patterns, key=lambda edges: (-len(edges), edges))[:_MOST_PATTERNS]
    columns = [({edge: index for index, edge in enumerate(edges)}, edges[-1]) for edges in finest]

    def covered(place: Place) -> int:
        if place.end - place.start == 1:
            return int(place.start not in hidden)
        counts = (
            index.get(min(place.end, last), 0) - index[place.start] for index, last in columns if place.start in index
        )
        return min(max([1, *counts]), _MOST_COVERED)

    return {row: [place.cell for place in places for _ in range(covered(place))] for row, places in rows.items()}


def rows_of(parent: Element, shown: bool = True) -> Iterator[tuple[Element, bool]]:
    """A table's own rows, and whether each is shown."""
    for child in parent:
        seen = shown and child.get("hidden") is None
        if tag(child) == "tr":
            yield child, seen
        elif tag(child) != "table":
            yield from rows_of(child, seen)


def cells_of(row: Element) -> Iterator[Element]:
    for child in row:
        if child.get("hidden") is not None:
            continue
        if tag(child) in ("td", "th"):
            yield child
        # Pages wrap cells in forms and fonts, and leave scripts between them.
        elif any(tag(each) in ("td", "th") for each in child):
            yield from cells_of(child)
        elif tag(child) != "script" and (len(child) or own_text(child).strip()):
            yield child


def placed(table: Element) -> Iterator[tuple[Element, list[Place]]]:
    above: dict[int, Place] = {}
    hanging: list[tuple[Place, int]] = []
    group, allowance = None, 0
    for index, row in enumerate(row for row, shown in rows_of(table) if shown):
        # A cell does not reach from a table's head into its body.
        reaching = [(place, last) for place, last in hanging if last >= index and row.getparent() is group]
        group, hanging = row.getparent(), list(reaching)
        waiting = sorted((place for place, _ in reaching), key=lambda place: -place.start)
        cells = list(cells_of(row))
        allowance += _MOST_COVERED * (1 + len(cells)) - len(waiting)
        if allowance < 0:
            raise UnreadableFile(TOO_MERGED)
        places: list[Place] = []
        edge = 0
        for cell in cells:
            while waiting and waiting[-1].start <= edge:
                places.append(waiting.pop())
                edge = max(edge, places[-1].end)
            merged = above.get(edge) if cell.get(CONTINUES) else None
            places.append(Place(edge, edge + max(number(cell.get("colspan")), 1), merged.cell if merged else cell))
            edge = places[-1].end
            if (height := number(cell.get("rowspan"), 1)) != 1:
                hanging.append((places[-1], index + height - 1 if height else 2**31))
        for place in reversed(waiting):
            places += [Place(edge, place.start, None), place] if place.start > edge else [place]
            edge = max(edge, place.end)
        above = {place.start: place for place in places}
        yield row, places


def hidden_columns(table: Element) -> set[int]:
    hidden: set[int] = set()
    edge = 0
    for column in (*table.iterfind("{*}col"), *table.iterfind("{*}colgroup/{*}col")):
        width = min(max(number(column.get("span")), 1), _MOST_COVERED)
        if column.get("hidden") is not None:
            hidden.update(range(edge, edge + width))
        edge += width
    return hidden
