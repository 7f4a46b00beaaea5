"""Word's fields and content controls, whose values need not be in the text."""

from dataclasses import dataclass

from patients.importers.documents.markup import Element
from patients.importers.documents.markup.symbols import TICKED, UNTICKED
from patients.importers.documents.markup.tree import attribute, number
from patients.importers.documents.word.content import NOT_FILLED
from patients.importers.documents.word.docx.styles import find, is_on, value

# Stands for a text that is the same in any font.
LITERAL = "literal"


@dataclass
class Field:
    """It runs from a mark that begins it, over its instruction and its saved result, to a mark that ends it."""

    choice: str
    instruction: str = ""
    in_result: bool = False
    has_result: bool = False

    @property
    def shows_text(self) -> bool:
        return self.in_result and not self.choice


def choice(mark: Element) -> str:
    """Of a check box or a drop-down list."""
    if (box := find(mark, "ffData/checkBox")) is not None:
        return TICKED if is_on(box, "default" if find(box, "checked") is None else "checked") else UNTICKED
    if (listing := find(mark, "ffData/ddList")) is None:
        return ""
    entries = dict(enumerate(attribute(entry, "val") for entry in listing.iterfind("{*}listEntry")))
    return entries.get(number(value(listing, "result") or value(listing, "default")), "").strip() or NOT_FILLED


def settle_controls(root: Element) -> None:
    """Puts a check box's state in place of its sign, and a mark in place of the prompt of an empty control."""
    for control in list(root.iter("{*}sdt")):
        if (box := find(control, "sdtPr/checkbox")) is not None:
            text = TICKED if is_on(box, "checked") else UNTICKED
        elif is_on(control, "sdtPr/showingPlcHdr"):
            text = NOT_FILLED
        else:
            continue
        pieces = list(control.iter("{*}t", "{*}sym"))
        for piece in pieces if box is None else pieces[:1]:
            # A label may share a run with its box.
            piece.tag, piece.text = LITERAL, text + ("" if box is None else (piece.text or "")[1:])
            text = ""
