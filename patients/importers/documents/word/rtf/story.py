"""RTF's paragraphs and tables as HTML. Only a paragraph's end tells which table it is in."""

from dataclasses import dataclass, field

from lxml import etree

from patients.importers.documents.markup import Element, tag
from patients.importers.documents.markup.tree import CONTINUES, LABEL, add, number, write

DEEPEST_TABLE = 10

# In twips. Edges that are meant to be one differ a little from row to row.
_NEAR = 40
_INDENT = 500
_MOST_EDGES = 200


def _span() -> Element:
    return etree.Element("span")


@dataclass
class CellPlace:
    right: int = 0
    joins_left: bool = False
    joins_above: bool = False


@dataclass
class _Level:
    """The table that is open at one depth. `cell` holds the paragraphs that no cell has yet been made of."""

    cell: Element = field(default_factory=_span)
    cells: list[Element] = field(default_factory=list)
    places: list[CellPlace] = field(default_factory=list)
    left: int = 0
    edges: list[int] = field(default_factory=list)


class Story:
    """A text that flows by itself: the body, a header, a note or a text box."""

    def __init__(self, out: Element) -> None:
        self.paragraph = _span()
        self.boxes: list[Element] = []
        self.place = CellPlace()
        self.labelled = self.numbered = False
        self._levels = [_Level(out), *(_Level() for _ in range(DEEPEST_TABLE))]

    def label(self, text: str) -> None:
        self.labelled = True
        if text:
            self.paragraph.set(LABEL, f"{text.strip()} ")

    def end_paragraph(self, depth: int, ending: str) -> None:
        for deeper in range(DEEPEST_TABLE, depth, -1):
            self._close(deeper)
        holder = self._levels[depth].cell
        holder.append(self.paragraph)
        write(holder, ending)
        for box in self.boxes:
            write(holder, "" if ending else "\n")
            holder.append(box)
        self.paragraph, self.boxes, self.labelled, self.numbered = _span(), [], False, False

    def end_cell(self, depth: int) -> None:
        self.end_paragraph(depth, "")
        level = self._levels[depth]
        level.cells.append(level.cell)
        level.cell = _span()

    def define_row(self, depth: int, word: str, argument: int) -> None:
        level = self._levels[depth]
        if word == "trowd":
            level.places, level.left, self.place = [], 0, CellPlace()
        elif word == "trleft":
            level.left = argument
        elif word == "cellx":
            self.place.right = argument
            level.places.append(self.place)
            self.place = CellPlace()
        else:
            self.place.joins_left |= word == "clmrg"
            self.place.joins_above |= word == "clvmrg"

    def end_row(self, depth: int) -> None:
        level, holder = self._levels[depth], self._levels[depth - 1].cell
        if (table := next(holder.iterchildren(reversed=True), None)) is None or tag(table) != "table":
            table, level.edges = add(holder, "table"), [level.left]
        row, edge, last = add(table, "tr"), level.edges[0], None
        if level.left - edge > _INDENT:
            add(row, "td").set("colspan", str(_snapped(level.left, level.edges) - edge))
            edge = _snapped(level.left, level.edges)
        for index, content in enumerate(level.cells):
            place = level.places[index] if index < len(level.places) else CellPlace()
            width = max(_snapped(place.right, level.edges) - edge, 1)
            if last is None or not place.joins_left:
                last = add(row, "td")
            last.set("colspan", str(number(last.get("colspan")) + width))
            last.set(CONTINUES, "1" if place.joins_above else "")
            last.append(content)
            edge += width
        level.cells = []

    def _close(self, depth: int) -> None:
        """Keeps the text of a row or a cell that was never ended."""
        level = self._levels[depth]
        if level.cells:
            self.end_row(depth)
        if next(iter(level.cell), None) is not None:
            self._levels[depth - 1].cell.append(level.cell)
            level.cell = _span()


def _snapped(edge: int, edges: list[int]) -> int:
    near = next((each for each in edges if abs(each - edge) <= _NEAR), None)
    if near is None and len(edges) < _MOST_EDGES:
        edges.append(edge)
    return edge if near is None else near
