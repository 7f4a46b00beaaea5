"""Whether a question is about how things are now. It goes by grammar, at which a small model is no good."""

import re
from enum import Enum, auto


class Tense(Enum):
    NOW = auto()
    # The newest there has been, which may be over.
    LATEST = auto()
    OTHER = auto()
    UNTOLD = auto()


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})\b", re.I)


NOW_WORDS = _any_of(
    r"now still current\w* presently at\spresent at\sthe\smoment any\s?more these\sdays "
    r"nyt nykyi\w+ tällä\shetkellä edelleen yhä vielä enää"
)
_LATEST = _any_of(r"latest last newest most\srecent viimeisi\w+ uusin uusimm\w+")
_EARLIER = _any_of(
    r"ever history previous\w* prior past former\w* earlier first initial\w* original\w* before when (?:19|20)\d\d "
    r"mention\w* document\w* record\w* koskaan aie\w+ aikaisem\w+ ennen ensimmäi\w+ milloin"
)
_PAST_VERB = _any_of(r"was were did had oli(?:ko|vat|vatko)? sai(?:ko|vat)?")
_PERFECT = _any_of("has have")
_PRESENT_VERB = _any_of(
    r"is are does do onko ovat(?:ko)? käyttää\w* saa(?:ko)? "
    r"(?:tupakoi|jatkuu|ottaa|sairastaa)(?:ko)? (?:mikä|mitkä|missä)\son"
)
_FINNISH_PARTICIPLE = _any_of(r"\w{2,30}(?:[nlrs][uy]t|[nlrs]eet|t[uy])")
_FINNISH_AUXILIARY = _any_of(r"onko ovatko (?:mikä|mitkä|missä)\son")


def tense_of(question: str) -> Tense:
    # In "Is she still on the drug that was begun at her last visit?", what comes first decides.
    opening, *past = _PAST_VERB.split(question, maxsplit=1)
    if NOW_WORDS.search(opening) and (not past or _PRESENT_VERB.search(opening)):
        return Tense.NOW
    if _LATEST.search(question) and not _EARLIER.search(question):
        return Tense.LATEST
    if past:
        return Tense.OTHER
    is_perfect = _PERFECT.match(question) or (
        _FINNISH_AUXILIARY.search(question) and _FINNISH_PARTICIPLE.search(question)
    )
    if is_perfect or _EARLIER.search(question):
        return Tense.OTHER
    if _PRESENT_VERB.search(question):
        return Tense.NOW
    return Tense.OTHER if _PERFECT.search(question) else Tense.UNTOLD
