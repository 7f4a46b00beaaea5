"""What is gathered from a document in any of the formats."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from lxml import etree

from ccqa_core.messages import joined
from patients.importers.documents.markup import Element, symbols, tag, text_of
from patients.importers.documents.markup.tree import LABEL, Look, add, write
from patients.importers.documents.package import Package

EMBEDDED = "The document embeds an object, such as a sheet, a chart or another file, which cannot be read."
COMPUTED = "Some labels or fields are worked out when the document is opened, and cannot be read."
UNKNOWN_SIGNS = "Some signs are in a font or an encoding that cannot be read."
LINKED = "A large picture is only linked to, and links are not followed."
DAMAGED = "The document is damaged."

# A form's prompt is no finding, but to leave it out could make one of "There is … invasion".
NOT_FILLED = "[not filled in]"

# With less text than this beside it, a picture of any size is probably the document itself.
_CAPTION_CHARACTERS = 100
# In square centimetres. A signature is some 15, and a letterhead some 60.
_LARGE, _LARGE_IN_MARGIN = 40, 150
_CENTIMETRES = {"cm": 1, "mm": 0.1, "in": 2.54, "pt": 2.54 / 72, "pc": 2.54 / 6, "px": 2.54 / 96}


class _Picture(NamedTuple):
    read: Callable[[], bytes]
    large: bool


class Content:
    def __init__(self, verbatim: bool = False) -> None:
        self.verbatim = verbatim
        self.headers, self.body, self.notes, self.comments, self.footers = (etree.Element("div") for _ in range(5))
        self.in_margin = False
        self.problems: set[str] = set()
        self._pictures: dict[object, _Picture] = {}
        self._notes = self._comments = 0

    def note(self, parent: Element) -> Element:
        """Marks a footnote's or an endnote's place, and gives the element for its text."""
        self._notes += 1
        write(parent, f"[{self._notes}]")
        return etree.SubElement(self.notes, "div", {LABEL: f"[{self._notes}] "})

    def comment(self, parent: Element, initials: str = "") -> Element:
        self._comments += 1
        write(parent, f"[{initials or 'C'}{self._comments}]")
        write(add(self.comments, "p"), f"Comment [{initials or 'C'}{self._comments}]")
        return add(self.comments, "div")

    def report(self, problem: str, look: Look) -> None:
        if not look.hidden:
            self.problems.add(problem)

    def picture(self, source: bytes | tuple[Package, str] | None, width: float, height: float) -> None:
        """The size is in centimetres, and 0 where it is not stated. One with no source is not in the file."""
        area = width * height
        # A strip as wide as the text may be a line or two cut from a report.
        in_body = not area or area >= _LARGE or (width >= 10 and height >= 0.8)
        large = area >= _LARGE_IN_MARGIN if self.in_margin else in_body
        if source is None or (isinstance(source, tuple) and source[1] not in source[0].names):
            self.problems |= {LINKED} if large else set()
        elif large or not (self.in_margin or source in self._pictures):
            read = partial(bytes, source) if isinstance(source, bytes) else partial(source[0].read, source[1])
            self._pictures[source] = _Picture(read, large)

    def is_bare(self) -> bool:
        return len(text_of(self.body)) < _CAPTION_CHARACTERS

    def large_pictures(self) -> list[bytes]:
        large = [picture for picture in self._pictures.values() if picture.large]
        return [
            picture.read()
            for picture in large or (self._pictures.values() if self._pictures and self.is_bare() else ())
        ]

    def result(self) -> tuple[str, str]:
        # The patient's identifier often stands only in the page header.
        parts = [
            *_margin_lines(self.headers),
            text_of(self.body, self.verbatim),
            text_of(self.notes),
            text_of(self.comments),
            *_margin_lines(self.footers),
        ]
        text = "\n".join(filter(None, parts))
        problems = self.problems | ({UNKNOWN_SIGNS} if symbols.has_unknown(text) else set())
        return text, joined(*sorted(problems))


def centimetres(length: str) -> float:
    found = re.fullmatch(r"\s*((?:\d*+\.)?\d++)([a-z]{2})\s*", length)
    return float(found[1]) * _CENTIMETRES.get(found[2], 0) if found else 0


def field_text(instruction: str) -> str | None:
    """Of a field that saves no result. None if it cannot be told, and empty for any other field."""
    if found := re.match(r"""\s*SYMBOL\s+(0x[0-9a-f]{1,4}|\d{1,5})\b(?:.*?\\f\s*"([^"]*)")?""", instruction, re.I):
        code = int(found[1], 16 if found[1][:2].lower() == "0x" else 10)
        return symbols.in_font(chr(code), found[2] or "")
    if found := re.match(r"\s*(?:MACRO|GOTO)BUTTON\s+\S+\s(.*)", instruction, re.I):
        return found[1].strip()
    return None if re.match(r"\s*(EQ|LISTNUM|AUTONUM\w*|FORMCHECKBOX|FORMDROPDOWN)\b", instruction, re.I) else ""


def _margin_lines(margin: Element) -> list[str]:
    """Each once, though every section repeats it. Its runs of spaces stay, as they part one label from another."""
    texts = (text_of(block, verbatim=tag(block) != "table") for block in margin)
    return list(dict.fromkeys(line.strip() for text in texts for line in text.split("\n")))
