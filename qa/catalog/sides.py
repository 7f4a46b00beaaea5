"""Which breast a text is about, in English and Finnish."""

import re

SIDES = ("left", "right")

_WORDS = {"left": r"left|vase[nm]\w*|sin\.|sinist\w+", "right": r"right|oike[ai]\w*|dx\.?|dex\.|dext\w+"}
_BOTH = re.compile(r"\b(bilatera\w+|both breasts|molem[mp]\w+|kumma\w+kin|l\.a\.)", re.I)
_BREAST = r"(?:breast|mammae?|\w*mastectomy|lumpectomy|rin[tn]\w+|mastektomia\w*)\b"
_ANY = {side: re.compile(rf"\b(?:{words})(?!\w)", re.I) for side, words in _WORDS.items()}
_OF_BREAST = {
    side: re.compile(rf"\b(?:{words})[ -](?:\w+ ){{0,2}}?{_BREAST}|\b{_BREAST}[,:]? \(?(?:{words})(?!\w)", re.I)
    for side, words in _WORDS.items()
}


def only_breast(text: str) -> str:
    """The side, if the text names that breast and has no word at all for the other side. Otherwise empty."""
    named = [side for side in SIDES if _ANY[side].search(text)]
    return named[0] if len(named) == 1 and _OF_BREAST[named[0]].search(text) and not _BOTH.search(text) else ""


def breasts_named(text: str) -> list[str]:
    return [side for side in SIDES if _OF_BREAST[side].search(text)]
