"""Hides a patient's recorded names and identifiers in a text. It does not make the text anonymous."""

import re
from collections.abc import Callable

from patients.models import Patient

MASK = "█████"
# A Finnish personal identity code, whether or not it is the patient's identifier here.
_IDENTITY_CODE = r"\b(?i:\d{6}[-+A-FU-Y]\d{3}[0-9A-Y])\b"
_LETTER = r"[^\W\d_]"
_GRADATION = [
    *[("kk", "k"), ("pp", "p"), ("tt", "t"), ("nt", "nn"), ("lt", "ll"), ("rt", "rr"), ("mp", "mm"), ("nk", "ng")],
    *[("t", "d"), ("k", ""), ("p", "v")],
]
_ENDING = "(?i:[ei]?(?:n|t?t?[aä]|ll[aäe]|lt[aä]|ss[aä]|st[aä]|ksi|n[aä]|[aeiouyäö]n)(?:kin|kaan|kään)?|kin|kaan|kään)"
_FINNISH_MONTHS = (
    "tammi",
    "helmi",
    "maalis",
    "huhti",
    "touko",
    "kesä",
    "heinä",
    "elo",
    "syys",
    "loka",
    "marras",
    "joulu",
)


def masker(patient: Patient) -> Callable[[str], str]:
    words = {word for name in (patient.name, *patient.other_names) for word in re.findall(r"[^\W\d_]{2,}", name)}
    identifier = re.escape(patient.identifier)
    # A short identifier such as 12 is also a count or a size, and must not hide the very facts being judged.
    if len(patient.identifier) < 4:
        identifier = rf"(?:id|patient|potilas|no|nro)\W{{0,3}}{identifier}"
    patterns = [_IDENTITY_CODE, rf"(?<!\w)(?i:{identifier})(?!\w)", *map(_name_pattern, words)]
    aliases = patient.aliases.values_list("value", flat=True) if patient.pk else ()
    patterns += [rf"(?<!\w)(?i:{re.escape(value)})(?!\w)" for value in aliases if len(value) > 4]
    if born := patient.birth_date:
        day, month = rf"0?{born.day}", rf"0?{born.month}"
        named = rf"(?:{born:%b}|{_FINNISH_MONTHS[born.month - 1]})\w*"
        patterns += [
            rf"\b{born.year}-{month}-{day}\b",
            rf"\b(?:{day}[./]{month}|{month}/{day})[./]{born.year}\b",
            rf"\b(?i:{day}[a-z]{{0,2}}\W+(?:of )?{named}|{named}\W+{day}[a-z]{{0,2}})\W+{born.year}\b",
        ]
    pattern = re.compile("|".join(patterns))
    return lambda text: pattern.sub(MASK, text)


def _name_pattern(word: str) -> str:
    """Finnish inflects a name from within: Virtanen, Virtasen; Lahti, Lahden. Such forms need a capital."""
    name = word.lower()
    exact = rf"(?i:{re.escape(name)})" if len(name) > 3 else rf"(?:{name.capitalize()}|{name.upper()})"
    strong = {name, re.sub("nen$", "s", name), re.sub("i$", "e", name), re.sub("s$", "ks", name)}
    weak = {re.sub(rf"{a}([aeiouyäö])$", rf"{b}\1", stem) for stem in strong for a, b in _GRADATION}
    stems = [rf"{stem[0].upper()}(?i:{re.escape(stem[1:])})" for stem in strong | weak if len(stem) >= 3]
    inflected = rf"|(?:{'|'.join(stems)}){_ENDING}" if len(name) > 2 else ""
    return rf"(?<!{_LETTER})(?:{exact}{inflected})(?!{_LETTER})"
