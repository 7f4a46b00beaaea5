"""The labels of list items. A style is written as HTML's `type`: 1, a, A, i or I; 01 has a leading zero."""

from patients.importers.documents.markup.symbols import TICKED, UNTICKED, in_font
from patients.importers.documents.markup.tree import Element, number, tag

NO_LABEL = "none"

_CDA_STYLES = {"LittleAlpha": "a", "BigAlpha": "A", "LittleRoman": "i", "BigRoman": "I"}
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5}
_ROMAN |= {"iv": 4, "i": 1}


def numeral(count: int, style: str, doubling: bool = False) -> str:
    """After z come aa and ab, or with `doubling`, as in Word, aa and bb."""
    if style == NO_LABEL:
        return ""
    if style not in ("a", "A", "i", "I") or not 0 < count < 4000:
        return str(count).zfill(2 if style == "01" else 1)
    letters = ""
    if style in "iI":
        for sign, value in _ROMAN.items():
            times, count = divmod(count, value)
            letters += sign * times
    else:
        before, last = divmod(count - 1, 26)
        letter = chr(ord("a") + last)
        letters = (letter * before if doubling else numeral(before, "a") if before else "") + letter
    return letters.upper() if style.isupper() else letters


def bullet(sign: str, font: str) -> str:
    """A bullet says nothing, unless it is a check box."""
    shown = in_font(sign.strip(), font)
    return shown if shown in (TICKED, UNTICKED, "☐", "☑", "☒") else ""


def item_labels(listing: Element) -> dict[Element, str]:
    """Of HTML's lists and CDA's."""
    ordered = tag(listing) == "ol" or listing.get("listType") == "ordered"
    coded = (_CDA_STYLES[code] for code in listing.get("styleCode", "").split() if code in _CDA_STYLES)
    style = listing.get("type") or next(coded, "1" if ordered else NO_LABEL)
    items = [each for each in listing if tag(each) in ("li", "item") and each.get("hidden") is None]
    step = 1 if listing.get("reversed") is None else -1
    count = number(listing.get("start"), 1 if step > 0 else len(items))
    labels = {}
    for item in items:
        count = number(item.get("value"), count)
        if (own := item.get("type", style)) in ("1", "01", "a", "A", "i", "I"):
            labels[item] = f"{numeral(count, own)}. "
        count += step
    return labels
