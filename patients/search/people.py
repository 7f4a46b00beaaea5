"""Narrows patients by a name, an identifier or a birth date, however it is spelt."""

import datetime as dt
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from django.db.models import Q, QuerySet

from patients.importers.dates import MONTHS, DateError, parse_timestamp
from patients.models import Patient

_MONTH = "|".join(MONTHS)
_DAY = r"\d\d?(?:\.|st|nd|rd|th)?"
# A date may have spaces in it, and is one piece all the same.
_PIECE = re.compile(
    rf"(?:\d\d?(?:\. ?| )\d\d?(?:\. ?| )|{_DAY} (?:{_MONTH})[.,]? |(?:{_MONTH})\.? {_DAY},? )\d{{4}}(?![^\s,])|[^\s,]+"
)
_NOBODY = Q(pk__in=[])
# Letters that Unicode does not take apart.
_PLAIN = {"ø": "o", "đ": "d", "ð": "d", "ł": "l", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
# As a passport writes them.
_SPELT_OUT = {"ä": "ae", "ö": "oe", "ø": "oe", "ü": "ue"}
_MARKS = "'’´`.\u2010-"
_BETWEEN = f"[\u0300-\u036f{_MARKS}]*"


def narrowed(patients: QuerySet[Patient], search: str) -> QuerySet[Patient]:
    """Each piece must fit the patient, or someone who was merged into them."""
    pieces = _PIECE.findall(" ".join(unicodedata.normalize("NFC", search).casefold().split()))
    for piece in dict.fromkeys(pieces):
        fits = _fits(piece)
        merged = Patient.objects.filter(fits, merged_into__isnull=False).values("merged_into")
        patients = patients.filter(fits | Q(pk__in=merged))
    return patients


def _fits(piece: str) -> Q:
    if not any(letter.isdecimal() for letter in piece):
        return Q(*(Q(search_text__regex=_spellings(word)) for word in re.findall(r"[^\s-]+", piece) or [piece]))
    piece = re.sub(r"(?<=\d{4})\.$", "", piece)  # copied from the end of a sentence
    if (born := _born(piece)) is None:
        return Q(search_text__contains=piece)
    return born | Q(identifier__icontains=piece)


def _born(piece: str) -> Q | None:
    """None for what is not shaped like a date. The day comes first, unless it cannot."""
    if parts := re.fullmatch(r"([0-9]{1,2})[./]([0-9]{1,2})(?:[./]([0-9]{0,3}))?", piece):
        day, month, year = parts.groups("")
        # The year is being typed, or lacks its century.
        years = Q(search_text__contains=f" {int(day)}.{int(month)}.{year}")
        if len(year) == 2:
            years |= Q(birth_date__year__in=[1900 + int(year), 2000 + int(year)])
        return Q(years, birth_date__day=int(day), birth_date__month=int(month))
    if parts := re.fullmatch(r"([0-9]{1,2})[./]([12][0-9]{3})", piece):
        return Q(birth_date__month=int(parts[1]), birth_date__year=int(parts[2]))
    if dates := list(_dates(piece)):
        return Q(birth_date__in=dates)
    return _NOBODY if re.fullmatch(r"\d+\.\d+\.\d+", piece) else None


def _dates(piece: str) -> Iterator[dt.date]:
    spelt = [re.sub(r"^(\d\d?)\.? (\d\d?)\.? ", r"\1.\2.", piece)]
    if re.fullmatch(r"\d{8}", piece):
        spelt.append(f"{piece[:2]}.{piece[2:4]}.{piece[4:]}")
    for each in spelt:
        for day_first in (True, False):
            with suppress(DateError):
                yield parse_timestamp(each, day_first)[0]
                break


def _spellings(word: str) -> str:
    """A regular expression that both databases read alike. Accents, hyphens and apostrophes may be there or not."""
    letters = [letter for letter in word if letter not in _MARKS and not unicodedata.combining(letter)] or word
    plain = "".join(_SPELT_OUT[each][0] + "E" if each in _SPELT_OUT else _plain(each) for each in letters)
    return _BETWEEN.join(map(_letter, re.findall(r"[aou][eE]|th|.", plain)))


def _letter(plain: str) -> str:
    """`E` follows a letter that was typed with a mark, which another system may have spelt out."""
    if len(plain) == 1:
        return f"[{_accented()[plain]}]" if plain in _accented() else re.escape(plain)
    if plain[1] == "E":
        return f"{_letter(plain[0])}e?"
    single = "".join(letter for letter, spelt in (*_SPELT_OUT.items(), *_PLAIN.items()) if spelt == plain)
    return f"(?:{_letter(plain[0])}{_BETWEEN}{_letter(plain[1])}|[{single}])"


def _plain(letter: str) -> str:
    base = unicodedata.normalize("NFD", letter)[0]
    return _PLAIN.get(letter, base if base.isascii() else letter)


@cache
def _accented() -> dict[str, str]:
    """By plain letter, all that are written on it."""
    found: dict[str, str] = {}
    for letter in map(chr, (*range(ord("a"), ord("z") + 1), *range(0xE0, 0x250), *range(0x1E00, 0x1F00))):
        if letter.islower():
            found[_plain(letter)] = found.get(_plain(letter), "") + letter
    return found
