"""RTF's syntax: groups of control words and text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ccqa_core.messages import joined
from patients.importers.documents.markup import TOO_DEEP
from patients.importers.limits import MAX_NESTING
from patients.importers.rows import UnreadableFile

_TOKEN = re.compile(
    r"\\([a-zA-Z]{1,32})(-?[0-9]{1,10})? ?|((?:\\'[0-9a-fA-F]{2}[\r\n]*+)++)|\\(.)|([{}])|([^\\{}]++)", re.DOTALL
)


class Word(NamedTuple):
    """A control word or symbol. With no number, one that switches something turns it on."""

    name: str
    number: int = 1


class Group(list["Group | Word | str | bytes"]):
    """Bytes are characters in the code page of their font, or in a picture its data."""

    @property
    def name(self) -> str:
        """Of its first control word, after any `\\*`."""
        words = (item.name if isinstance(item, Word) else "" for item in self[:3] if item != " ")
        return next((name for name in words if name != "*"), "")

    @property
    def text(self) -> str:
        return "".join(item for item in self if isinstance(item, str))

    @property
    def has_text(self) -> bool:
        """At any depth, except in groups that start with `\\*`."""
        inner = (group for group in self.groups() if group[:1] != [Word("*")])
        return bool(self.text.strip()) or any(group.has_text for group in inner)

    def groups(self, name: str = "") -> Iterator["Group"]:
        """Its own, or those with the name at any depth."""
        for item in self:
            if isinstance(item, Group):
                yield from [item] if name in ("", item.name) else item.groups(name)

    def numbers(self) -> dict[str, int]:
        return {item.name: item.number for item in self if isinstance(item, Word)}


def parse(source: str) -> tuple[Group, bool]:
    """The document, and whether it is whole. What follows its last brace is no part of it."""
    stack, position, whole = [Group()], source.find("{") + 1, True
    while found := _TOKEN.search(source, position):
        position = found.end()
        word, argument, escaped, symbol, brace, text = found.groups()
        if word == "bin":
            start, position = position, position + max(int(argument or 0), 0)
            stack[-1].append(source[start:position].encode("latin-1", "replace"))
            # Decoded as text, binary data is shorter than stated, and words after it have been taken for its end.
            whole &= source[position : position + 9].lstrip().startswith("}")
        elif word or symbol:
            stack[-1].append(Word(word or symbol, int(argument or 1)))
        elif escaped:
            stack[-1].append(bytes.fromhex(escaped.replace("\\'", "")))
        elif brace == "{":
            if len(stack) >= MAX_NESTING:
                raise UnreadableFile(joined("The markup cannot be read.", TOO_DEEP))
            stack[-1].append(group := Group())
            stack.append(group)
        elif brace and len(stack) == 1:
            return stack[0], whole
        elif brace:
            stack.pop()
        elif text := text.replace("\n", "").replace("\r", ""):
            stack[-1].append(text)
    return stack[0], False
