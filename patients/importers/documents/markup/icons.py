"""Ticks and signs that are drawn, not typed."""

import re

from patients.importers.documents.markup.symbols import TICKED, UNTICKED
from patients.importers.documents.markup.tree import Element, number

_TICK_PICTURE = re.compile(r"(?<![a-z])(?:un|not[ _-]?)?(?:check|tick|select|radio|cross)(?:ed|box|mark)?(?![a-z])")
# In pixels. A picture of this size stands for a sign.
_ICON = 32
# Font Awesome's, Bootstrap's and Glyphicons' classes.
_ICON_CLASS = re.compile(r"\b(?:fa|bi|glyphicon)-([a-z-]+)")
_BOXES = dict.fromkeys(("square-o", "square", "unchecked", "circle-o"), UNTICKED) | dict.fromkeys(
    ("check", "check-square", "check-square-o", "square-check", "check-square-fill", "dot-circle-o", "ok"), TICKED
)


def drawn_box(element: Element) -> str:
    """Of an element that only a style sheet or a script makes a check box."""
    if (state := element.get("aria-checked")) and element.tag != "input" and element.find(".//input") is None:
        return {"true": TICKED, "false": UNTICKED}.get(state, "")
    if element.text or not (classes := element.get("class")):
        return ""
    return next((_BOXES[name] for name in _ICON_CLASS.findall(classes) if name in _BOXES), "")


def picture_sign(picture: Element) -> str:
    """A form's ticks, or a sign such as ≥, may be small pictures."""
    words, source = " ".join(picture.get("alt", "").split()), picture.get("src", "")
    file = "" if source.startswith("data:") else source.partition("?")[0].rpartition("/")[2].rpartition(".")[0]
    named = next((each for each in (words, file) if _TICK_PICTURE.search(each.lower())), "")
    is_icon = (
        1 < number(picture.get("height") or picture.get("width")) <= _ICON and number(picture.get("width")) <= _ICON
    )
    shown = (is_icon and words) or named
    return f"[picture: {shown}]" if shown else ""
