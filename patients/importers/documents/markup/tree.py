"""The tree that is worded: HTML, with attributes in place of the looks that bear on meaning."""

import re
from typing import NamedTuple

from lxml import etree

from patients.importers.documents.markup.symbols import in_font

Element = etree._Element

# Why a text does not count: one of the two below.
MARK = "data-mark"
STRUCK, INVISIBLE = "struck out", "invisible"
# `sup` or `sub`, or else one of the two below.
SHIFT = "data-shift"
UNDERLINED, HIGHLIGHTED = "underlined", "highlighted"
# What a style puts between an element and its neighbours: a space or a line break.
EDGE = "data-edge"
# What starts an element's first line.
LABEL = "data-label"
# On a cell that is merged with the one above it.
CONTINUES = "data-continues"
# On an element with content that a style sheet computes.
COMPUTED = "data-computed"

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Look(NamedTuple):
    """`backed` is whether anything but white paper may lie behind the text."""

    hidden: bool = False
    struck: bool = False
    shift: str = ""
    font: str = ""
    white: bool = False
    backed: bool = False

    @property
    def mark(self) -> str:
        return STRUCK if self.struck else INVISIBLE if self.white and not self.backed else ""


PLAIN = Look()


def tag(element: Element) -> str:
    """Without its namespace."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def own_text(element: Element) -> str:
    """What stands between the element's children."""
    return "".join([element.text or "", *(child.tail or "" for child in element)])


def attribute(element: Element | None, name: str, default: str = "") -> str:
    """In any namespace."""
    pairs = () if element is None else element.items()
    return next((str(value) for key, value in pairs if str(key).rpartition("}")[2] == name), default)


def number(text: str | None, default: int = 0) -> int:
    digits = re.match(r"\s*([-+]?[0-9]{1,12})", text or "")
    return int(digits[1]) if digits else default


def add(parent: Element, name: str) -> Element:
    return etree.SubElement(parent, name)


def write(parent: Element, text: str, look: Look = PLAIN) -> None:
    if text and not look.hidden:
        span = etree.SubElement(parent, "span", {MARK: look.mark, SHIFT: look.shift})
        span.text = storable(in_font(text, look.font))


def emphasis(underlined: object, highlighted: object) -> str:
    return UNDERLINED if underlined else HIGHLIGHTED if highlighted else ""


def storable(text: str) -> str:
    """lxml refuses to store what XML cannot hold."""
    return _NOT_XML.sub(lambda found: "\n" if found[0] in "\x0b\x0c" else "", text)
