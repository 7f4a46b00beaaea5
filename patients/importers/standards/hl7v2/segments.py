"""Cuts HL7 v2 text into messages, segments and fields.

python-hl7 drops the text after a stray backslash and logs the field, and hl7apy refuses messages that real
senders write, so the few rules of the encoding are here.
"""

import datetime as dt
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from patients.importers.dates import standard_timestamp

_HEADER = re.compile(r"MSH([^\w\s])([^\w\s]{3,5})\1")
_BATCH = ("FHS", "BHS", "BTS", "FTS")
_EMPTY_SEGMENTS = frozenset({"EVN", "PD1", "PV1", "PV2", "ORC", "NTE"})
_STATUSES = frozenset("ABCDFINOPRSUVWX")
_FORMATTING = {"H": "", "N": "", ".br": "\n", ".sp": "\n", ".ce": "\n", ".sk": " ", ".in": "", ".ti": ""}
_FORMATTING |= {".fi": "", ".nf": ""}
_TILDE = r"(?<=[^ (])~|~(?!\d++(?:[.,]\d++)?+(?![.)]))"
_ZONE = re.compile(r"([+-])(\d\d)(\d\d)$")


class Encoding:
    def __init__(self, field: str, others: str, charset: str = "") -> None:
        # What claims to be Latin-1 is in practice Windows-1252.
        self.charset = f"iso-8859-{charset[5:]}" if re.fullmatch(r"8859/(?:[2-9]|15)", charset) else ""
        self.field = field
        self.component, self.repetition, self.escape = others[0], others[1], others[2]
        self.subcomponent = others[3:4] or "&"
        delimiters = (field, self.component, self.repetition, self.escape, self.subcomponent)
        self._letters = dict(zip("FSRET", delimiters, strict=True)) | _FORMATTING | {"P": others[4:5] or "#"}
        mark = re.escape(self.escape)
        # The bytes of one letter may each have a sequence of their own.
        digits = rf"(?:[0-9A-Fa-f]{{2}})++(?:{mark}{mark}X(?:[0-9A-Fa-f]{{2}})++)*"
        self._sequence = re.compile(rf"{mark}(?:([FSRETHNP])|(\.[a-zA-Z]{{2}}) ?[+-]?\d*|X({digits})){mark}")

    def unescape(self, text: str) -> str:
        """What is no escape sequence stays as it was written."""
        return "" if text == '""' else self._sequence.sub(self._replacement, text)

    def _replacement(self, match: re.Match[str]) -> str:
        if not match[3]:
            return self._letters.get(match[1] or match[2].lower(), match[0])
        data = bytes.fromhex(match[3].replace(self.escape, "").replace("X", ""))
        try:
            return data.decode()
        except UnicodeDecodeError:
            return data.decode(self.charset or "cp1252", "replace")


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
    def code(self) -> str:
        return self.part(1).upper()

    @property
    def prose(self) -> str:
        """Of a field that is text in one version and coded in another."""
        return self.text.strip() if " " in self.part(1) and not self.part(3) else self.words

    @property
    def words(self) -> str:
        """Of a coded value: its text, its other text and the original, or else the code."""
        named = dict.fromkeys(filter(None, (self.part(2), self.part(5), self.part(9))))
        distinct = [a for a in named if not any(a != b and a.casefold() in b.casefold() for b in named)]
        return " / ".join(distinct or named) or self.part(1) or self.part(4)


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

    def lines(self, number: int) -> list[str]:
        """Each repetition of a field of prose. Senders leave the tilde of `~5 mm` unescaped."""
        raw = self.fields[number] if number < len(self.fields) else ""
        between = _TILDE if self.encoding.repetition == "~" else re.escape(self.encoding.repetition)
        return [self.encoding.unescape(each) for each in re.split(between, raw)]

    def words(self, *numbers: int) -> list[str]:
        return [words for number in numbers for value in self.all(number) if (words := value.words)]


@dataclass(frozen=True)
class Message:
    line: int
    segments: list[Segment]
    text: str = ""

    def first(self, name: str) -> Segment:
        """An absent segment reads as one whose fields are empty."""
        return self._firsts.get(name) or Segment([""], self.segments[0].encoding)

    @cached_property
    def _firsts(self) -> dict[str, Segment]:
        return {each.name: each for each in reversed(self.segments)}


def split(segments: list[Segment], name: str) -> list[list[Segment]]:
    """What comes before the first segment of that name, and then a group for each."""
    groups: list[list[Segment]] = [[]]
    for segment in segments:
        if segment.name == name:
            groups.append([])
        groups[-1].append(segment)
    return groups


def when(*candidates: Value) -> tuple[dt.date | None, dt.time | None]:
    stamps = (standard_timestamp(value.part(1)) for value in candidates)
    return next((stamp for stamp in stamps if stamp[0]), (None, None))


def revision(rank: int, header: Segment, *changed: Value) -> str:
    """The rank of a status; the times of the change and of the message by the sender's clock; and the same in UTC."""
    stamps = [value.part(1) for value in (*changed, header[7])]
    known = [stamp for stamp in stamps if stamp] or [""]
    utc = "".join(_in_utc(stamp, known[-1]) for stamp in (known[0], known[-1]))
    return " ".join([str(rank), *(f"{stamp[:14].replace(' ', ''):0<14}" for stamp in stamps), utc])


def _in_utc(stamp: str, sent: str) -> str:
    """A time with no zone is in that of its message."""
    date, time = standard_timestamp(stamp)
    zone = _ZONE.search(stamp) or _ZONE.search(sent)
    offset = int(f"{zone[1]}1") * dt.timedelta(hours=int(zone[2]), minutes=int(zone[3])) if zone else dt.timedelta()
    with suppress(OverflowError):
        if date:
            return f"{dt.datetime.combine(date, time or dt.time()) - offset:%Y%m%d%H%M%S}".zfill(14)
    return "0" * 14


def messages(text: str) -> Iterator[Message | int]:
    """Each message, or the line at which segments start that belong to no message."""
    start, lines = 0, list[str]()
    # MLLP's frame marks are left in files captured from the wire.
    for number, line in enumerate(text.replace("\x1c", "").split("\n"), 1):
        line = line.lstrip("\x0b\ufeff")
        if (_HEADER.match(line.lstrip()) or line.startswith("MSH|")) and not _continues(lines, line.lstrip()):
            yield from _message(start, lines)
            start, lines = number, [line.lstrip()]
        elif line.strip():
            start = start or number
            lines.append(line)
    yield from _message(start, lines)


def _continues(lines: list[str], header: str) -> bool:
    """A long message is cut after a DSC segment, whose pointer the next piece repeats in MSH-14."""
    pointer = _nth(header, header[3], 14)
    return bool(lines and pointer) and lines[-1].split(header[3])[:2] == ["DSC", pointer]


def _message(start: int, lines: list[str]) -> Iterator[Message | int]:
    if not lines or not (header := _HEADER.match(lines[0])):
        if any(line.startswith(("MSH", "PID", "OBX")) for line in lines):
            yield start
        return
    field = header[1]
    encoding = Encoding(field, header[2], _nth(lines[0], field, 18))
    lines = [line for line in lines if line.partition(field)[0].strip() not in _BATCH]
    seams = {n - back for n, line in enumerate(lines) if n and _HEADER.match(line.lstrip()) for back in (0, 1)}
    whole = [line for n, line in enumerate(lines) if n not in seams and line.strip() != "ADD"]
    segments = [Segment(_fields(each, field), encoding) for each in _mended(whole, field)]
    # MSH-1 is the separator itself.
    segments[0].fields.insert(1, field)
    yield Message(start, segments, "".join(f"{line}\r" for line in lines))


def _fields(line: str, separator: str) -> list[str]:
    """Senders leave a separator unescaped in prose. That shows in what then stands in the later fields."""
    fields = line.split(separator)
    start = end = 0
    if fields[0] == "OBX" and fields[2:3] in (["TX"], ["FT"]) and _STATUSES.isdisjoint(fields[11:12]):
        statuses = (n for n in range(12, len(fields)) if fields[n] in _STATUSES and not any(fields[n - 5 : n]))
        start, end = 5, next(statuses, 0) - 5
    elif fields[0] == "NTE" and fields[4:] and (fields[3].endswith(" ") and fields[4].startswith(" ")):
        start, end = 3, len(fields)
    if any(fields[start + 1 : max(end, 0)]):
        fields[start:end] = [separator.join(fields[start:end]).rstrip(separator)]
    return fields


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
