"""How a run of Word's text looks, from its own properties and its styles."""

import re
from functools import cache

from patients.importers.documents.markup import Element, tag
from patients.importers.documents.markup.symbols import in_font
from patients.importers.documents.markup.tree import Look, attribute, emphasis, number

Properties = dict[str, str]

_OFF = ("0", "false", "off")
_NO_COLOUR = ("", "auto", "none", "ffffff", "white")
# Set in both a paragraph's style and a character's, these cancel out.
_TOGGLES = ("vanish", "strike")
_LONGEST_CHAIN = 50


def value(parent: Element | None, path: str, default: str = "") -> str:
    return attribute(find(parent, path), "val", default)


def find(parent: Element | None, path: str) -> Element | None:
    return None if parent is None else parent.find("{*}" + path.replace("/", "/{*}"))


def is_on(parent: Element | None, path: str) -> bool:
    return (found := find(parent, path)) is not None and attribute(found, "val") not in _OFF


def is_filled(parent: Element | None, path: str) -> bool:
    shading = find(parent, path)
    return attribute(shading, "fill").lower() not in _NO_COLOUR or attribute(shading, "val") not in ("", "clear", "nil")


class Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {attribute(style, "styleId"): style for style in root.iterfind("{*}style")}
        self._defaults = _properties(find(root, "docDefaults/rPrDefault/rPr"))
        usual = (name for name, style in self._styles.items() if attribute(style, "default") in ("1", "true"))
        self.usual = next((name for name in usual if attribute(self._styles[name], "type") == "paragraph"), "")
        self._inherited = cache(self._inherit)

    def chain(self, name: str) -> list[Element]:
        """A style and those that it is based on."""
        styles: list[Element] = []
        while name in self._styles and len(styles) < _LONGEST_CHAIN:
            styles.append(self._styles[name])
            name = value(styles[-1], "basedOn")
        return styles

    def look(self, own: Element | None, paragraph_style: str, outer: Look, text: str = "") -> Look:
        direct = _properties(own)
        paragraph, character = self._inherited(paragraph_style), self._inherited(direct.get("rStyle", ""))
        cancelled = {key: "0" for key in _TOGGLES if _on(paragraph, key) and _on(character, key)}
        found = self._defaults | paragraph | character | cancelled | direct
        # Whole lines are raised for their looks, but a raised number is a power.
        raised = number(found.get("position")) > 1 and text.lstrip("-−").isdigit()
        # A run has one font for ASCII and another for the other letters.
        other = found.get("hAnsi", "")
        signs = not re.search(r"[!-~]", text) and in_font(text, other) != text
        marked = emphasis(found.get("u", "none") != "none", found.get("highlight", "") not in _NO_COLOUR)
        return Look(
            hidden=outer.hidden or _on(found, "vanish") or "del" in direct or "moveFrom" in direct,
            struck=_on(found, "strike") or _on(found, "dstrike"),
            shift={"superscript": "sup", "subscript": "sub"}.get(
                found.get("vertAlign", ""), "sup" if raised else marked
            ),
            font=other if signs else found.get("ascii", ""),
            white=found.get("color", "").lower() == "ffffff",
            backed=outer.backed or _on(found, "shd") or found.get("highlight", "") not in _NO_COLOUR,
        )

    def _inherit(self, name: str) -> Properties:
        found: Properties = {}
        for style in reversed(self.chain(name)):
            found |= _properties(find(style, "rPr")) | ({"shd": "1"} if is_filled(style, "pPr/shd") else {})
        return found


def _on(found: Properties, key: str) -> bool:
    return found.get(key, "0") not in _OFF


def _properties(run: Element | None) -> Properties:
    found = {}
    for each in () if run is None else run:
        name = tag(each)
        if name == "shd":
            found[name] = str(int(is_filled(run, name)))
        elif name != "rFonts":
            found[name] = attribute(each, "val")
        else:
            fonts = {key: attribute(each, f"{key}Theme") or attribute(each, key) for key in ("ascii", "hAnsi")}
            found |= {key: font for key, font in fonts.items() if font}
    return found
