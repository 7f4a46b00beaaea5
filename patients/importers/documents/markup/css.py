"""Applies a page's own styles, as far as they hide text or change what it says."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from math import comb
from typing import Any, NamedTuple

import cssselect2
import tinycss2
from tinycss2.color3 import parse_color

from patients.importers.documents.markup import placed, tree
from patients.importers.documents.markup.labels import NO_LABEL
from patients.importers.documents.markup.symbols import in_font
from patients.importers.documents.markup.tree import COMPUTED, INVISIBLE, MARK, SHIFT, STRUCK, Element, storable, tag
from patients.importers.rows import UnreadableFile

_TOO_COMPLEX = "The page's styles are too many or too complex to be applied."
_MOST_SELECTORS = 10_000
# A selector of several parts is tried against every choice among an element's ancestors.
_MOST_CHOICES = 1_000_000
# Each shorthand, and the part of it that matters here.
_SHORTHANDS = {
    "text-decoration-line": "text-decoration",
    "list-style-type": "list-style",
    "font-family": "font",
    "background-color": "background",
    "max-height": "height",
    "overflow-y": "overflow",
}
_PROPERTIES = {"display", "visibility", "opacity", "font-size", "color", "vertical-align", "white-space", "content"}
_PROPERTIES |= {
    "mso-hide",
    "background-image",
    "position",
    "left",
    "top",
    "text-indent",
    "float",
    *_SHORTHANDS.values(),
}
_ATTRIBUTES = {"face": "font", "color": "color", "text": "color", "bgcolor": "background"}
_LISTS = {"decimal": "1", "decimal-leading-zero": "01", "lower-roman": "i", "upper-roman": "I"}
_LISTS |= {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
_LISTS |= dict.fromkeys(("none", "disc", "circle", "square"), NO_LABEL)
_INLINE = ("span", "font", "label", "b", "strong", "i", "em", "small")
_NO_FILL = ("", "none", "transparent", "white", "#fff", "#ffffff")
_ZERO = re.compile(r"(?:0*+\.)?0++[a-z%]*")
_OFF_PAGE = re.compile(r"-\d{4,}")

# Whether it is important, its property and its value.
_Declaration = tuple[bool, str, str]


class _Inherited(NamedTuple):
    invisible: bool = False
    sizeless: bool = False
    font: str = ""
    colour: str = "black"
    background: str = "white"


def apply(root: Element) -> None:
    try:
        _apply(root)
    except RecursionError:
        raise UnreadableFile(_TOO_COMPLEX) from None


def _apply(root: Element) -> None:
    sheets = [sheet.text or "" for sheet in root.iter("style") if _on_screen(sheet.get("media", ""))]
    depth = _depth(root) if sheets else 0
    rules = [rule for sheet in sheets for rule in _rules(tinycss2.parse_stylesheet(sheet, True, True), depth)]
    if len(rules) > _MOST_SELECTORS:
        raise UnreadableFile(_TOO_COMPLEX)
    matched: dict[tuple[Element, str | None], list[_Declaration]] = {}
    if rules:
        matcher = cssselect2.Matcher()
        for selector, declarations in rules:
            matcher.add_selector(selector, declarations)
        for wrapper in cssselect2.ElementWrapper.from_html_root(root).iter_subtree():
            for *_, pseudo, declarations in matcher.match(wrapper):
                matched.setdefault((wrapper.etree_element, pseudo), []).extend(declarations)
    # A style sheet that is not fetched may give white text its background.
    linked = any("stylesheet" in link.get("rel", "").lower() for link in root.iter("link"))
    _style(root, _Inherited(background="" if linked else "white"), matched)


def _depth(element: Element) -> int:
    return 1 + max(map(_depth, element), default=0)


def _on_screen(media: str) -> bool:
    return any(re.fullmatch(r"(only )?(screen|all)|", each.strip().lower()) for each in media.split(","))


def _rules(nodes: Iterable[Any], depth: int, in_media: bool = False) -> Iterator[tuple[Any, tuple[_Declaration, ...]]]:
    for node in nodes:
        if node.type == "qualified-rule" and (declarations := _declarations(tinycss2.serialize(node.content))):
            parts = max(len(each.split()) for each in tinycss2.serialize(node.prelude).split(","))
            if parts > 50 or comb(depth, min(parts, depth // 2)) > _MOST_CHOICES * depth:
                raise UnreadableFile(_TOO_COMPLEX)
            # A browser too passes over a rule that it does not understand.
            with suppress(cssselect2.SelectorError):
                yield from ((each, declarations) for each in cssselect2.compile_selector_list(node.prelude))
        elif node.type == "at-rule" and node.lower_at_keyword == "media" and not in_media:
            shown = node.content if _on_screen(tinycss2.serialize(node.prelude)) else None
            yield from _rules(tinycss2.parse_rule_list(shown or [], True, True), depth, in_media=True)


@lru_cache(maxsize=256)
def _declarations(block: str) -> tuple[_Declaration, ...]:
    return tuple(
        (each.important, name, value if name == "content" else value.lower())
        for each in tinycss2.parse_blocks_contents(block, True, True)
        if each.type == "declaration"
        if (name := _SHORTHANDS.get(each.lower_name, each.lower_name)) in _PROPERTIES
        if (value := tinycss2.serialize(each.value).strip())
    )


def _cascade(declarations: Iterable[_Declaration]) -> dict[str, str]:
    return {name: value for _, name, value in sorted(declarations, key=lambda each: each[0])}


def _style(
    element: Element, outer: _Inherited, matched: dict[tuple[Element, str | None], list[_Declaration]]
) -> placed.Place | None:
    """Gives the element's place, if it has one."""
    style = {name: value.lower() for key, name in _ATTRIBUTES.items() if (value := element.get(key))}
    style |= _cascade([*matched.get((element, None), ()), *_declarations(element.get("style", ""))])
    own = _inherit(style, outer) if style else outer
    if style:
        _set_attributes(element, style)
    children = list(element)
    if own.invisible or own.sizeless or own.font:
        element.text = _shown(element.text, own)
        for child in children:
            child.tail = _shown(child.tail, own)
        if own.invisible and tag(element) in ("input", "select", "img"):
            element.set("hidden", "")
    if len(places := {child: place for child in children if (place := _style(child, own, matched))}) > 1:
        placed.arrange(element, places)
    for pseudo in ("before", "after"):
        if (element, pseudo) in matched:
            _generate(element, pseudo, _cascade(matched[element, pseudo]), own)
    # Marks pass down to all that is inside, but a colour may be set again there.
    if _blends(own) and not any(each.get("style") or each.get("class") or each.get("color") for each in children):
        element.set(MARK, element.get(MARK) or INVISIBLE)
    return placed.place_of(style)


def _inherit(style: dict[str, str], outer: _Inherited) -> _Inherited:
    background = "" if "background-image" in style else style.get("background", "none")
    return _Inherited(
        invisible=style["visibility"] in ("hidden", "collapse") if "visibility" in style else outer.invisible,
        sizeless=bool(_ZERO.fullmatch(style["font-size"])) if "font-size" in style else outer.sizeless,
        font=_symbol_font(style["font"]) if "font" in style else outer.font,
        colour=style.get("color", outer.colour),
        background=outer.background if background in ("none", "transparent") else background,
    )


def _symbol_font(value: str) -> str:
    found = re.search(r"""(?:^|["']|\d\S{0,40} )(symbol|webdings|wingdings(?: [23])?)["']?$""", value.partition(",")[0])
    return found[1] if found else ""


@lru_cache(maxsize=256)
def _blends(look: _Inherited) -> bool:
    colour = parse_color(look.colour)
    return isinstance(colour, tuple) and (colour[3] == 0 or colour == parse_color(look.background))


def _set_attributes(element: Element, style: dict[str, str]) -> None:
    def value(name: str) -> str:
        return style.get(name, "")

    offsets = ("text-indent", *(("left", "top") if value("position") in ("absolute", "fixed") else ()))
    # A page hides a check box to draw its own in that place.
    if element.get("type") not in ("checkbox", "radio") and (
        value("display") == "none"
        or value("mso-hide") == "all"
        or _ZERO.fullmatch(value("opacity"))
        or (_ZERO.fullmatch(value("height")) and value("overflow") == "hidden")
        or any(_OFF_PAGE.match(value(name)) for name in offsets)
        or (value("visibility") == "collapse" and tag(element) in ("tr", "col"))
    ):
        element.set("hidden", "")
    if "line-through" in value("text-decoration"):
        element.set(MARK, STRUCK)
    underlined, filled = "underline" in value("text-decoration"), value("background") not in _NO_FILL
    emphasis = tree.emphasis(underlined, filled) if tag(element) in _INLINE else ""
    if shift := {"super": "sup", "sub": "sub"}.get(value("vertical-align"), emphasis):
        element.set(SHIFT, shift)
    # Boxes stand apart, though no space is typed between them: `1` and `2 mm` are not 12 mm.
    floats = value("float") in ("left", "right") or value("position") in ("absolute", "fixed")
    if floats or value("display") in ("inline-block", "table-cell"):
        element.set(tree.EDGE, " ")
    elif value("display") in ("block", "flex", "grid", "list-item", "table-row") and tag(element) in _INLINE:
        element.set(tree.EDGE, element.get(tree.EDGE) or "\n")
    for child in element if value("display").endswith(("flex", "grid")) else ():
        child.set(tree.EDGE, " ")
    if value("white-space").startswith(("pre", "break-spaces")):
        element.set("wrap", "pre")
    kind = next((_LISTS[word] for word in value("list-style").split() if word in _LISTS), None)
    if kind and tag(element) in ("ol", "ul", "li"):
        element.set("type", kind)


def _shown(text: str | None, look: _Inherited) -> str:
    return "" if look.invisible or look.sizeless else storable(in_font(text or "", look.font))


def _generate(element: Element, pseudo: str, style: dict[str, str], outer: _Inherited) -> None:
    """A style may put a unit, a sign or a tick before or after an element's text."""
    tokens = tinycss2.parse_component_value_list(style.get("content", ""))
    text = ""
    for token in [] if style.get("display") == "none" else tokens:
        if token.type == "string":
            text += token.value
        elif token.type == "function" and token.lower_name == "attr":
            text += str(dict(element.items()).get(tinycss2.serialize(token.arguments).strip(), ""))
        elif token.type == "function" and token.lower_name.startswith("counter"):
            element.set(COMPUTED, "")
    text = _shown(text, _inherit(style, outer))
    if pseudo == "before":
        element.text = text + storable(element.text or "")
    elif text:
        element.append(element.makeelement("span"))
        element[-1].text = text
