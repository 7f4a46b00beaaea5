"""Words with their places, and what reading a document gives."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ccqa_core.messages import joined
from patients.importers.rows import Word

TICKED, UNTICKED = "[x]", "[ ]"


class Box(NamedTuple):
    """Measured from the top left corner."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> "Box":
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    def holds(self, other: "Box") -> bool:
        """Its centre."""
        return self.left <= other.x < self.right and self.top <= other.y < self.bottom

    def padded(self, across: float, down: float) -> "Box":
        return Box(self.left - across, self.top - down, self.right + across, self.bottom + down)

    def scaled(self, across: float, down: float) -> "Box":
        return Box(self.left * across, self.top * down, self.right * across, self.bottom * down)

    def pixels(self, scale: float = 1) -> tuple[slice, slice]:
        """The rows and columns of an array, one of each at least unless it is off the page."""
        left, top, right, bottom = (round(side * scale) for side in self)
        return slice(max(top, 0), max(bottom, top + 1, 0)), slice(max(left, 0), max(right, left + 1, 0))


@dataclass(slots=True, eq=False)
class Piece:
    """A word or a part of one. `box` is as high as its type, where it stands upright, and `shown` is as in `Word`.

    `order` is its turn in the file, and a `glued` piece follows the one before with no space.
    """

    text: str
    box: Box
    shown: Box
    confidence: float | None = None
    struck: bool = False
    glued: bool = False
    order: int = -1


# Pieces, and the marks and spaces between them.
Line = list[Piece | str]


@dataclass(frozen=True)
class Reading:
    """`problem` says what could not be read."""

    text: str = ""
    problem: str = ""
    words: tuple[Word, ...] = ()
    ocr: bool = False

    @classmethod
    def of_page(cls, lines: list[Line], number: int) -> "Reading":
        text = "\n".join("".join(each if isinstance(each, str) else each.text for each in line) for line in lines)
        words = tuple(
            Word(
                each.text,
                number,
                *Box(*(round(min(max(float(side), 0), 1), 4) for side in each.shown)),
                each.confidence,
            )
            for line in lines
            for each in line
            if isinstance(each, Piece)
        )
        return cls(text, "", words, any(word.confidence is not None for word in words))

    @classmethod
    def together(cls, parts: list["Reading"]) -> "Reading":
        return cls(
            "\n".join(part.text for part in parts if part.text),
            joined(*dict.fromkeys(part.problem for part in parts)),
            tuple(word for part in parts for word in part.words),
            any(part.ocr for part in parts),
        )

    def enclosed(self, complaint: str) -> "Reading":
        """As part of another file, in which it has no page to show. Its words keep their confidence, on page 0."""
        words = tuple(word._replace(page=0) for word in self.words)
        return Reading(self.text, self.problem and joined(complaint, self.problem), words, self.ocr)
