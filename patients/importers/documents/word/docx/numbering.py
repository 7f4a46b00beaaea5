"""The labels that Word counts out for the paragraphs of its lists."""

import re
from itertools import islice

from patients.importers.documents.markup import Element
from patients.importers.documents.markup.labels import NO_LABEL, bullet, numeral
from patients.importers.documents.markup.tree import attribute, number
from patients.importers.documents.word.docx.styles import Styles, find, is_on, value

_STYLES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"}
_STYLES |= {"none": NO_LABEL, "bullet": NO_LABEL}
_LEVELS = 9
_LONGEST_LABEL = 200


class Numbering:
    def __init__(self, root: Element, styles: Styles) -> None:
        self._styles = styles
        self._lists = {attribute(each, "numId"): each for each in root.iterfind("{*}num")}
        self._shapes = {attribute(each, "abstractNumId"): each for each in root.iterfind("{*}abstractNum")}
        # Lists of one shape go on from each other's counts, unless one says where it starts.
        self._counts: dict[Element, dict[int, int]] = {}
        self._started: set[tuple[str, int]] = set()

    def label(self, paragraph: Element, style: str) -> str:
        """Call it once for each paragraph, in order."""
        sources = [find(each, "pPr/numPr") for each in (paragraph, *self._styles.chain(style))]
        name, stated = (next(filter(None, (value(each, key) for each in sources)), "") for key in ("numId", "ilvl"))
        if (shape := self._shape(name)) is None:
            return ""
        overrides = _by_level(self._lists[name], "lvlOverride")
        levels = _by_level(shape, "lvl")
        levels |= {depth: level for depth, each in overrides.items() if (level := find(each, "lvl")) is not None}
        depth = number(
            stated, next((depth for depth, each in levels.items() if value(each, "pStyle") == style != ""), 0)
        )
        if (level := levels.get(depth)) is None:
            return ""

        def start(depth: int) -> int:
            return number(value(overrides.get(depth), "startOverride") or value(levels.get(depth), "start"), 1)

        counts = self._counts.setdefault(shape, {})
        if (name, depth) not in self._started and value(overrides.get(depth), "startOverride"):
            counts.pop(depth, None)
        self._started.add((name, depth))
        counts[depth] = counts[depth] + 1 if depth in counts else start(depth)
        for other in levels:
            if other < depth:
                counts.setdefault(other, start(other))
            elif other > depth and depth < number(value(levels[other], "lvlRestart"), other):
                counts.pop(other, None)

        def written(found: re.Match[str]) -> str:
            other = int(found[1]) - 1
            form = "1" if is_on(level, "isLgl") else _STYLES.get(value(levels.get(other), "numFmt"), "1")
            return numeral(counts.get(other, start(other)), form, doubling=True)

        pattern = value(level, "lvlText")[:_LONGEST_LABEL]
        if value(level, "numFmt") == "bullet":
            return bullet(pattern, attribute(find(level, "rPr/rFonts"), "ascii"))
        return "" if is_on(level, "rPr/vanish") else re.sub(r"%([1-9])", written, pattern)

    def _shape(self, name: str) -> Element | None:
        shape = self._shapes.get(value(self._lists.get(name), "abstractNumId"))
        if linked := self._styles.chain(value(shape, "numStyleLink")):
            return self._shapes.get(value(self._lists.get(value(linked[0], "pPr/numPr/numId")), "abstractNumId"))
        return shape


def _by_level(parent: Element, name: str) -> dict[int, Element]:
    return {number(attribute(each, "ilvl")): each for each in islice(parent.iterfind(f"{{*}}{name}"), _LEVELS)}
