"""Split a cell of the hospital export into dated entries.

A cell is first cut into pieces, and each piece is then read by its own shape. Only wrapping parentheses,
separators and an entry's timestamp leave the text.

The text inside an entry has parentheses of its own, often unbalanced. So a `), (` before a timestamp always
cuts, and parentheses are paired only between such cuts: one report's stray bracket cannot change how its
neighbours are read.
"""

import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import dataclass

from patients.importers.rows import Entry, Kind
from patients.importers.text import normalise, undo_r_escapes

_SEPARATORS = ",; \t\n\xa0"
_DATE = r"\d{4}-\d\d?-\d\d?(?!\d)"
_TIME = r"(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,6})?)?(?!\d)"
_STAMP = rf"(?P<date>{_DATE})(?:[ T](?P<time>{_TIME}))?"
# R writes an en dash that it cannot encode as <96>.
_UNTIL = r" ?(?:[-–—−]|<96>) ?"
# A date with a colon or a time after it, unlike a date that prose merely mentions.
_OPENING = rf"\( ?(?:{_DATE}(?: ?:|[ T]{_TIME})|NA:)"

_CERTAIN_CUT = re.compile(rf"(?<=\))[ \t]*+[,;\n][\s,;]*+(?={_OPENING})")
_CERTAIN_OPENING = re.compile(_OPENING)
_LIKELY_OPENING = re.compile(rf"\( ?{_DATE},? (?![-–—−])")
_LEADING_STAMP = re.compile(rf"\(? ?{_STAMP}(?:(?P<until>{_UNTIL}{_DATE})| ?[:,]|(?=[\s)])|\Z)")
_TRAILING_STAMP = re.compile(rf"[:,\s](?:{_STAMP}(?P<until>{_UNTIL}{_DATE})?|NA) ?\Z")
_BEFORE_CODES = re.compile(rf";\s*+(?={_DATE}|NA )")
_PERIOD = re.compile(
    rf"(?P<cycles>(?:sykli|cycle)[^\s(]{{0,8}} ?)?"
    rf"\((?:(?P<date>{_DATE})|NA)?(?P<until>{_UNTIL}(?:{_DATE}|NA)?)?\)(?P<last>(?= ?[,;\n]|\Z))?"
)
_LONGEST_STAMP = 64
_LONGEST_COURSE = 300


@dataclass(frozen=True)
class _Dated:
    text: str
    date: dt.date | None = None
    time: dt.time | None = None


@dataclass(frozen=True)
class _Gap:
    """Separators before a `(`, where an entry may start. `last` is the character before them."""

    last: int
    opening: int


def split_cell(cell: str, source: str, kind: Kind) -> list[Entry]:
    text = undo_r_escapes(normalise(cell)).strip()
    return [
        Entry(dated.text, source, kind, dated.date, dated.time)
        for stretch in _CERTAIN_CUT.split(text)
        for piece in _pieces(stretch)
        for dated in _read_piece(piece)
        if dated.text
    ]


def _pairs(text: str) -> dict[int, int]:
    """Each paired parenthesis's position, to its partner's."""
    pairs: dict[int, int] = {}
    unclosed: list[int] = []
    for bracket in re.finditer(r"[()]", text):
        if bracket[0] == "(":
            unclosed.append(bracket.start())
        elif unclosed:
            opening = unclosed.pop()
            pairs[opening], pairs[bracket.start()] = bracket.start(), opening
    return pairs


def _gaps(text: str) -> Iterator[_Gap]:
    previous = 0
    for bracket in re.finditer(r"\(", text):
        opening = bracket.start()
        last = previous + len(text[previous:opening].rstrip(_SEPARATORS)) - 1
        if last >= 0 and (text[last] == ")" or text[last + 1 : opening].strip(" ")):
            yield _Gap(last, opening)
        previous = opening


def _pieces(text: str) -> Iterator[str]:
    """Cut where the pairing of parentheses shows that one entry ends and another starts."""
    if (trimmed := text.rstrip(_SEPARATORS)).endswith(")"):
        text = trimmed
    pairs = _pairs(text)
    gaps = list(_gaps(text))

    # Entries follow one another to the end of the text; an aside has more of its sentence after it.
    ends = {len(text) - 1}
    for gap in reversed(gaps):
        if pairs.get(gap.opening) in ends:
            ends.add(gap.last)

    start = 0
    for gap in gaps:
        listed = pairs.get(gap.opening) in ends
        closed = pairs.get(start) == gap.last
        if _CERTAIN_OPENING.match(text, gap.opening):
            cut = closed or listed or gap.opening not in pairs
        elif _LIKELY_OPENING.match(text, gap.opening):
            cut = closed or (listed and text[gap.last] == ")")
        elif closed and listed:
            cut = bool(text[gap.last + 1 : gap.opening].strip(" ")) or _ends_in_stamp(text, start, gap.last)
        else:
            wrapped = text[start] == "(" or (text[gap.last] == ")" and gap.last not in pairs)
            cut = wrapped and not _LEADING_STAMP.match(text, start) and _ends_in_stamp(text, start, gap.last)
        if cut:
            yield text[start : gap.last + 1]
            start = gap.opening
    yield text[start:]


def _ends_in_stamp(text: str, start: int, last: int) -> bool:
    end = last if text[last] == ")" else last + 1
    return _TRAILING_STAMP.search(text, max(start, end - _LONGEST_STAMP), end) is not None


def _read_piece(piece: str) -> list[_Dated]:
    if not piece:
        return []
    pairs, last = _pairs(piece), len(piece) - 1
    opened = piece[0] == "("
    stray_close = piece[last] == ")" and last not in pairs
    # The last `)` goes even where it seems to pair with one inside, for a report may leave its own open.
    inner = (piece.removeprefix("(").removesuffix(")") if opened or stray_close else piece).strip()

    if not opened and (_LEADING_STAMP.match(piece) or piece.startswith("NA ")):
        # A narrative that lost its `(` still has its `)`; a list of codes never had either.
        body = inner if _CERTAIN_OPENING.match("(" + piece) else piece
        return [_with_leading_stamp(part.strip()) for part in _BEFORE_CODES.split(body)]
    if _LEADING_STAMP.match(piece) and (pairs.get(0) == last or not re.match(rf"\({_DATE}\)", piece)):
        return [_with_leading_stamp(inner)]
    # Prose that merely ends in a dated aside has no wrapping of its own.
    wrapped = (opened and pairs.get(0, last) == last) or stray_close
    if wrapped and _ends_in_stamp(piece, 0, last) and not _ends_with_course(piece):
        return [_with_trailing_stamp(inner)]
    unwrap = inner and (pairs.get(0) == last or _CERTAIN_OPENING.match(piece))
    return list(_courses(inner if unwrap else piece))


def _with_leading_stamp(text: str) -> _Dated:
    stamp = _LEADING_STAMP.match(text)
    return _dated(stamp, whole=text, rest=text[stamp.end() :].strip()) if stamp else _Dated(text)


def _with_trailing_stamp(text: str) -> _Dated:
    stamp = _TRAILING_STAMP.search(text, max(0, len(text) - _LONGEST_STAMP))
    if not stamp:
        return _Dated(text)
    return _dated(stamp, whole=text, rest=text[: stamp.start()].rstrip(_SEPARATORS).removesuffix(":").strip())


def _dated(stamp: re.Match[str], whole: str, rest: str) -> _Dated:
    """The stamp leaves the text only where the date and time say all that it did."""
    date = _date(stamp["date"])
    if date is None:
        return _Dated(whole)
    time = dt.time.fromisoformat(re.sub(r"^(?=\d:)", "0", stamp["time"])) if stamp["time"] else None
    return _Dated(whole if stamp["until"] or not rest else rest, date, time)


def _date(text: str | None) -> dt.date | None:
    try:
        return dt.date(*map(int, text.split("-"))) if text else None
    except ValueError:
        return None


def _ends_with_course(text: str) -> bool:
    periods = _PERIOD.finditer(text, max(0, len(text) - _LONGEST_STAMP))
    return any(period.end() == len(text) for period in periods)


def _courses(text: str) -> Iterator[_Dated]:
    """`Drug: 3 cycles(start – end)`, dated by its start. Whatever else there is stays whole and undated."""
    start = 0
    for period in _PERIOD.finditer(text):
        is_course = period["cycles"] or (period["until"] and period["last"] is not None)
        if is_course and period.end() - start <= _LONGEST_COURSE:
            yield _Dated(text[start : period.end()].lstrip(_SEPARATORS), _date(period["date"]))
            start = period.end()
    yield _Dated(text[start:].lstrip(_SEPARATORS) if start else text)
