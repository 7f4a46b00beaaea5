"""Hides a patient's recorded names and identifiers in a text. It does not make the text anonymous."""

import re
from collections.abc import Callable

from patients.models import Patient

MASK = "█████"
# A Finnish personal identity code, whether or not it is the patient's identifier here.
_IDENTITY_CODE = r"\b\d{6}[-+A-FU-Y]\d{3}[0-9A-Y]\b"


def masker(patient: Patient) -> Callable[[str], str]:
    words = {word for name in (patient.name, *patient.other_names) for word in re.findall(r"[^\W\d_]{2,}", name)}
    identifier = re.escape(patient.identifier)
    # A short identifier such as 12 is also a count or a size, and must not hide the very facts being judged.
    if len(patient.identifier) < 4:
        identifier = rf"(?:id|patient|potilas|no|nro)\W{{0,3}}{identifier}"
    patterns = [_IDENTITY_CODE, rf"(?<!\w)(?i:{identifier})(?!\w)", *map(_name_pattern, words)]
    if born := patient.birth_date:
        day, month = rf"0?{born.day}", rf"0?{born.month}"
        patterns += [
            rf"\b{born.year}-{month}-{day}\b",
            rf"\b(?:{day}[./]{month}|{month}/{day})[./]{born.year}\b",
            rf"\b(?i:{day}\W+{born:%b}\w*|{born:%b}\w*\W+{day})\W+{born.year}\b",
        ]
    pattern = re.compile("|".join(patterns))
    return lambda text: pattern.sub(MASK, text)


def _name_pattern(word: str) -> str:
    """Finnish inflects names from the stem on: Virtanen, Virtasen; Matti, Matille. Such forms need a capital."""
    name = word.lower()
    exact = rf"\b(?i:{re.escape(name)})\b" if len(name) > 3 else rf"\b(?:{name.capitalize()}|{name.upper()})\b"
    if len(name) < 3:
        return exact
    stems = {name, re.sub("nen$", "s", name), re.sub("[is]$", "", name), re.sub("ki$", "e", name)}
    for strong, weak in (
        ("kk", "k"),
        ("pp", "p"),
        ("tt", "t"),
        ("nt", "nn"),
        ("lt", "ll"),
        ("t", "d"),
        ("k", ""),
        ("p", "v"),
    ):
        stems.add(re.sub(rf"{strong}([aeiouyäö])$", rf"{weak}\1", name))
    forms = "|".join(rf"{stem[0].upper()}(?i:{re.escape(stem[1:])})" for stem in stems if len(stem) >= 3)
    endings = "(?i:(?:e|kse|ee|de|te)?(?:n|t?t?[aä]|ll[aäe]|lt[aä]|ss[aä]|st[aä]|ksi|n[aä]|[aeiouyäö]n)?)"
    return rf"{exact}|\b(?:{forms}){endings}\b"
