"""Word's tables as HTML's."""

from collections.abc import Iterator

from patients.importers.documents.markup import Element, tag
from patients.importers.documents.markup.tree import CONTINUES, Look, add, attribute, number
from patients.importers.documents.word.docx.styles import find, is_filled, is_on, value


def cells(source: Element, table: Element, look: Look) -> Iterator[tuple[Element, Element, Look]]:
    """Fills `table` with empty cells. Gives each of Word's with the one for its text, and its look."""
    backed = look.backed or value(source, "tblPr/tblStyle") not in ("", "TableGrid") or is_filled(source, "tblPr/shd")
    # Where a merge began in a row that is gone, the cell below has nothing to continue.
    orphaned: set[int] = set()
    for row in _inside(source, "tr"):
        line, place = add(table, "tr"), None
        if gone := look.hidden or find(row, "trPr/del") is not None or is_on(row, "trPr/hidden"):
            line.set("hidden", "")
        if edge := number(value(row, "trPr/gridBefore")):
            add(line, "td").set("colspan", str(edge))
        for cell in _inside(row, "tc"):
            span = max(number(value(cell, "tcPr/gridSpan")), 1)
            if place is None or not _continues(cell, "hMerge"):
                place = add(line, "td")
            place.set("colspan", str(number(place.get("colspan")) + span))
            if not _continues(cell, "vMerge"):
                (orphaned.add if gone else orphaned.discard)(edge)
            elif edge not in orphaned:
                place.set(CONTINUES, "1")
            edge += span
            hidden = gone or find(cell, "tcPr/cellDel") is not None
            yield cell, place, Look(hidden, backed=backed or is_filled(cell, "tcPr/shd"))


def _inside(parent: Element, name: str) -> Iterator[Element]:
    """Through the content controls and custom markup that may wrap a row or a cell."""
    for child in parent:
        yield from [child] if tag(child) == name else _inside(child, name)


def _continues(cell: Element, merge: str) -> bool:
    return (found := find(cell, f"tcPr/{merge}")) is not None and attribute(found, "val") != "restart"
