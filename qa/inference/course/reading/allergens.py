"""No list holds all that one can be allergic to, so the words around "allergy" are proposed."""

import re

from qa.catalog.vocabulary import Term, Vocabulary
from qa.catalog.words import content_words
from qa.inference.course.events import ALLERGY
from qa.inference.course.reading.source import Source

OFFERED_AT_ONCE = 8
# A shorter word is proposed only in capitals, as ASA is.
SHORTEST_ALLERGEN = 4

_ABBREVIATION = re.compile(r"\b[A-Z]{3}\b")


def allergens_in(source: Source) -> list[str] | None:
    """None if the passage has no word for an allergy. A list is read on for as long as it gives some."""
    (term, *_), text = source.vocabulary.of_group(ALLERGY), source.shown
    if term.is_within(text):
        text = _compounds_parted(text, term, source.vocabulary)
    named = [each for each in source.vocabulary.matches(text) if each.term.group == ALLERGY]
    if not named:
        return None
    own = {word for each in named for word in content_words(text[slice(*each.span)])}
    short = {word.lower() for word in _ABBREVIATION.findall(text)}
    before, after = text[: named[0].span[0]], text[named[0].span[1] :]
    words = dict.fromkeys([*content_words(after), *reversed(content_words(before))])
    possible = [word for word in words if (len(word) >= SHORTEST_ALLERGEN or word in short) and word not in own]
    chosen: list[str] = []
    for at in range(0, len(possible), OFFERED_AT_ONCE):
        offered, count = possible[at : at + OFFERED_AT_ONCE], len(chosen)
        while offered and (word := source.choose("What is the patient allergic to?", offered)[0]):
            chosen.append(word)
            offered.remove(word)
        if len(chosen) == count:
            break
    return chosen


def _compounds_parted(text: str, term: Term, vocabulary: Vocabulary) -> str:
    """Finnish writes "codeine allergy" as one word. One that is known whole, as "drug allergy" is, names no cause."""

    def parted(found: re.Match[str]) -> str:
        word = found[0]
        if not term.is_within(word):
            return word
        starts = (at for at in range(len(word)) if term in [each.term for each in vocabulary.matches(word[at:])])
        at = next(starts, 0)
        return f"{word[:at]} {word[at:]}"

    return re.sub(r"\w+", parted, text)
