"""A guess at whether words are negated, for where no model that can judge a passage is asked."""

import re

DENIALS = ("No", "Negative")
# Within a clause and a few words: "no evidence of invasive carcinoma", "radiotherapy was not given".
_DENIED_BEFORE = re.compile(
    r"\b(no|not|non|never|without|declined|refused|negative for|ei|eikä|ilman|kieltäytyi)[ -]+([\w+-]+ +){0,4}$", re.I
)
# With no limit to a word, one that holds many mentions would be read to its end for each.
_DENIED_AFTER = re.compile(r"\w{0,200}+( \w{1,200}+){0,2}? (was |is )?(not|declined|omitted|ei)\b(?! otherwise)", re.I)


def asserts(pattern: str, text: str) -> bool:
    return any(not is_negated(text, *found.span()) for found in re.finditer(pattern, text, re.I))


def is_negated(text: str, start: int, end: int) -> bool:
    return bool(_DENIED_BEFORE.search(text, max(0, start - 60), start) or _DENIED_AFTER.match(text, end))
