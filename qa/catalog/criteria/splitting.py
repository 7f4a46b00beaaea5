"""Parts pasted criteria by their layout: headings, bullets, numbers and indents. No word of them is lost."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from qa.catalog.criteria import layout
from qa.catalog.criteria.layout import MARK
from qa.catalog.criteria.sections import opens_the_list, sections_of

# Those of the template that many sponsors' protocols share.
_SUBHEADING = re.compile(
    r"age|sex|weight|informed consent|type of (?:participant|subject) and disease characteristics|medical conditions"
    r"|prior/concomitant therapy|prior/concurrent clinical study experience|diagnostic assessments",
    re.I,
)


@dataclass(frozen=True)
class Pasted:
    text: str
    exclusion: bool
    # An earlier one opens a list whose end the layout does not show, so this may be only one of its alternatives.
    after_opening: bool = False


@dataclass(frozen=True)
class Split:
    criteria: list[Pasted]
    # Whether any heading said which are exclusions.
    headed: bool
    # Lines that seem to be no criteria, for a person to see.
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
    sections, passed_over = sections_of(layout.cleaned(text))
    criteria = []
    for section in sections:
        is_marked = any(MARK.match(each.strip()) for each in section.lines)
        subheadings = [each for each in section.lines if is_marked and _SUBHEADING.fullmatch(each.strip())]
        lines = layout.mended([each for each in section.lines if each not in subheadings], section.exclusion)
        first, *others = [each for each in lines if each.strip()] or [""]
        if others and opens_the_list(first.strip(), section.exclusion) and not MARK.match(first.strip()):
            passed_over.append(first)
            lines.remove(first)
        passed_over += subheadings
        after_opening = False
        for item in _items(lines):
            words = f"{section.only}: {item.whole}" if section.only else item.whole
            criteria.append(Pasted(words, section.exclusion, after_opening))
            after_opening = after_opening or words.endswith(":")
    headed = any(each.exclusion for each in sections)
    return Split(criteria, headed, [" ".join(each.split()) for each in passed_over])


def parts_of(criterion: str) -> list[str]:
    """For a person who has asked to part one at its semicolons. Each part keeps the opening words."""
    first, *others = (each.strip() for each in re.split(r";(?![^()]*\))", criterion))
    opening, colon, first = first.rpartition(": ")
    return [f"{opening}{colon}{each}" for each in (first, *others) if each]


def _items(lines: list[str]) -> Iterator[_Item]:
    """With marks, a line that has none goes on from the one before. With none, each line is an item."""
    marked = any(MARK.match(each.strip()) for each in lines)
    tops: list[_Item] = []
    path: list[_Item] = []
    after_blank = False
    for line in lines:
        if not (text := " ".join(line.split())):
            after_blank = True
            continue
        mark, indent = MARK.match(text), len(line) - len(line.lstrip())
        if path and marked and not mark and _goes_on(text, indent, path[-1], after_blank):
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


def _goes_on(text: str, indent: int, last: _Item, after_blank: bool) -> bool:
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
