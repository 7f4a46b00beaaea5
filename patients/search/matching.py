"""What a search finds in a text. The chart marks these hits, and the index finds the same entries."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.search import joints, patterns, statuses, synonyms
from patients.search.sequences import Sequence, Span, Words
from patients.search.spellings import spellings
from patients.search.statuses import MINUS, NEGATIVE, NEGATIVE_WORDS, POSITIVE, POSITIVE_WORDS
from patients.search.words import WORD, fold, words_of

MAX_LENGTH = 200
MAX_TERMS = 12
MIN_BEFORE_STAR = 3
_QUOTES = '"“”„«»'
# An ending after a colon or an apostrophe is no part of the word: HER2:n, TT:ssä, Paget's.
_ENDING = re.compile(r"(?<=[^\W_])(?::[a-zäö]{1,4}|['’]s)$")


@dataclass(frozen=True)
class Term:
    """It is found where any of its sequences is, with `status` as the result beside it if it has one."""

    sequences: tuple[Sequence, ...]
    status: str = ""

    def find(self, words: Words, folded: str) -> list[Span]:
        found = [span for each in self.sequences if each.may_be_in(folded) for span in each.find(words)]
        if not self.status:
            return found
        readings = (statuses.read(words.text, span) for span in found)
        return [each.span for each in readings if self.status in each.statuses]


@dataclass(frozen=True)
class Query:
    terms: tuple[Term, ...]
    # What was typed, and the other names for it that are searched too.
    also: tuple[tuple[str, tuple[str, ...]], ...] = ()
    # What was typed that is taken for a marker with its result.
    results: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.terms)

    def spans(self, text: str) -> list[Span]:
        """Where the hits are, in order and apart. There are none unless every term is in the text."""
        folded = fold(text)
        if not self or not all(any(each.may_be_in(folded) for each in term.sequences) for term in self.terms):
            return []
        words = Words(text)
        hits = [term.find(words, folded) for term in self.terms]
        return merged(sorted(span for each in hits for span in each)) if all(hits) else []


def parse_query(text: str) -> Query:
    if len(text) > MAX_LENGTH:
        raise Refusal(_("A search takes at most %(limit)d characters.") % {"limit": MAX_LENGTH})
    pieces = [piece for piece in _piece().finditer(text) if WORD.search(piece[0])]
    if len(pieces) > MAX_TERMS:
        raise Refusal(_("A search takes at most %(limit)d words or phrases.") % {"limit": MAX_TERMS})
    builder = _Builder()
    for piece in pieces:
        builder.add(piece)
    return builder.query()


def merged(spans: list[Span]) -> list[Span]:
    apart: list[Span] = []
    for start, end in spans:
        if apart and start <= apart[-1][1]:
            apart[-1] = apart[-1][0], max(end, apart[-1][1])
        else:
            apart.append((start, end))
    return apart


@cache
def _piece() -> re.Pattern[str]:
    names = (each for name in synonyms.marker_names() for each in spellings(name.lower()))
    known = "|".join([*map(re.escape, sorted(names, key=len, reverse=True)), "her[ -]2"])
    marker = rf"(?:{known}|(?-i:[A-Z]{{2,5}})|[a-z]{{1,5}}-?[a-z]?\d{{1,3}})"
    # The hyphen of "TT- ja MRI-tutkimus" is no minus, and the plus of "MRI + CT" no result.
    minus = rf"{MINUS}(?:(?![\w+]| (?:ja|tai) )|(?=ve\b|(?:{known})(?:\+|{MINUS})))"
    sign = rf"\(?(?P<sign>\+{{1,3}}(?![\d+])|{minus})(?:ve\b)?\)?"
    result = (
        rf"(?(known) ?){sign}|[ :-]+\(?(?P<score>[1-3]\+|(?(known)0(?![\w%]|[.,]\d| %)|(?!)))\)?"
        rf"|[ :-]+(?:(?P<yes>{POSITIVE_WORDS})|{NEGATIVE_WORDS})(?![\w*])"
    )
    return re.compile(
        rf"[{_QUOTES}](?P<quoted>[^{_QUOTES}]*)[{_QUOTES}]?"
        rf"|\(?(?P<markers>(?>{marker}/)*(?:(?P<known>{known})(?:/neu)?|{marker}))(?:{result})/?"
        rf"|(?P<plussed>\w+)\+(?![\w+])/?"
        rf"|(?P<bare>(?:[^\s{_QUOTES},;]|(?<=\d),(?=\d))+)",
        re.I,
    )


class _Typed(NamedTuple):
    text: str
    words: list[str]
    sequences: list[Sequence]


class _Builder:
    def __init__(self) -> None:
        self._terms: list[tuple[list[Sequence], str]] = []
        self._also: dict[str, tuple[str, ...]] = {}
        self._results: dict[str, None] = {}
        # The plain words that were typed last, one after another, each with the sequences of its term.
        self._run: list[_Typed] = []

    def query(self) -> Query:
        terms = tuple(Term(tuple(sequences), status) for sequences, status in self._terms)
        return Query(terms, tuple(self._also.items()), tuple(self._results))

    def add(self, piece: re.Match[str]) -> None:
        if piece["bare"] and not piece["bare"].endswith("*"):
            self._add_word(piece["bare"])
            return
        self._run = []
        if phrase := piece["quoted"] or piece["bare"]:
            self._terms.append((list(_phrase(phrase)), ""))
            # Words are matched without their signs, so "HER2+" in quotes would find HER2-.
            for inner in _piece().finditer(piece["quoted"] or ""):
                if inner["sign"] or inner["score"] or inner["plussed"]:
                    self._add_result(inner)
        else:
            self._add_result(piece)

    def _add_word(self, typed: str) -> None:
        words = words_of(_ENDING.sub("", typed))
        self._terms.append((own := joints.sequences_of(words), ""))
        self._run = [*self._run, _Typed(typed, words, own)][-synonyms.LONGEST :]
        for first in range(len(self._run)):
            run = self._run[first:]
            together = [word for each in run for word in each.words]
            others = self._other_names(" ".join(each.text for each in run), together)
            if len(run) == 2 and joints.joins(run[0].words[-1], words[0]):
                others += joints.sequences_of(together)
            # What stands for several words together stands for each of them.
            for each in run:
                each.sequences.extend(others)

    def _add_result(self, piece: re.Match[str]) -> None:
        pluses = 1 if piece["plussed"] or piece["yes"] else (piece["sign"] or "").count("+")
        status = piece["score"] or (f"{pluses}+" if pluses > 1 else POSITIVE if pluses else NEGATIVE)
        self._results[piece[0].strip("/")] = None
        for marker in re.split(r"/(?:neu\b)?", piece["plussed"] or piece["markers"], flags=re.I):
            if words := words_of(re.sub(r" (?=\d)", "", marker)):
                self._terms.append((joints.sequences_of(words) + self._other_names(marker, words, "markers"), status))

    def _other_names(self, typed: str, words: list[str], kind: str = "terms") -> list[Sequence]:
        if names := synonyms.others(words, kind):
            self._also[typed] = tuple(name.text for name in names)
        return [sequence for name in names for sequence in name.sequences()]


def _phrase(text: str) -> Iterator[Sequence]:
    *lead, last = words_of(text)
    if not text.rstrip().endswith("*"):
        yield Sequence(tuple(lead), patterns.exactly(last))
    elif len(last) < MIN_BEFORE_STAR:
        raise Refusal(_("Put at least %(limit)d letters before a *.") % {"limit": MIN_BEFORE_STAR})
    else:
        yield from (Sequence(tuple(lead), patterns.beginning(start)) for start in spellings(last))
