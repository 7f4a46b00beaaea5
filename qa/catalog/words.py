"""The words of a text that carry its subject, in a form that gets over most English and Finnish endings."""

import re

from patients.search.words import fold

STEM_LENGTH = 6

_WORD = re.compile(r"[^\W\d_]+")
_EMPTY_WORDS = frozenset(
    "a about after all also an and any are as at be been before being but by can could did do does done for from get "  # noqa: SIM905
    "got had has have he her him his how i if in is it its many me much of on or patient patients record s she since "
    "so that the their them then there they this to was we were what when where which who why will with would you "
    "yes no entä hän hänellä hänelle hänen ja jo joka kuinka kyllä mikä miksi milloin millä minä minkä missä "
    "mitkä mitä montako ole oli oliko ollut on onko ovat potilaalla potilaalle potilaan potilas sai saiko se sekä "
    "sen tai vai ei".split()
)
_ENDING = re.compile(r"(?<=\w{3})(ing|ers?|e[sd]?|ies|[sy])$")


def content_words(text: str) -> list[str]:
    """Figures are left out: `figures` compares those by their value."""
    return [word for word in map(fold, _WORD.findall(text)) if word not in _EMPTY_WORDS]


def stems(text: str, length: int = STEM_LENGTH) -> list[str]:
    return [_ENDING.sub("", word)[:length] for word in content_words(text)]


def share_found(text: str, within: str) -> float:
    """How many of the text's stems stand in the other. With none, all do."""
    wanted = set(stems(text))
    return len(wanted & set(stems(within))) / len(wanted) if wanted else 1.0
