"""A question about how things are now is not answered by a passage that a later one has overtaken.

The surest passage is often the oldest: "on letrozole" reads as a plainer yes than "letrozole is stopped" reads as a no.
"""

import re
from dataclasses import dataclass

from qa.catalog.words import content_words, share_found, stems
from qa.inference.context import Context
from qa.inference.passages import Passage, newest_first

# How sure the model must be of an end, from a passage that names the subject, and from one that is only close to it.
ENDED, SURELY_ENDED = 0.6, 0.9
CLOSEST = 4
# A later list is the same one, edited, if it has this share of the other words.
SAME_LIST = 0.4
# What is left off a list has ended, or has been forgotten. No model can tell which.
LEFT_OFF = 0.5

_NOW = re.compile(
    r"\b(?:now|still|current\w*|present(?:ly)?$|at present|at the moment|any ?more|latest|these days"
    r"|nyt|nykyi\w+|tällä hetkellä|edelleen|yhä|vielä|enää|viimeisi\w+|uusi[nm]\w*)\b",
    re.I,
)
_EARLIER = re.compile(
    r"\b(?:ever|history|previous\w*|prior|past|former\w*|earlier|first|initial\w*|original\w*|before|when|(?:19|20)\d\d"
    r"|mention\w*|document\w*|record\w*|koskaan|aie\w+|aikaisem\w+|ennen|ensimmäi\w+|milloin)\b"
    r"|\bonko\b.*\w{2}(?:[nlrs][uy]t|t[uy])\b",  # the Finnish perfect
    re.I,
)
_VERB = re.compile(
    r"\b(?:(?P<present>is|are|does|do|onko|ovatko|käyttää\w*|saa(?:ko)?|tupakoiko)|was|were|did|has|have|had|oli\w*|sai\w*)\b",
    re.I,
)
_NO_SUBJECT = frozenset(stems("take takes taking receive receiving use uses using getting need needs daily day"))
# "No new metastases" says nothing of the old ones.
_NO_MORE = re.compile(
    r"\b(?:no|without|ei)\b[^,;]{0,20}\b(?:new|further|other|additional|uu[st]i?[ait]\w*|muita)\b[^,;]*", re.I
)
_ITEMS = re.compile(r"[,;]\s")


@dataclass(frozen=True)
class Change:
    passage: Passage
    chance: float
    left_off: bool = False


def is_asked(question: str) -> bool:
    """By its words for now, or else by the tense of its first verb."""
    verb = _VERB.search(question)
    if verb and not verb["present"]:
        return verb[0].lower() in ("has", "have") and bool(_NOW.search(question)) and not _EARLIER.search(question)
    return bool(verb or _NOW.search(question)) and not _EARLIER.search(question)


def subject_of(text: str, passage: Passage) -> str:
    """The words of a question or an answer for which the passage was taken."""
    own = set(stems(passage.text)) - _NO_SUBJECT
    return " ".join(dict.fromkeys(word for word in content_words(_NOW.sub("", text)) if stems(word)[0] in own))


def last_mention(context: Context, subject: str, passage: Passage) -> Passage | None:
    later = (each for each in context.index.passages if subject and each.place > passage.place)
    return max((each for each in later if share_found(subject, _told(each)) == 1), key=lambda p: p.place, default=None)


def ending(context: Context, subject: str, passage: Passage, least: float = ENDED) -> Change | None:
    """The later passage by which the subject has ended, if that is the last word on it."""
    if not subject:
        return None
    last, checker = last_mention(context, subject, passage) or passage, context.checker
    near = (each for each in context.index.closest(subject)[:CLOSEST] if each.place > last.place)
    # It may be told in other words, as "gave up cigarettes" is.
    words = set(stems(passage.text)) - _NO_SUBJECT
    akin = next((each for each in newest_first(near) if words.intersection(stems(_told(each)))), passage)
    for each, needed in ((akin, SURELY_ENDED), (last, least)):
        if each != passage and (chance := checker.has_ended(subject, each.flat)) >= needed:
            # Of "is she off it?", the passage tells of the end itself.
            return Change(each, chance) if checker.has_ended(subject, passage.flat) < ENDED else None
    return _left_off(context, subject, last)


def _left_off(context: Context, subject: str, last: Passage) -> Change | None:
    others = set(stems(last.text)) - set(stems(subject))
    lists = (each for each in context.index.passages if each.entry.when > last.entry.when and _is_list(each))
    edited = (each for each in lists if len(others & set(stems(each.text))) >= max(SAME_LIST * len(others), 2))
    newest = next(iter(newest_first(edited)), None) if _is_list(last) else None
    return Change(newest, LEFT_OFF, left_off=True) if newest and not share_found(subject, newest.text) else None


def _told(passage: Passage) -> str:
    return _NO_MORE.sub("", passage.text)


def _is_list(passage: Passage) -> bool:
    return len(_ITEMS.findall(passage.text)) >= 2
