"""How OpenDocument's text looks, and the labels of its lists."""

from functools import cache
from itertools import islice

from patients.importers.documents.markup import Element, tag
from patients.importers.documents.markup.labels import NO_LABEL, bullet, numeral
from patients.importers.documents.markup.tree import UNDERLINED, Look, attribute, emphasis, number

_LONGEST_CHAIN = 50
_LONGEST_AFFIX = 100


class Styles:
    def __init__(self, *roots: Element) -> None:
        """Of two styles with one name, the later root's counts."""

        def named(*names: str) -> list[Element]:
            return [each for root in roots for each in root.iterfind("*/*") if tag(each) in names]

        self._styles = {(attribute(each, "family"), attribute(each, "name")): each for each in named("style")}
        self._fonts = {attribute(each, "name"): attribute(each, "font-family") for each in named("font-face")}
        self._lists = {attribute(each, "name"): each for each in named("list-style")}
        for outline in named("outline-style"):
            self._lists[""] = outline
        self.properties = cache(self._properties)

    def look(self, family: str, name: str, outer: Look) -> Look:
        found = self.properties(family, name)
        lines = [found[key] for key in ("text-line-through-style", "text-line-through-type") if key in found]
        position = found.get("text-position", "").partition(" ")[0]
        height = {"super": 1, "sub": -1}.get(position, number(position))
        font = found.get("font-name", "")
        filled = found.get("background-color", "#ffffff").lower() not in ("#ffffff", "transparent")
        underline = found.get("text-underline-style", "solid" if outer.shift == UNDERLINED else "none")
        shift = ("sup" if height > 0 else "sub" if height else "") if position else outer.shift
        return Look(
            hidden=outer.hidden or found.get("display") in ("none", "false"),
            struck="none" not in lines if lines else outer.struck,
            shift=shift if shift in ("sup", "sub") else emphasis(underline != "none", filled and family == "text"),
            font=self._fonts.get(font) or font or found.get("font-family", outer.font),
            white=found["color"].lower() == "#ffffff" if "color" in found else outer.white,
            backed=outer.backed or filled,
        )

    def label(self, name: str, counts: list[int], start: str = "") -> str:
        """Counts one more item at the last of the `counts`, which are 0 before their first. No name is the outline."""
        levels = {number(attribute(each, "level")): each for each in islice(self._lists.get(name, ()), 10)}
        level = levels.get(len(counts))
        firsts = [number(attribute(levels.get(depth), "start-value"), 1) for depth in range(1, len(counts) + 1)]
        counts[-1] = number(start, counts[-1] + 1 if counts[-1] else firsts[-1])
        if level is None:
            return ""
        if sign := attribute(level, "bullet-char"):
            return bullet(sign, attribute(level.find("{*}text-properties"), "font-name"))
        numerals = [
            numeral(
                count or firsts[depth - 1],
                attribute(levels.get(depth), "num-format") or NO_LABEL,
                doubling=attribute(levels.get(depth), "num-letter-sync") == "true",
            )
            for depth, count in enumerate(counts, 1)
        ]
        shown = ".".join(filter(None, numerals[-number(attribute(level, "display-levels"), 1) :]))
        before, after = (attribute(level, key)[:_LONGEST_AFFIX] for key in ("num-prefix", "num-suffix"))
        return before + shown + after

    def _properties(self, family: str, name: str) -> dict[str, str]:
        found: dict[str, str] = {}
        for _ in range(_LONGEST_CHAIN):
            if (style := self._styles.get((family, name))) is None:
                break
            pairs = (pair for each in (style, *style) for pair in each.items())
            found = {str(key).rpartition("}")[2]: str(value) for key, value in pairs} | found
            found |= {"tab-stops": ""} if style.find("*/{*}tab-stops/*") is not None else {}
            name = attribute(style, "parent-style-name")
        return found
