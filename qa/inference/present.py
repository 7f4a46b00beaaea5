"""A question about how things are now is not answered by a passage that a later one has overtaken.

The surest passage is often the oldest: "on letrozole" reads as a plainer yes than "letrozole is stopped" reads as a no.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from qa.catalog.figures import without_figures
from qa.catalog.tense import NOW_WORDS
from qa.catalog.words import content_words, stems
from qa.inference import yes_no
from qa.inference.context import Context
from qa.inference.passages import Passage, newest_first

# How sure the model must be of an end, from a passage that names the subject, and from one that is only close to it.
MAY_HAVE_ENDED, ENDED, SURELY_ENDED = 0.4, 0.6, 0.9
CLOSEST = 4
# The score of an answer on which the record is divided.
DOUBTED = 0.5
# Letters of a word that count. With fewer, hydrocortisone would be hydrochlorothiazide.
NAME_LENGTH = 9
# A word of so many letters is also meant with a case ending, as Marevan is by "Marevania".
INFLECTED_LENGTH = 6

_NO_SUBJECT = frozenset(
    stems("take taking receive receiving use using getting need daily day week twice once dose mg mcg g kg ml iu")
)
# "No new metastases" says nothing of the old ones.
_NOTHING_NEW = re.compile(
    r"\b(?:no|without|ei)\b[^,;]{0,20}\b(?:new|uusia|uutta)\b(?:(?!\b(?:and|but|ja)\b)[^,;])*", re.I
)
_MEDICATION = re.compile(
    r"(?:(?:current|active|home|regular|discharge|nykyinen|nykyiset|säännöllinen) )?"
    r"(?:medications?|medicines|meds|drugs|lääkitys|lääkkeet)\s*:",
    re.I,
)


@dataclass(frozen=True)
class Change:
    """One that is not `sure` is only shown against the answer."""

    passage: Passage
    chance: float
    sure: bool
    left_off: bool = False


def subject_of(text: str, passage: Passage) -> str:
    """The words of a question or an answer for which the passage was taken."""
    own, bases = _names(passage.text), [each for each in content_words(passage.text) if len(each) >= INFLECTED_LENGTH]
    words = (
        word if _names(word) & own else next(filter(word.startswith, bases), word)
        for word in content_words(NOW_WORDS.sub("", without_figures(text)))
    )
    return " ".join(dict.fromkeys(word for word in words if _names(word) & own))


def ending(
    context: Context, subject: str, passage: Passage, affirms: Callable[[Passage], bool], least: float = ENDED
) -> Change | None:
    """The later passage by which the subject has ended, unless one since `affirms` it."""
    if not (subject and context.judges):
        return None
    later, wanted = _written_after(context, passage), _names(subject)
    named = _naming(subject, later)
    # It may be told in other words, as "gave up cigarettes" is.
    near, words = {each.flat for each in context.index.closest(subject)[:CLOSEST]}, _names(passage.text)
    akin = next((each for each in later if each.flat in near and words & _names(_told(each))), None)
    last_word = passage
    for each in (each for each in later if each in named or each == akin):
        chance = context.checker.has_ended(subject, each.flat)
        if chance >= (least if each in named else SURELY_ENDED):
            # Of "is she off it?", the passage tells of the end itself.
            if context.checker.has_ended(subject, passage.flat) >= ENDED:
                return None
            since = [other for other in later[: later.index(each)] if wanted & _names(other.text)]
            return Change(each, chance, _is_later(context, each, passage) and not any(map(affirms, since)))
        if each in named and affirms(each):
            last_word = each
            break
    return _ended_again(context, subject, last_word) or _left_off(context, subject, newest_first([passage, *named])[0])


def against(context: Context, question: str, own_words: str, says: str, passage: Passage) -> Change | None:
    """For a yes or no, the later passage by which the opposite holds. `question` may hold earlier turns."""
    subject = subject_of(own_words, passage)

    def affirms(each: Passage) -> bool:
        return any(reading.says == "Yes" for reading in yes_no.read_passages(context, question, [each]))

    if says == "No":
        return _beginning(context, question, subject, passage) if subject and context.judges else None
    change = ending(context, subject, passage, affirms, MAY_HAVE_ENDED)
    if change is None or change.left_off:
        return change
    # The two checks err in different places: one takes "a rash from it" for an end, the other "it has shrunk".
    (alone,) = context.checker.yes_or_no(question, [change.passage.flat])
    chance = (change.chance + alone["No"]) / 2
    if chance >= ENDED and alone["No"] > alone["Yes"]:
        return replace(change, chance=chance)
    return replace(change, sure=False) if change.chance >= ENDED else None


def _beginning(context: Context, question: str, subject: str, denial: Passage) -> Change | None:
    """The newest passage on the subject that is more than a mention, if it affirms."""
    for each in _naming(subject, _written_after(context, denial)):
        readings = yes_no.read_passages(context, question, [each])
        if readings[0].says == "No" or context.checker.has_ended(subject, each.flat) >= ENDED:
            return None
        if readings[0].says == "Yes":
            return Change(each, readings[0].shares["Yes"], _is_later(context, each, denial))
    return None


def _ended_again(context: Context, subject: str, last_word: Passage) -> Change | None:
    """An end in words that were used before may be a copy, or a second end."""
    copies = (each for each in context.whole_passages if context.first_written[each.flat] != each)
    for each in newest_first(_naming(subject, copies)):
        if not _is_later(context, each, last_word):
            break
        if (chance := context.checker.has_ended(subject, each.flat)) >= ENDED:
            is_of_the_end = context.checker.has_ended(subject, last_word.flat) >= ENDED
            return None if is_of_the_end else Change(each, chance, sure=False)
    return None


def _written_after(context: Context, passage: Passage) -> list[Passage]:
    """The newest first, of the whole record. Text that is copied forward counts where it was first written."""
    first = context.first_written
    start = first.get(passage.flat, passage).place
    return newest_first(each for each in first.values() if each.place > start)


def _is_later(context: Context, one: Passage, other: Passage) -> bool:
    """Than every copy of the other, and beyond doubt: the order within a day may be only that of an import."""
    days = [each.entry.date for each in (one, other, *context.index.copies(other))]
    return all(days) and all(str(days[0]) > str(day) for day in days[1:])


def _left_off(context: Context, subject: str, last: Passage) -> Change | None:
    """A drug that the newest list of medicines lacks has been ended, forgotten, or called by another name."""
    lists = (each for each in context.whole_passages if _MEDICATION.match(each.text))
    newest = next(iter(newest_first(lists)), last) if _MEDICATION.match(last.text) else last
    if _names(subject) & _names(newest.text) or len(_names(last.text) & _names(newest.text)) < 2:
        return None
    return Change(newest, DOUBTED, _is_later(context, newest, last), left_off=True)


def _naming(subject: str, passages: Iterable[Passage]) -> list[Passage]:
    wanted = _names(subject)
    return [each for each in passages if wanted <= _names(_told(each))]


def _names(text: str) -> set[str]:
    return set(stems(text, NAME_LENGTH)) - _NO_SUBJECT


def _told(passage: Passage) -> str:
    return _NOTHING_NEW.sub("", passage.text)
