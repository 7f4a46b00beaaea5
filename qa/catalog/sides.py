"""The words for left and right, in English and Finnish."""

import re

SIDES = ("left", "right")

# In English "dx" is a diagnosis, so it is a side only in a Latin phrase.
_WORDS = {
    "left": r"left|lt\.?|l(?= breast)|l[ul]l|vase[nm]\w*|vas\.|sin\.|(?<=l\.)sin|(?<=l\. )sin|sinist\w+",
    "right": r"right|rt(?=\.? breast)\.?|r(?= breast)|r[uml]l|oike[ai](?!n\b|staan)\w*|oik\.|dex\."
    r"|dext(?:er|r[aiu][em]?)|(?:(?<=\bl\.)|(?<=\bl\. )|(?<=mamma )|(?<=mammae ))dx\.?",
}
_ANY = {side: re.compile(rf"\b(?:{words})(?!\w)", re.I) for side, words in _WORDS.items()}
_BOTH = re.compile(r"\b(bilatera\w+|both (breasts|lungs|kidneys|sides)|molem[mp]\w+|kumma\w+kin|l\.a\.)", re.I)


def sides_named(text: str) -> set[str]:
    return {side for side in SIDES if _ANY[side].search(text)}


def sides_meant(text: str) -> list[str]:
    """With "bilateral" read as both."""
    named = sides_named(text)
    return [side for side in SIDES if side in named or (not named and _BOTH.search(text))]
