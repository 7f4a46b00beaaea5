"""Cuts HL7 v2 text into messages, segments and fields.

python-hl7 drops the text after a stray backslash and logs the field, and hl7apy refuses messages that real
senders write, so the few rules of the encoding are here.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_HEADER = re.compile(r"MSH([^\w\s])([^\w\s]{3,5})\1")
_BATCH = ("FHS", "BHS", "BTS", "FTS")
_EMPTY_SEGMENTS = frozenset({"EVN", "PD1", "PV1", "PV2", "ORC", "NTE", *_BATCH})
_FORMATTING = {"H": "", "N": "", ".br": "\n", ".sp": "\n", ".ce": "\n", ".sk": " ", ".in": "", ".ti": ""}
_FORMATTING |= {".fi": "", ".nf": ""}


class Encoding:
    def __init__(self, field: str, others: str) -> None:
        self.field = field
        self.component, self.repetition, self.escape = others[0], others[1], others[2]
        self.subcomponent = others[3:4] or "&"
        delimiters = (field, self.component, self.repetition, self.escape, self.subcomponent)
        self._letters = dict(zip("FSRET", delimiters, strict=True)) | _FORMATTING
        mark = re.escape(self.escape)
        self._sequence = re.compile(rf"{mark}(?:([FSRETHN])|(\.[a-z]{{2}}) ?[+-]?\d*|X((?:[0-9A-Fa-f]{{2}})+)){mark}")

    def unescape(self, text: str) -> str:
        """What is no escape sequence stays as it was written."""
        return "" if text == '""' else self._sequence.sub(self._replacement, text)

    def _replacement(self, match: re.Match[str]) -> str:
        if not match[3]:
            return self._letters.get(match[1] or match[2], match[0])
        data = bytes.fromhex(match[3])
        try:
            return data.decode()
        except UnicodeDecodeError:
            return data.decode("cp1252", "replace")


@dataclass(frozen=True)
class Value:
    """One repetition of a field."""

    raw: str
    encoding: Encoding

    @property
    def text(self) -> str:
        """Whole, since senders leave `^` and `&` unescaped in prose."""
        return self.encoding.unescape(self.raw)

    def part(self, component: int, subcomponent: int | None = None) -> str:
        text = _nth(self.raw, self.encoding.component, component)
        if subcomponent:
            text = _nth(text, self.encoding.subcomponent, subcomponent)
        return self.encoding.unescape(text).strip()

    @property
    def words(self) -> str:
        """Of a coded value: its text, its other text and the original, or else the code."""
        named = dict.fromkeys(filter(None, (self.part(2), self.part(5), self.part(9))))
        distinct = [a for a in named if not any(a != b and a.casefold() in b.casefold() for b in named)]
        return " / ".join(distinct or named) or self.part(1)


@dataclass(frozen=True)
class Segment:
    fields: list[str]
    encoding: Encoding

    @property
    def name(self) -> str:
        return self.fields[0]

    def all(self, number: int) -> list[Value]:
        raw = self.fields[number] if number < len(self.fields) else ""
        return [Value(each, self.encoding) for each in raw.split(self.encoding.repetition)]

    def __getitem__(self, number: int) -> Value:
        return self.all(number)[0]


@dataclass(frozen=True)
class Message:
    line: int
    segments: list[Segment]
    text: str = ""

    def first(self, name: str) -> Segment:
        """An absent segment reads as one whose fields are empty."""
        return next((each for each in self.segments if each.name == name), Segment([""], self.segments[0].encoding))


def messages(text: str) -> Iterator[Message | int]:
    """Each message, or the line at which segments start that belong to no message."""
    start, lines = 0, list[str]()
    # MLLP's frame marks are left in files captured from the wire.
    for number, line in enumerate(text.replace("\x1c", "").split("\n"), 1):
        line = line.lstrip("\x0b\ufeff")
        if _HEADER.match(line.lstrip()) or line.startswith("MSH|"):
            yield from _message(start, lines)
            start, lines = number, [line.lstrip()]
        elif line.strip():
            start = start or number
            lines.append(line)
    yield from _message(start, lines)


def _message(start: int, lines: list[str]) -> Iterator[Message | int]:
    if not lines or not (header := _HEADER.match(lines[0])):
        if any(line.startswith(("MSH", "PID", "OBX")) for line in lines):
            yield start
        return
    encoding = Encoding(header[1], header[2])
    segments = [Segment(each.split(encoding.field), encoding) for each in _mended(lines, encoding.field)]
    # MSH-1 is the separator itself.
    segments[0].fields.insert(1, encoding.field)
    text = "".join(f"{line}\r" for line in lines if line.partition(encoding.field)[0].strip() not in _BATCH)
    yield Message(start, [segment for segment in segments if segment.name not in _BATCH], text)


def _mended(lines: list[str], separator: str) -> list[str]:
    """Joins a segment that was broken over lines, and parts two that were pasted on one."""
    bar = re.escape(separator)
    starts_segment = re.compile(rf"\s*+[A-Z][A-Z0-9]{{2}}{bar}")
    glued = re.compile(rf" (?=OBX{bar}\d*{bar}[A-Z]{{2,3}}{bar}|(?:OBR|NTE){bar}\d+{bar})")
    if not any(line.startswith("PID") for line in lines):
        lines = re.split(rf" (?=PID{bar})", lines[0]) + lines[1:]
    segments: list[list[str]] = []
    for line in lines:
        if segments and line.startswith(f"ADD{separator}"):
            segments[-1].append(line[4:])
        elif starts_segment.match(line) or line.strip() in _EMPTY_SEGMENTS:
            segments.append([line.lstrip()])
        else:
            segments[-1].append(f"\n{line}")
    return [piece for segment in segments for piece in glued.split("".join(segment))]


def _nth(text: str, separator: str, number: int) -> str:
    parts = text.split(separator, number)
    return parts[number - 1] if number <= len(parts) else ""
