"""Undoes what copying from a PDF or a registry does to a list: wrapped lines, run-in items and bare numbers."""

import re
from collections.abc import Iterator
from itertools import pairwise

MARK = re.compile(
    r"(?:(?P<bullet>[-–*•·◦▪●○\uf0b7\uf0a7])(?:\s++|(?=[^\W\d]))|(?P<ring>o)\s++(?=[A-Z])"
    r"|(?P<number>(?:\(|[IE]C?-?)?\d{1,2}(?:\.\d{1,2}){0,3}\\?[.)])(?:\s++|(?=[A-Z]))"
    r"|(?P<letter>\(?(?:[a-z]|[ivx]{1,4})[.)])\s++)"
)
# In characters: a line that is longer may have been broken by its page.
WRAPPED = 60
_LOOKED_BACK = 120

# As a registry's Markdown escapes them.
_ESCAPED = re.compile(r"\\(?=[<>^\[\]*_~.])")
# As a PDF gives the signs of the font Symbol.
_SYMBOLS = str.maketrans("\uf0b3\uf0a3\uf03e\uf03c\uf0b4\uf06d", "≥≤><×µ")
_BARE_NUMBER = re.compile(r"\s*+(?P<within>(?:\d{1,2}\.){0,3})(?P<number>\d{1,2})(?=\s++[A-Z])")
_UNFINISHED = re.compile(
    r"(?:[,(<>≤≥=]|\b(?:an?|the|and|or|of|to|in|with|for|by|after|before|within|than|least|be|have))$"
)
# After these, a number that is not the list's next is the rest of a reference.
_CITES = re.compile(r"\b(?:table|section|appendix|figure|version|RECIST|CTCAE|grade|day|cycle)$", re.I)
_QUALIFIES = re.compile(r"\W{0,3}(?:notes?\b|NB\b|N\.B\.|except(?:ions?)?\b|unless\b|however\b)", re.I)
_GOES_ON = re.compile(r"(?:\(|(?:and|or|but|before|after|within|without|with|if|in|for|of|prior to)\b)")


def cleaned(text: str) -> str:
    return _ESCAPED.sub("", text).translate(_SYMBOLS).expandtabs(4)


def mended(lines: list[str], exclusion: bool) -> list[str]:
    """A line that changes the meaning of the one before is joined to it, since neither can be judged alone."""
    # Inclusions with "or" between them are one criterion. Between exclusions a small "and" only lists them.
    link = "AND" if exclusion else "(?i:or)"
    found: list[str] = []
    last, expected = None, set[int]()
    for line in _dotted([part for each in lines for part in _run_in(each.rstrip())]):
        mark = MARK.match(text := line.strip())
        words = text[mark.end() if mark else 0 :]
        before, is_next = "" if last is None else found[last][-_LOOKED_BACK:], last == len(found) - 1
        numbers = [int(each) for each in re.findall(r"\d+", mark[0])] if mark else []
        is_cited = numbers and numbers[-1] not in expected and _CITES.search(before)
        is_linked = re.search(rf"(?<![\w/]){link}$", before) or re.match(rf"{link}\b", words)
        if last is not None and text and is_next and (is_cited if mark else _is_wrapped(before, text)):
            found[last] += text if re.search(r"\w-$", before) else f" {text}"
        elif last is not None and words and (is_linked or _QUALIFIES.match(words)):
            found[last:] = [f"{found[last]} {words}"]
        else:
            last = len(found) if text else last
            expected = {each + 1 for each in numbers} or expected
            found.append(line)
    return found


def _is_wrapped(before: str, text: str) -> bool:
    if before.endswith((".", ";", ":")):
        return False
    is_open = _UNFINISHED.search(before) or re.search(r"\w-$", before) or before.count("(") > before.count(")")
    return bool(is_open or _GOES_ON.match(text) or (text[0].islower() and len(before) > WRAPPED))


def _run_in(line: str) -> Iterator[str]:
    """ "1. Adults. 2. ECOG 0-1." is two."""
    if first := re.match(r"(\s*+)(\d{1,2})([.)]) ", line):
        number = int(first[2]) + 1
        while found := re.search(rf"(?<=[.;]) +(?={number}\{first[3]} )", line):
            yield line[: found.start()]
            line, number = first[1] + line[found.end() :], number + 1
    yield from re.split(r"(?<=\S) +(?=•)", line) if line.lstrip().startswith("•") else [line]


def _dotted(lines: list[str]) -> list[str]:
    """The number of "3.1.2 Age" is a mark only if it runs on from another, or another from it."""
    bare = [(at, found) for at, line in enumerate(lines) if (found := _BARE_NUMBER.match(line))]
    ends = {
        at: found.end()
        for pair in pairwise(bare)
        if len({found["within"] for _, found in pair}) == 1
        and int(pair[0][1]["number"]) + 1 == int(pair[1][1]["number"])
        for at, found in pair
    }
    return [f"{line[: ends[at]]}.{line[ends[at] :]}" if at in ends else line for at, line in enumerate(lines)]
