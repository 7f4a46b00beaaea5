"""Words that stand side by side, and how they are written out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from patients.importers.documents.pages.pieces import Box, Line, Piece

_NUMBER = re.compile(r"[-−–+]?\d")


@dataclass(slots=True, eq=False)
class Phrase:
    """Words with no wide gap between them. `box` has the height of the longest."""

    pieces: list[Piece]
    box: Box

    @classmethod
    def of(cls, pieces: list[Piece]) -> "Phrase":
        main, whole = max(pieces, key=lambda piece: piece.box.width).box, Box.around(piece.box for piece in pieces)
        return cls(pieces, Box(whole.left, main.top, whole.right, main.bottom))

    @property
    def text(self) -> str:
        return " ".join(piece.text for piece in self.pieces)


Row = list[Phrase]


def rows_of(pieces: Iterable[Piece], gap: float = 1.1) -> list[Row]:
    """From the top down, each from the left. Phrases are that many times their height apart."""
    # What the file gives as one line stays one, even if it slopes.
    runs: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda piece: piece.order):
        if runs and _follows(runs[-1][-1].box, piece.box):
            runs[-1].append(piece)
        else:
            runs.append([piece])
    levels: list[tuple[Box, list[Piece]]] = []
    for run in sorted(map(Phrase.of, runs), key=lambda run: run.box.y):
        if levels and _level(levels[-1][0], run.box):
            anchor, members = levels.pop()
            members += run.pieces
            # A raised mark comes first, and must not set the line's level.
            levels.append((run.box if anchor.height < 0.8 * run.box.height < 2 * anchor.height else anchor, members))
        else:
            levels.append((run.box, run.pieces))
    return [_phrases(members, gap) for _, members in levels]


def pieces_of(rows: Iterable[Row]) -> list[Piece]:
    return [piece for row in rows for phrase in row for piece in phrase.pieces]


def written(pieces: list[Piece]) -> Line:
    line: Line = []
    before = None
    for struck, group in groupby(pieces, key=lambda piece: piece.struck):
        for index, piece in enumerate(group):
            line += [_joint(before, piece) if before else "", "[struck out: " if struck and not index else "", piece]
            before = piece
        line.append("]" if struck else "")
    return line


def _level(one: Box, other: Box) -> bool:
    return min(one.bottom, other.bottom) - max(one.top, other.top) > 0.45 * min(one.height, other.height)


def _follows(one: Box, other: Box) -> bool:
    return _level(one, other) and one.left < other.left < one.right + 0.7 * one.height


def _phrases(pieces: list[Piece], gap: float) -> Row:
    groups: list[list[Piece]] = []
    end = 0.0
    for piece in sorted(pieces, key=lambda piece: piece.box.left):
        if groups and piece.box.left - end < gap * max(piece.box.height, groups[-1][-1].box.height):
            groups[-1].append(piece)
            end = max(end, piece.box.right)
        else:
            groups.append([piece])
            end = piece.box.right
    return [Phrase.of(group) for group in groups]


def _joint(before: Piece, piece: Piece) -> str:
    """A raised or lowered number is marked, so that it does not join the one before it."""
    size, gap = before.box.height, piece.box.left - before.box.right
    rise = (before.box.bottom - 0.2 * size) - (piece.box.bottom - 0.2 * piece.box.height)
    space = "" if piece.glued and piece.order == before.order + 1 else " "
    if piece.confidence is not None or before.confidence is not None or abs(gap) > 0.25 * size:
        return space
    if not _NUMBER.match(piece.text):
        return space
    small = piece.box.height < 0.9 * size
    if rise > 0.2 * size and (small or not space) and piece.box.height < 1.1 * size and rise < 0.7 * size:
        # "mg/m2" and "cm3" are plain enough.
        return space if re.search(r"(?:^|[\d/])[cmµ]?m$", before.text) and piece.text in ("2", "3") else "^"
    if before.text[-1].isdigit() and not space and abs(rise) > 0.08 * size:
        return "_" if small and rise < 0 else " "
    return space
