"""Reads the result that stands beside a marker: HER2+, ER and PR negative, HER2 2+ (FISH amplified), ER 90 %."""

import re
from typing import NamedTuple

from patients.search.sequences import Span

POSITIVE, NEGATIVE = "+", "-"
MINUS = "[-\u2010\u2011\u2013\u2212]"
POSITIVE_WORDS = r"positiv(?:e|ity)|positiivi\w{1,12}|posit|pos"
NEGATIVE_WORDS = r"negativ(?:e|ity)|negatiivi\w{1,12}|negat|neg"
# How far from its marker a result can stand.
AFTER, BEFORE = 160, 60

# Another marker in a list. It is atomic, as ER fits it in two ways, and a long list would be tried in all.
_OTHER = (
    r"(?>(?:(?:o?estrogen|progesterone)(?: receptors?)?|(?:estrogeeni|progesteroni)(?:reseptori\w{0,4})?"
    r"|her[- ]?2(?:/neu)?|ki-?67|pd-l1|pg?r|er|(?-i:[A-Z]{1,5}\d{1,3}|[A-Z]{2,4}))\b)"
)
_AND = r"(?:, ?|,? (?:and|ja|sekä|&) | ?/ ?)"
# ER- ja PR-positiivinen: this hyphen is no minus.
_SUSPENDED = rf"(?:-[,/]? ?{_OTHER})*(?:- (?:and|ja|sekä) |-/?){_OTHER}(?=-?(?:pos|neg|resep)| (?:pos|neg))"
_SHARED = re.compile(rf"{_SUSPENDED}|(?: receptors?)?(?:{_AND}{_OTHER}|(?: \+ {_OTHER})+(?= (?:pos|neg)))*", re.I)

_ISH = r"[FCSD]?ISH|in situ hybridi[sz]ation"
_EXCESS = r"(?:amplification|over-?expression|(?:geeni)?monistumaa?)"
_SEEN = r"(?:detected|present|seen|todetaan|todettiin)"
_FILLERS = (
    rf"{_ISH}|IHC|immunohisto\w+|receptors?|reseptori\w*|neu|status|protein|expression|gene|geeni\w*|mutation|mutaatio"
    r"|test(?:ing|i)?|results?|tulos|score|stain(?:ing)?|värjäy\w+|by|is|was|are|were|remains|on|oli|ovat|olivat"
    r"|both|all|also|myös|suhteen|strong(?:ly)?|weak(?:ly)?|moderately|diffusely|focally|vahvasti|heikosti"
    rf"|{_EXCESS}|equivocal|raja-arvoinen|approximately|about|noin|(?<=:)n|(?<=\()(?:ER|Pg?R|HER-?2)(?=\))"
)
_STEP = re.compile(
    # A comma or a full stop ends the matter, unless the test that settles it follows.
    rf"(?:\)?[,.;]\s*+(?:but |mutta )?(?={_ISH})|(?::\s*+|[ \t\xa0()=/|]|{MINUS}(?!ve\b)(?= ?[\w(<>]))*+)(?:"
    rf"(?P<no>(?:not |non-?|un)amplified|no amplification|ei (?:ole )?monistu\w+|monistumaton|{NEGATIVE_WORDS}"
    rf"|{_EXCESS}:? (?:is |was )?(?:not {_SEEN}|absent|ei todet\w+))\b"
    rf"|(?P<yes>amplified|monistunut|over-?express(?:ed|ing)|{_EXCESS}:? (?:is |was )?{_SEEN}|{POSITIVE_WORDS})\b"
    r"|(?P<bound>[<>≥] ?)?(?P<percent>\d{1,3}(?:[.,]\d+)?)(?: ?- ?\d{1,3})? ?%"
    r"|(?P<score>[0-3]) ?\+|(?P<zero>0)(?![\w/]|[.,-]\d)"
    r"|(?P<plus>\++)"
    rf"|(?P<minus>{MINUS})"
    rf"|(?:{_FILLERS})\b)",
    re.I,
)
# A minus that touches its marker, unless it is the hyphen of HER2-low or of "HER2- positive".
_OWN_MINUS = re.compile(
    rf"{MINUS}(?:(?={_OTHER}(?:\+|{MINUS}(?!\w)|{MINUS}{_OTHER}))"
    rf"|(?!\w| ?(?:pos|[0-3]\+|\d+ ?%)|/ ?\+| (?:ja|tai) \w+-\w))",
    re.I,
)
# +/- is no result, and in ER/PR/HER2 pos/pos/neg the first is not that of each.
_ONE_OF_SEVERAL = re.compile(rf" ?/ ?(?:\+|{MINUS}|\d+ ?[%+]|pos|neg)|{MINUS}[0-3]\+", re.I)
_IN_COMPOUND = re.compile(r"(?P<yes>positiivi)|negatiivi", re.I)
_SAID_BEFORE = re.compile(
    rf"\b(?<!not )(?:(?P<yes>positive)|negative) for (?P<others>(?:{_OTHER}{_AND})*)\Z",
    re.I,
)
_DENIED = re.compile(r"\b(?:no[tn]?|no (?:evidence|signs?) of|without|ei(?: ole)?)[ -]\Z", re.I)
_HER2 = re.compile(r"her.?2|erb", re.I)


class Reading(NamedTuple):
    """`statuses` are + or -, and a score such as 3+."""

    statuses: set[str]
    span: Span


def read(text: str, marker: Span) -> Reading:
    start, end = marker
    if _DENIED.search(text, max(0, start - BEFORE), start):
        return Reading(set(), marker)
    if compound := _IN_COMPOUND.search(text, start, end):
        return Reading({POSITIVE if compound["yes"] else NEGATIVE}, marker)
    statuses, length = _after(text[end : end + AFTER], is_her2=bool(_HER2.search(text, start, end)))
    before = _SAID_BEFORE.search(text, max(0, start - BEFORE), start)
    if before and not (before["others"] and statuses):
        return Reading(
            {POSITIVE if before["yes"] else NEGATIVE} | statuses - {POSITIVE, NEGATIVE}, (before.start(), end)
        )
    return Reading(statuses, (start, end + length))


def _after(text: str, is_her2: bool) -> tuple[set[str], int]:
    at = shared.end() if (shared := _SHARED.match(text)) else 0
    if minus := _OWN_MINUS.match(text, at):
        return set() if _ONE_OF_SEVERAL.match(text, minus.end()) else {NEGATIVE}, minus.end()
    said, implied, scores, end = "", "", set(), 0
    while step := _STEP.match(text, at):
        at, kind = step.end(), step.lastgroup
        if not kind:
            continue
        if _ONE_OF_SEVERAL.match(text, at):
            return set(), 0
        if kind == "percent":
            share = float(step["percent"].replace(",", "."))
            none = share < 1 or (share == 1 and "<" in (step["bound"] or ""))
            if not is_her2 and (none or "<" not in (step["bound"] or "")):
                said = said or (NEGATIVE if none else "")
                implied = implied or POSITIVE
            scores |= {"0"} if share == 0 else set()
        elif kind in ("score", "zero") or (kind == "plus" and len(step[kind]) > 1):
            score = len(step[kind]) if kind == "plus" else int(step[kind])
            scores.add(f"{score}+" if score else "0")
            implied = implied or _meant_by(score, is_her2)
        elif kind == "yes" and is_her2 and implied == NEGATIVE and not re.search(_ISH, text[end:at], re.I):
            break  # only the test of the gene overrules 0 or 1+
        elif kind in ("yes", "no") or not end or re.search(_ISH, text[end:at], re.I):
            said = said or (POSITIVE if kind in ("yes", "plus") else NEGATIVE)
        else:
            break
        end = at + (text.startswith(")", at) and "(" in text[:at])
    return scores | set(filter(None, [said or implied])), end


def _meant_by(score: int, is_her2: bool) -> str:
    """HER2 1+ is negative, and 2+ is not settled."""
    if is_her2:
        return POSITIVE if score >= 3 else "" if score == 2 else NEGATIVE
    return POSITIVE if score else NEGATIVE
