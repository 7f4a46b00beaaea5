"""Words for a value of any of CDA's data types."""

import re
from collections.abc import Mapping

from patients.importers.dates import standard_timestamp
from patients.importers.documents.markup import Element, own_text, tag, text_of
from patients.importers.standards.laboratory import FLAGS, interval

# The elements of a document's narrative by their IDs.
Narrative = Mapping[str, Element]

SIDE = re.compile(r"\b(?:left|right|bilateral|vasen|oikea)")

_NULLS = {"NA": "not applicable", "NASK": "not asked", "NAV": "not yet available", "MSK": "withheld", "TRC": "trace"}
_RELATIVES = {
    "MTH": "mother",
    "NMTH": "mother",
    "FTH": "father",
    "NFTH": "father",
    "SIS": "sister",
    "NSIS": "sister",
    "BRO": "brother",
    "NBRO": "brother",
    "DAU": "daughter",
    "DAUC": "daughter",
    "SON": "son",
    "SONC": "son",
}


def words(element: Element | None, narrative: Narrative) -> str:
    if element is None or element.get("representation") == "B64":
        return ""
    named = element.get("displayName", "").strip()
    if (value := element.get("value")) is not None:
        unit = element.get("unit") or (
            text_of(element.find("{*}originalText")) if tag(element) == "translation" else ""
        )
        stated = {"true": "yes", "false": "no"}.get(value, value) + ("" if unit in ("", "1") else f" {unit}")
        return f"{stated}, {named}" if named else stated
    low, high, above, below = (element.find(f"{{*}}{name}") for name in ("low", "high", "numerator", "denominator"))
    if bounds := interval(words(low, narrative), words(high, narrative), _is_open(low), _is_open(high)):
        return bounds
    if ratio := " / ".join(filter(None, (words(above, narrative), words(below, narrative)))):
        return ratio
    names = [named, text_of(element.find("{*}originalText"))]
    if not any(names):
        inner = (words(each, narrative) for each in element if tag(each) in ("translation", "center", "width"))
        names = [
            next(filter(None, inner), "")
            or " ".join(own_text(element).split())
            or pointed_at(element.find("{*}originalText"), narrative)
            or _bare(element)
        ]
    qualifiers = [
        f"{words(each.find('{*}name'), narrative)} {stated}".strip()
        for each in element.iterfind("{*}qualifier")
        if (stated := words(each.find("{*}value"), narrative))
    ]
    return ", ".join(dict.fromkeys(filter(None, [*names, *qualifiers])))


def pointed_at(text: Element | None, narrative: Narrative) -> str:
    reference = None if text is None else text.find("{*}reference")
    target = None if reference is None else narrative.get(reference.get("value", "").removeprefix("#"))
    return " ".join(text_of(target).split())


def absence(value: Element) -> str:
    """Why an element has no value, if it says."""
    return _NULLS.get(flavor, "not known") if (flavor := value.get("nullFlavor")) else ""


def relative(holder: Element) -> str:
    """Whom a section or a statement is about, if not the patient."""
    subject = holder.find("{*}subject/{*}relatedSubject")
    if subject is None:
        return ""
    code = subject.find("{*}code")
    role = "" if code is None else code.get("code", "")
    if role == "ONESELF" or subject.get("classCode") == "PAT":
        return ""
    return words(code, {}) or _RELATIVES.get(role, "another person")


def day(element: Element | None) -> str:
    value = "" if element is None else element.get("value", "")
    partial = re.fullmatch(r"(\d{4})(\d\d)?", value)
    return "-".join(filter(None, partial.groups())) if partial else str(standard_timestamp(value)[0] or "")


def _is_open(end: Element | None) -> bool:
    return end is not None and end.get("inclusive") == "false"


def _bare(element: Element) -> str:
    """A code with no name is given only where it is itself the finding."""
    code = element.get("code", "")
    if tag(element) == "interpretationCode":
        return FLAGS.get(code, code)
    return code if tag(element) in ("value", "targetSiteCode") and element.find(".//{*}reference") is None else ""
