"""Cuts a criterion into figures, units, names and the words between them. Each kind has a letter, for patterns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from qa.catalog import phrases
from qa.catalog.criteria import laboratory
from qa.catalog.criteria.computations import AGE
from qa.catalog.figures import dates_in, figures
from qa.catalog.vocabulary import Term, Vocabulary

SUBJECT, EVENT, NUMBER, UNIT, PERIOD, DATE, BEFORE, AFTER, OTHER = "SENUTDCPw"
_FILLER = ""
_MARKS = {
    "between": "B", "to": "R", "and": "&", "or": "O", "comma": ",", "slash": ",", "no": "X",
    "within": "W", "since": "Z", "after": "F", "earlier": "L", "ago": "G",
}  # fmt: skip
_TABLES = {"before": BEFORE, "after": AFTER, "periods": PERIOD}
_MEASURED = ("marker", "score", "performance")
_NUMBER = re.compile(laboratory.NUMBER)
_WORD = re.compile(r"[^\W_]+|\S")
_SKIPPED = " .:()[]*•"


@dataclass(frozen=True)
class Token:
    kind: str
    value: str
    written: str = ""
    of_age: bool = False
    # In the text as `laboratory.plain` leaves it.
    span: phrases.Span = (0, 0)


def tokens_of(text: str, vocabulary: Vocabulary) -> list[Token]:
    """At each place the longest reading is taken. A name that is said twice, as in "haemoglobin (Hb)", counts once."""
    text = laboratory.plain(text)
    names: dict[int, list[tuple[int, Token]]] = {}
    for (start, end), token in _names_in(text, vocabulary):
        names.setdefault(start, []).append((end, token))
    found: list[Token] = []
    at = 0
    while at < len(text):
        readings = [*names.get(at, ()), *_readings_at(text, at)]
        if text[at] in _SKIPPED and len(readings) < 2 and not _is_bare_fraction(text, at):
            at += 1
            continue
        end, token = max(readings, key=lambda reading: reading[0])
        repeats = found and token.kind in (SUBJECT, EVENT, UNIT) and found[-1].value == token.value
        if token.kind != _FILLER and not repeats:
            found.append(Token(token.kind, token.value, text[at:end].strip(), token.of_age, (at, end)))
        at = end
    return found


def is_event(term: Term) -> bool:
    """A class of drugs is one only if it is known which drugs are of it."""
    is_single = term.table in ("drugs", "procedures") and not term.general
    return is_single or term.name in laboratory.stored("words")["events"]


def _is_bare_fraction(text: str, at: int) -> bool:
    """The point of ".5" must not be passed over."""
    return bool(re.match(r"\.\d", text[at : at + 2]))


def _names_in(text: str, vocabulary: Vocabulary) -> Iterator[tuple[phrases.Span, Token]]:
    yield from ((span, Token(SUBJECT, each.name)) for span, each in laboratory.named_in(text))
    for name, kind in laboratory.stored("words")["events"].items():
        yield from ((span, Token(EVENT, name)) for span in phrases.spans((name, *kind.get("words", ())), text))
    for match in vocabulary.matches(text):
        if match.term.group in _MEASURED or is_event(match.term):
            yield match.span, Token(SUBJECT if match.term.group in _MEASURED else EVENT, match.term.name)
    for figure in figures(text):
        # A date that can be read in two ways is no day to count from.
        if len(figure.dates) == 1 and (dates := dates_in(figure.text)):
            token = Token(DATE, dates[0])
        elif figure.text.isalpha() and figure.number is not None and figure.number >= 0:
            token = Token(NUMBER, str(figure.number))
        else:
            continue
        yield from ((found.span(), token) for found in re.finditer(rf"\b{re.escape(figure.text)}\b", text))


def _readings_at(text: str, at: int) -> Iterator[tuple[int, Token]]:
    """The last is the word as one that is not known. Of two that are as long, the earlier is taken."""
    if text[at] != " ":
        yield from ((end, Token(UNIT, unit)) for unit, end in laboratory.units_at(text, at))
    if number := _NUMBER.match(text, at):
        yield number.end(), Token(NUMBER, str(laboratory.number_of(number[0])))
    yield from ((found.end(), token) for pattern, token in _known_words() if (found := pattern.match(text, at)))
    word = _WORD.match(text, at)
    # A number may run into its unit, as in "9g/dL".
    yield number.end() if number else word.end() if word else at + 1, Token(OTHER, "")


@cache
def _known_words() -> list[tuple[re.Pattern[str], Token]]:
    stored = laboratory.stored("words")
    known = [
        (_any_of(words), Token(kind, value, of_age=bool(ending)))
        for table, kind in _TABLES.items()
        for ending in ("", "_age")
        for value, words in stored[table + ending].items()
    ]
    known += [(_any_of(stored["marks"][name]), Token(kind, name)) for name, kind in _MARKS.items()]
    filler = stored["filler"]
    moments = [f"{lead} {the}{each}" for lead in filler["leads"] for the in ("", "the ") for each in filler["moments"]]
    return [
        *known,
        (_any_of(stored["marks"]["age"]), Token(SUBJECT, AGE)),
        (_any_of([*filler["words"], *moments]), Token(_FILLER, "")),
    ]


def _any_of(words: list[str]) -> re.Pattern[str]:
    """ "Or older than 65" is not "or older"."""
    ended = (
        re.escape(each) + (r"(?![^\W_]| than\b)" if each[-1].isalnum() else "") for each in sorted(words, key=len)[::-1]
    )
    return re.compile("|".join(ended), re.I)
