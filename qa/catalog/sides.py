"""Which breast a text is about, in English and Finnish."""

import re

SIDES = ("left", "right")

_BREAST = r"(?:breast|mammae?|\w*mastectomy|lumpectomy|rin[tn](?!ake|aran|alas)\w+|mastektomia\w*)\b"
# In English "dx" is a diagnosis, so it is a side only in a Latin phrase.
_WORDS = {
    "left": r"left|lt\.?|l(?= breast)|vase[nm]\w*|vas\.|sin\.|(?<=l\.)sin|(?<=l\. )sin|sinist\w+",
    "right": r"right|rt(?=\.? breast)\.?|r(?= breast)|oike[ai](?!n\b|staan)\w*|oik\.|dex\.|dext(?:er|r[aiu][em]?)"
    r"|(?:(?<=\bl\.)|(?<=\bl\. )|(?<=mamma )|(?<=mammae ))dx\.?",
}
_BOTH = re.compile(
    r"\b(bilatera\w+|breasts|contralateral|(other|opposite|either|each) breast|molem[mp]\w+|kumma\w+kin|l\.a\."
    r"|rinnat|rin[tn]oj\w+|rinnoi\w+|toi[ns]\w+ rin[tn]|vastakkai\w+|kontralater\w+)",
    re.I,
)
_SITE = r"(?:axill\w+|kainalo\w*)"
_LABEL = r"(?:laterality|side|puoli|puolisuus)\W*:\W*"
_ANY = {side: re.compile(rf"\b(?:{words})(?!\w)", re.I) for side, words in _WORDS.items()}
_OF_BREAST = {
    side: re.compile(
        rf"\b(?:{words})[ )-]+(?:\w+ ){{0,2}}?{_BREAST}"
        rf"|\b{_BREAST}(?:(?:\W{{1,2}}\w+){{1,3}},)?[ ,:(-]{{1,3}}(?:l\. ?)?(?:{words})(?!\w)",
        re.I,
    )
    for side, words in _WORDS.items()
}
_OF_SPECIMEN = {
    side: re.compile(rf"\b(?:{words}) {_SITE}|\b{_SITE},? (?:{words})(?!\w)|\b{_LABEL}(?:{words})(?!\w)", re.I)
    for side, words in _WORDS.items()
}


def sides_named(text: str) -> set[str]:
    return {side for side in SIDES if _ANY[side].search(text)}


def only_breast(text: str) -> str:
    """The side, if the text names that breast and has no word at all for the other side. Otherwise empty."""
    named = list(sides_named(text))
    return named[0] if len(named) == 1 and _OF_BREAST[named[0]].search(text) and not _BOTH.search(text) else ""


def breasts_named(text: str) -> list[str]:
    """An axilla, or a form's "Laterality: left", names the breast of its side where none is named outright."""
    outright = [side for side in SIDES if _OF_BREAST[side].search(text)]
    return outright or [side for side in SIDES if _OF_SPECIMEN[side].search(text)]
