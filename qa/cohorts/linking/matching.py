"""Concepts for a term that is not the name of any: those whose names say the same, or name a kind of it."""

import re

from qa.cohorts.linking.links import Concept
from qa.cohorts.linking.vocabulary import MOST_CANDIDATES, Vocabulary
from qa.cohorts.linking.wording import spellings, stems

MOST_KINDS = 25

# Most surgery does not have the word in its name, so the names that do would give far too low a count.
_CLASS_WORDS = frozenset(stems(
    "surgery operation infection injury trauma disease disorder cancer tumor therapy treatment procedure test "
    "screening examination scan imaging x ray radiography medication drug injection reaction pain problem complication "
    "history evaluation review removal insertion replacement"
))  # fmt: skip
_QUALIFIER = re.compile(r" (?:of|with|due to|to|in|by|using) |[,\[(]| \d")
_EXCLUSION = re.compile(r" (?:without|with no|not|except) .*")


def by_words(term: str, vocabulary: Vocabulary) -> list[Concept]:
    for words in dict.fromkeys(tuple(stems(form)) for form in spellings(term)):
        # A stem that ends in y is not a piece of its own plural.
        named = vocabulary.containing(word.removesuffix("y") for word in words)
        # The vaccine against influenza has the disease's name.
        candidates = [each for each in named if each.vocabulary != "CVX" or "vaccine" in words]
        if same := [concept for concept in candidates if sorted(stems(concept.name)) == sorted(words)]:
            return same
        if len(named) == MOST_CANDIDATES or len(set(words) - _CLASS_WORDS) < 2 * bool(_CLASS_WORDS & set(words)):
            continue
        kinds = [concept for concept in candidates if _is_kind_of(concept, words)]
        domains = {concept.domain for concept in kinds if len(words) > 1 or _leads(concept, words[0])}
        if 0 < len(kinds := [concept for concept in kinds if concept.domain in domains]) <= MOST_KINDS:
            return kinds
    return []


def _head(concept: Concept) -> list[str]:
    return stems(_QUALIFIER.split(_EXCLUSION.sub("", concept.name.lower()))[0])


def _is_kind_of(concept: Concept, words: tuple[str, ...]) -> bool:
    head = _head(concept)
    said = stems(_EXCLUSION.sub("", concept.name.lower()))
    return (
        set(words) <= set(said)
        and bool(set(words) & set(head))
        and not set(head) & _CLASS_WORDS - set(words) - {"injury"}
    )


def _leads(concept: Concept, word: str) -> bool:
    """Whether one word can stand for the name: "Fracture of rib" and "Penicillin V", but not "Smoke inhalation"."""
    head = _head(concept)
    return head == [word] or (head[0] == word and concept.domain in ("Drug", "Measurement") and len(head) == 2)
