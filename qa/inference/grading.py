"""Grades a written answer against a known one, by its words and figures. It knows no synonyms."""

import re
from collections.abc import Sequence

from patients.search import english
from patients.search.words import fold
from qa.catalog.figures import figures, missing, without_figures
from qa.catalog.questions import UNKNOWN, common_label
from qa.catalog.words import content_words
from qa.inference.evidence import is_silent

# A quote is the known evidence if one has this share of the other's words.
SAME_PASSAGE = 0.8

_VERDICTS = {"yes": "yes", "kyllä": "yes", "no": "no", "ei": "no"}
_DENIALS = ("no", "not", "never", "without", "none", "ei", "ilman")
# How many words before a finding a denial can stand.
_REACH = 4
_TOKEN = re.compile(r"[^\W_]+")
_CLAUSE = re.compile(r"[,;] (?!\d{4}\b)|(?<=[a-z]{4})\. ", re.I)
# Such as T1c and 3B, whose digits are no figures.
_CODE = re.compile(r"\b(?:y?p(?=[TNM]))?([a-z]+\d+[a-z\d]*|\d[a-d])\b", re.I)


def expects_silence(expected: Sequence[str]) -> bool:
    return all(is_silent(each) or each == common_label(UNKNOWN, "fi") for each in expected)


def is_right(reply: str, expected: Sequence[str]) -> bool:
    """The reply must hold every item, in any of the spellings that `|` parts. It may hold more."""
    return all(any(_says(reply, spelling) for spelling in item.split("|") if spelling.strip()) for item in expected)


def is_evidence(quote: str, evidence: Sequence[str]) -> bool:
    """The quote must hold the known words, or else be much of them. A denial makes another passage."""
    own = set(_tokens(quote))
    for known in (set(_tokens(each)) for each in evidence):
        shared, differing = len(own & known), own ^ known
        alike = shared >= SAME_PASSAGE * len(known) or shared >= max(SAME_PASSAGE * len(own), len(known) / 3)
        if shared and alike and not (differing and differing <= set(_DENIALS)):
            return True
    return False


def _says(reply: str, wanted: str) -> bool:
    """Words that stand together must do so in the reply: "ER negative, PR positive" is not "ER positive"."""
    said, asked = _tokens(reply), _tokens(wanted)
    if len(asked) == 1 and asked[0] in _VERDICTS:
        return bool(said) and _VERDICTS.get(said[0]) == _VERDICTS[asked[0]]
    return all(any(_holds(clause, part) for clause in _CLAUSE.split(reply)) for part in _CLAUSE.split(wanted))


def _holds(reply: str, wanted: str) -> bool:
    said, asked = _tokens(reply), _tokens(wanted)
    codes = [{code.casefold() for code in _CODE.findall(text)} for text in (wanted, reply)]
    wanted, reply = _CODE.sub(" ", wanted), _CODE.sub(" ", reply)
    if not codes[0] <= codes[1] or missing(figures(wanted), figures(reply)):
        return False
    words = [word for word in content_words(without_figures(wanted)) if word not in _DENIALS]
    places = [[at for at, token in enumerate(said) if token in english.forms(word)] for word in words]
    denied = any(token in _DENIALS for token in asked)
    if not places:
        return not denied or any(token in _DENIALS for token in said)
    return all(places) and any(_is_denied(said, at) == denied for at in places[-1 if denied else 0])


def _is_denied(tokens: list[str], at: int) -> bool:
    return any(token in _DENIALS for token in tokens[max(0, at - _REACH) : at])


def _tokens(text: str) -> list[str]:
    return [fold(token) for token in _TOKEN.findall(text)]
