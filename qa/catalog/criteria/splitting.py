"""Parts pasted criteria by their layout: headings, bullets, numbers and indents. No word of them is lost."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_HEADING = re.compile(
    r"[#*_\s]*+(?:\d+(?:\.\d+)*\.?\s++)?(?:(?:key|main|major|additional|general|patient|subject)\s++)?"
    r"(?:(?P<exclusion>exclusions?|poissulku\w*)|inclusions?|sisäänotto\w*|mukaanotto\w*)"
    r"(?:\s++criteri(?:a|on))?[*_\s]*+(?::[*_\s]*+(?P<rest>.*))?",
    re.I,
)
_RUN_IN_HEADING = re.compile(r"(?<=[.;])[^\S\n]++(?=(?:key )?(?:in|ex)clusion criteria ?:)", re.I)
_MARK = re.compile(
    r"(?:(?P<bullet>[-–*•·◦▪●○\uf0b7])(?:\s++|(?=[^\W\d]))|(?P<number>\(?\d{1,2}(?:\.\d{1,2}){0,2}\\?[.)])\s++"
    r"|(?P<letter>\(?(?:[a-z]|[ivx]{1,4})[.)])\s++)"
)
# As a registry's Markdown escapes them.
_ESCAPED = re.compile(r"\\(?=[<>^\[\]*_~.])")
# Such as "Patients must meet all of the following criteria:". It opens the whole list, and is no criterion.
_LEAD_IN = re.compile(r"\b(?:eligible|included|excluded|following criteria)\b", re.I)
# With these it says something of its own, or may ask for only one of the inclusions.
_SAYS_MORE = re.compile(r"\b(?:adequate|laboratory|one|two|either)\b", re.I)


@dataclass(frozen=True)
class Pasted:
    text: str
    exclusion: bool


@dataclass(frozen=True)
class Split:
    criteria: list[Pasted]
    # Whether any heading said which are inclusions and which exclusions.
    headed: bool
    # Lines that seem only to open a list, for a person to see.
    passed_over: list[str]


@dataclass
class _Item:
    text: str
    # Its indent and its kind of mark.
    level: tuple[int, str]
    children: list["_Item"] = field(default_factory=list)

    @property
    def whole(self) -> str:
        """A list within a criterion stays with it: only a person knows whether it needs all of them, or one."""
        if not self.children:
            return self.text
        return f"{self.text.rstrip(':.')}: {'; '.join(each.whole.rstrip(';,.') for each in self.children)}"


def split(text: str) -> Split:
    sections: list[tuple[bool, list[str]]] = [(False, [])]
    for line in _RUN_IN_HEADING.sub("\n", _ESCAPED.sub("", text)).expandtabs(4).splitlines():
        if heading := _HEADING.fullmatch(line):
            sections.append((bool(heading["exclusion"]), [heading["rest"] or ""]))
        else:
            sections[-1][1].append(line)
    criteria, passed_over = [], []
    for exclusion, lines in sections:
        written = [each for each in lines if each.strip()]
        if len(written) > 1 and _opens_the_list(written[0].strip(), exclusion):
            passed_over.append(" ".join(written[0].split()))
            lines.remove(written[0])
        criteria += [Pasted(item.whole, exclusion) for item in _items(lines)]
    return Split(criteria, len(sections) > 1, passed_over)


def parts_of(criterion: str) -> list[str]:
    """For a person who has asked to part one at its semicolons. Each part keeps the opening words."""
    first, *others = (each.strip() for each in re.split(r";(?![^()]*\))", criterion))
    opening, colon, first = first.rpartition(": ")
    return [f"{opening}{colon}{each}" for each in (first, *others) if each]


def _opens_the_list(line: str, exclusion: bool) -> bool:
    says_more = not exclusion and (_SAYS_MORE.search(line) or " any " in line)
    return line.endswith(":") and bool(_LEAD_IN.search(line)) and not (says_more or _MARK.match(line))


def _items(lines: list[str]) -> Iterator[_Item]:
    """With marks, a line that has none goes on from the one before. With none, each line is an item."""
    marked = any(_MARK.match(each.strip()) for each in lines)
    tops: list[_Item] = []
    path: list[_Item] = []
    after_blank = False
    for line in lines:
        if not (text := " ".join(line.split())):
            after_blank = True
            continue
        mark, indent = _MARK.match(text), len(line) - len(line.lstrip())
        if path and not mark and _goes_on(text, indent, path[-1], marked, after_blank):
            path[-1].text += f" {text}"
        elif own := text[mark.end() if mark else 0 :]:
            item = _Item(own, (indent, _style(mark)))
            del path[_depth(item, path) :]
            (path[-1].children if path else tops).append(item)
            path.append(item)
        after_blank = False
    return iter(tops)


def _style(mark: re.Match[str] | None) -> str:
    """1.1 lies within 1."""
    return f"{mark.lastgroup}{len(re.findall(r'[0-9]+', mark[0]))}" if mark else ""


def _goes_on(text: str, indent: int, last: _Item, marked: bool, after_blank: bool) -> bool:
    if not marked:
        return text[0].islower() and not after_blank and not last.text.endswith((".", ";", ":")) and len(last.text) > 60
    is_opening = text.endswith(":") and indent <= last.level[0]
    return bool(last.level[1]) and not is_opening and (not after_blank or indent > last.level[0])


def _depth(item: _Item, path: list[_Item]) -> int:
    """How many of the items that are open it lies within."""
    if (same := next((at for at, each in enumerate(path) if each.level == item.level), None)) is not None:
        return same
    # " 9." stands further in than "10.", and is no deeper.
    near = (at for at, each in enumerate(path) if each.level[1] == item.level[1] and item.level[0] <= each.level[0] + 1)
    if (same := next(near, None)) is not None:
        return same
    if not (path and item.level[1]):
        return len(path) if path and item.level[0] > path[-1].level[0] + 1 else 0
    last = path[-1]
    is_within = item.level[0] > last.level[0] or last.text.endswith(":") or bool(last.level[1])
    return len(path) if is_within and item.level[0] >= last.level[0] else 0
