"""Cuts a text into words. The index holds these words, so a change here needs `ccqa rebuild_search`."""

import re
import unicodedata

MAX_WORD = 100
_LETTER = r"[^\W\d_]"
_ACCENTS = r"\u0300-\u036f\u00ad"
_DECIMAL = r"(?<=\d)[.,]\d"
WORD = re.compile(
    rf"{_LETTER}{{1,4}}[-\u2010\u2011]?\d(?:[^\W_]|{_DECIMAL}){{0,40}}"  # a code: Ki-67, C50.9, pT1cN0
    rf"|{_LETTER}{{1,{MAX_WORD}}}(?:[{_ACCENTS}]{{1,3}}{_LETTER}{{0,30}}){{0,10}}"
    rf"|\d(?:\d|{_DECIMAL}){{0,40}}"
)
# Hyphens, and every accent but those of å, ä and ö, which are letters of their own in Finnish.
_IGNORED = re.compile(r"[-\u2010\u2011\u00ad\u0300-\u0307\u0309\u030b-\u036f]|(?<![ao])\u0308|(?<!a)\u030a")


def fold(text: str) -> str:
    """Spellings that differ in case, accents, hyphens or the decimal mark become one."""
    if text.isascii():
        return text.lower().replace("-", "").replace(",", ".")
    apart = unicodedata.normalize("NFD", text).casefold()
    return _IGNORED.sub("", apart).replace("a\u0308", "ä").replace("o\u0308", "ö").replace(",", ".")


def words_of(text: str) -> list[str]:
    return [fold(word) for word in WORD.findall(text)]
