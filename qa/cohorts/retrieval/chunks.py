"""Cuts a document by kind: a table and a block of code stay whole, and prose is split at its widest joints."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from functools import cached_property

PROSE_CHARACTERS = 900

_JOINTS = (r"\n\s*\n", r"\n", r"(?<=[.!?])\s+", r"\s+")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_HEADING = re.compile(r"#{1,6} +(.+)")


@dataclass(frozen=True)
class Chunk:
    """`kind` is example, schema, table, code or prose. An example's title is its question, and its text the query."""

    kind: str
    title: str
    text: str
    origin: str
    dialect: str = ""

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(repr(astuple(self)).encode()).hexdigest()[:32]

    @property
    def searched(self) -> str:
        return self.title if self.kind == "example" else f"{self.title}\n{self.text}"


def chunk_markdown(text: str, title: str, origin: str) -> list[Chunk]:
    chunks = []
    for kind, heading, block in _blocks(text):
        pieces = split_prose(block) if kind == "prose" else [block]
        chunks += [Chunk(kind, heading or title, piece, origin) for piece in pieces]
    return chunks


def split_prose(text: str, joints: tuple[str, ...] = _JOINTS) -> list[str]:
    if len(text := text.strip()) <= PROSE_CHARACTERS:
        return [text] if text else []
    if not joints:
        return [text[start : start + PROSE_CHARACTERS] for start in range(0, len(text), PROSE_CHARACTERS)]
    pieces: list[str] = []
    for piece in (piece for part in re.split(joints[0], text) for piece in split_prose(part, joints[1:])):
        if pieces and len(pieces[-1]) + 1 + len(piece) <= PROSE_CHARACTERS:
            pieces[-1] += ("\n" if "\\n" in joints[0] else " ") + piece
        else:
            pieces.append(piece)
    return pieces


def _blocks(text: str) -> Iterator[tuple[str, str, str]]:
    """Kind, the heading above it, and text."""
    kind, heading, fence = "prose", "", ""
    lines: list[str] = []
    for line in text.splitlines():
        if fence:
            lines.append(line)
            fence = "" if re.fullmatch(rf"\s*{fence}{fence[0]}*\s*", line) else fence
            continue
        opening, titled = _FENCE.match(line), _HEADING.match(line)
        own = "code" if opening else "table" if line.lstrip().startswith("|") else "prose"
        if own != kind or opening or titled:
            yield kind, heading, "\n".join(lines)
            kind, lines = own, []
        fence = opening[1] if opening else ""
        if titled:
            heading = titled[1].strip("# ")
        else:
            lines.append(line)
    yield kind, heading, "\n".join(lines)
