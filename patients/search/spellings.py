"""British and American spellings of one word."""

import re

# Each pair is a British part and its American one, with what must stand before and after it.
_PARTS = [
    ("", "oe", "e", "dem|sophag|str[aior]"),
    ("rrh|pn|hom", "oe", "e", "[aiop]"),
    ("^c", "oe", "e", "li[ao]|lom"),
    ("oc", "oe", "e", "les?$"),
    ("^f", "oe", "e", "t(?:al|us|o|id)"),
    ("^am", "oe", "e", "b"),
    ("^h|[aeilnory]h", "ae", "e", "m(?!i[^n]|is|lo|m)"),
    (".[^aeo]", "ae", "e", "mi[ac]|mog"),
    ("^p|op", "ae", "e", "di"),
    ("gyn", "ae", "e", "c"),
    (".[^aeo]|^", "ae", "e", "sthe"),
    ("^c|oc", "ae", "e", "c[aou]|sar"),
    ("^f|def", "ae", "e", "c[aeou]"),
    ("^", "ae", "e", "tiol"),
    ("^n", "ae", "e", "v(?:us|i$|o[ci])"),
    ("...|^od", "our", "or", "(?:s|ed|ing|abl[ey]|ite|ful|less|al)?$"),
    ("cent|fib|lit|met|calib|tit|goit|theat", "re", "er", "s?$"),
    ("man", "oeuvre", "euver", ""),
    ("...[iy]|..ly", "s", "z", "e[drs]?$|ing$|ation"),
    ("sul", "ph", "f", "[aiou]"),
    ("leu", "c", "k", "o"),
    ("label|counsel|cancel|tunnel|signal|travel|model", "l", "", "ed|ing"),
    ("anal|catal|homol", "ogue", "og", "s?$"),
    ("program", "me", "", "s?$"),
]
_RULES = [
    (re.compile(f"({before}){one}(?={after})"), rf"\g<1>{other}")
    for before, british, american, after in _PARTS
    for one, other in ((british, american), (american, british))
]
# A word seldom differs in more than two places, and each doubles its spellings.
MOST = 16


def spellings(word: str) -> set[str]:
    """With the word itself, and mixed ones. A wrong guess is mostly no word, and so finds nothing."""
    found = {word}
    for part, other in _RULES:
        if len(found) < MOST and part.search(word):
            found |= {part.sub(other, each) for each in found}
    return found
