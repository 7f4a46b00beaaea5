"""Proposes a computation for a criterion, and says which of its words that leaves out."""

import datetime as dt
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import groupby

from ccqa_core.messages import Message
from qa.catalog import partial_dates
from qa.catalog.criteria import laboratory
from qa.catalog.criteria.computations import AGE, Computation, Limit, Test, Timing
from qa.catalog.criteria.doubts import doubts_of
from qa.catalog.criteria.tokens import AFTER, BEFORE, DATE, EVENT, NUMBER, PERIOD, SUBJECT, UNIT, Token, tokens_of
from qa.catalog.data import CatalogError
from qa.catalog.vocabulary import Vocabulary

MOST_TESTS = 20
LONGEST_PERIOD = 1000
# Two figures in different units are one limit if they are this close, as in "9 g/dL (5.6 mmol/L)".
SAME_LIMIT = Decimal("0.05")

# In the letters of `tokens`.
_LIMIT = r"BN[UT]?&N[UT]?|B?N[UT]?RN[UT]?|C(?:N[UT]?(?:NU)?|U)|N[UT]?P[UT]?|N(?:,N)*,?ON|N(?:,N)+|N"
_LIMITS = rf"(?:{_LIMIT})(?:[&O](?=C)(?:{_LIMIT}))?"
_JOINERS = "&O,"
_EVENTS = r"E(?:[&O,]+E)*"
# In the place of a joiner, where the words do not say whether all tests are meant or any.
_UNSAID = "?"


@dataclass(frozen=True)
class Proposal:
    computation: Computation
    left_out: tuple[str, ...]
    # Why it may not be what is meant, though it is whole.
    doubt: str = ""

    @property
    def whole(self) -> bool:
        return bool(self.computation) and not self.left_out


@dataclass(frozen=True)
class _Clause:
    """`joiners` are the ways in which its tests are joined: "and", "or", or the mark that only lists them."""

    tests: Sequence[Test]
    joiners: frozenset[str] = frozenset()


def propose(text: str, vocabulary: Vocabulary, exclusion: bool = False) -> Proposal:
    """Of tests that are only listed, an inclusion is taken to need all, and an exclusion any."""
    tokens, listed = tokens_of(text, vocabulary), "or" if exclusion else "and"
    # The last word may only lead on to the next criterion.
    while tokens and tokens[-1].kind in _JOINERS and tokens[-1].value in (listed, "comma"):
        tokens.pop()
    proposal = _proposal(text, tokens, vocabulary, listed)
    if not proposal.whole:
        return proposal
    return replace(proposal, doubt=next(doubts_of(text, tokens, proposal.computation, exclusion, vocabulary), ""))


def computation_of(text: str, vocabulary: Vocabulary) -> Computation:
    """What a person has confirmed or typed. All of it must be understood, and said."""
    if not text.strip():
        return Computation()
    proposal = _proposal(text, tokens_of(text, vocabulary), vocabulary, _UNSAID)
    if not proposal.whole:
        raise CatalogError(Message("This cannot be computed: {words}.", words="; ".join(proposal.left_out) or text))
    return proposal.computation


def _proposal(text: str, tokens: list[Token], vocabulary: Vocabulary, listed: str) -> Proposal:
    # Of "Patients under 18 years" nothing else is left.
    if re.fullmatch("CNT|NTP|NRNT", "".join(each.kind for each in tokens)) and _values(tokens, PERIOD) == ["years"]:
        tokens = [Token(SUBJECT, AGE), *tokens]
    letters = "".join(each.kind for each in tokens)
    tests: list[Test] = []
    joiners, used, at, last_end, denial = set[str](), set[int](), 0, None, None
    while at < len(tokens):
        if not (found := _clause_at(tokens, letters, at, vocabulary)):
            at += 1
            continue
        clause, end = found
        is_joined = last_end is not None and not letters[last_end:at].strip(_JOINERS)
        # "A with B", "A (B)" and "A / B" may mean either.
        between = _joiners(tokens[last_end:at]) - {"slash"} or frozenset({_UNSAID})
        if letters[at] == "X":
            denial = at
        elif denial is not None:
            if is_joined and "or" in between and (denied := _denied(clause)):
                clause, between = denied, frozenset({"and"})
            else:
                used.discard(denial)  # it may reach this far, or not
        if is_joined:
            joiners |= _ways(between, listed)
            used.update(range(last_end or 0, at))
        tests += clause.tests
        joiners |= _ways(clause.joiners, listed) if clause.joiners else set()
        used.update(range(at, end))
        at = last_end = end
    runs = groupby(enumerate(tokens), key=lambda pair: pair[0] in used)
    others = [[each.span for _, each in run if each.kind != ","] for is_used, run in runs if not is_used]
    left_out = [laboratory.plain(text)[run[0][0] : run[-1][1]] for run in others if run]
    if len(joiners) > 1 or _UNSAID in joiners:
        left_out.append("and, or")
    # Those with "no" come last, so that none of them seems to reach over another test.
    distinct = tuple(sorted(dict.fromkeys(tests), key=lambda each: isinstance(each, Timing) and each.none))
    if len(distinct) > MOST_TESTS:
        return Proposal(Computation(), (text,))
    any_of = len(distinct) > 1 and joiners - {_UNSAID} == {"or"}
    return Proposal(Computation(distinct, any_of), tuple(left_out))


def _denied(clause: _Clause) -> _Clause | None:
    """After "No A within 4 weeks or", there must be no B either."""
    timings = [replace(each, none=True) for each in clause.tests if isinstance(each, Timing) and not each.none]
    return _Clause(timings, frozenset({"and"})) if timings else None


def _clause_at(tokens: list[Token], letters: str, at: int, vocabulary: Vocabulary) -> tuple[_Clause, int] | None:
    for pattern, build in _CLAUSES:
        if (found := pattern.match(letters, at)) and (clause := build(tokens[at : found.end()], vocabulary)):
            return clause, found.end()
    return None


def _ways(joiners: frozenset[str], listed: str) -> set[str]:
    """In "A, B or C ≤ 2" the comma is the word that follows it. Between two limits it is not: "A ≤ 1; B or C ≤ 2"."""
    return set(joiners) - {"comma", "slash"} or {listed}


def _joiners(tokens: Sequence[Token]) -> frozenset[str]:
    return frozenset(each.value for each in tokens if each.kind in _JOINERS)


def _values(tokens: Sequence[Token], *kinds: str) -> list[str]:
    return [each.value for each in tokens if each.kind in kinds]


def _limits(tokens: list[Token], vocabulary: Vocabulary) -> _Clause | None:
    first = next(at for at, each in enumerate(tokens) if each.kind not in (SUBJECT, *_JOINERS))
    subjects = _values(tokens[:first], SUBJECT) or [AGE] * any(each.of_age for each in tokens)
    rest, joiners, tests = tokens[first:], set(_joiners(tokens[:first])), list[Test]()
    letters, end = "".join(each.kind for each in rest), 0
    for found in re.finditer(_LIMIT, letters):
        joiners |= _joiners(rest[end : found.start()])
        end = found.end()
        for subject in subjects:
            # In "≥ 18 and ≤ 75 years" the unit is said once.
            own = _limits_on(subject, rest[found.start() : end], _values(rest, UNIT, PERIOD)[-1:], vocabulary)
            if not own:
                return None
            tests += own
            joiners |= {"and"} if len(own) > 1 else set()
    return _Clause(tests, frozenset(joiners)) if tests else None


def _limits_on(subject: str, tokens: list[Token], shared_unit: list[str], vocabulary: Vocabulary) -> list[Limit]:
    numbers = [Decimal(each) for each in _values(tokens, NUMBER)] or [Decimal(1)]
    units = _values(tokens, UNIT, PERIOD) or shared_unit or [""]
    if comparisons := _values(tokens, BEFORE, AFTER):
        is_of_normal = units[0] in (laboratory.UPPER_NORMAL, laboratory.LOWER_NORMAL)
        if not (_values(tokens, NUMBER) or is_of_normal) or not _are_one(subject, numbers, units):
            return []
        parts = [(comparisons[0], numbers[0], units[0])]
    elif any(each.kind in "BR" for each in tokens):
        parts = [(">=", numbers[0], units[0]), ("<=", numbers[-1], units[-1])]
    elif subject == "ECOG" and numbers == [numbers[0] + step for step in range(len(numbers))]:
        parts = [(">=", numbers[0], ""), ("<=", numbers[-1], "")] if numbers[1:] else [("=", numbers[0], "")]
    else:
        return []
    if len(parts) == 2 and parts[0][1] == 0:
        del parts[0]  # nothing is below it
    known = [(sign, number, _unit_for(subject, number, unit, vocabulary)) for sign, number, unit in parts]
    limits = [Limit(subject, sign, number, unit) for sign, number, unit in known if unit is not None]
    return limits if len(limits) == len(parts) else []


def _are_one(subject: str, numbers: list[Decimal], units: list[str]) -> bool:
    if len(numbers) == 1:
        return True
    analyte = laboratory.analytes().get(subject)
    if not analyte or len(units) != 2 or not set(units) <= analyte.units.keys():
        return False
    one, other = (number * analyte.units[unit] for number, unit in zip(numbers, units, strict=True))
    return abs(one - other) <= SAME_LIMIT * one


def _unit_for(subject: str, number: Decimal, unit: str, vocabulary: Vocabulary) -> str | None:
    """None if the figure cannot be the subject's in it, or if it is not said and there are several that may be."""
    if subject == AGE:
        return (unit or "years") if unit in ("", "years", "months") and number == int(number) else None
    if analyte := laboratory.analytes().get(subject):
        if unit in (laboratory.UPPER_NORMAL, laboratory.LOWER_NORMAL):
            return unit
        # "1.500/mm3" is no one and a half.
        possible = analyte.plausible_units(number)
        if unit:
            return unit if unit in possible else None
        return possible[0] if len({analyte.units[each] for each in possible}) == 1 else None
    term = vocabulary.named(subject)
    # "Performance status ≥ 70" is no ECOG, and "ECOG 0,1" no tenth.
    if not term or number > (term.most or number) or (term.group == "performance" and number != int(number)):
        return None
    own = laboratory.unit_named(term.unit)
    return own if unit in ("", own) or (own, unit) == ("", "%") else None


def _timings(tokens: list[Token], _vocabulary: Vocabulary) -> _Clause | None:
    letters, none = "".join(each.kind for each in tokens), tokens[0].kind == "X"
    comparison = next(iter(_values(tokens, BEFORE, AFTER)), "<=")
    count, period, day, relation = 0, "", None, "within"
    if periods := _values(tokens, PERIOD):
        number = Decimal(_values(tokens, NUMBER)[0])
        if number != int(number) or not 0 < number <= LONGEST_PERIOD or comparison == "=":
            return None
        # "At least 4 weeks since" is that there has been none within them.
        count, period, none = int(number), periods[0], none or comparison in (">", ">=")
    else:
        stated = _values(tokens, DATE)[0] if DATE in letters else _values(tokens, NUMBER)[0]
        if not (partial_dates.is_valid(stated) and "1900" <= stated < "2200"):
            return None
        relation = "before" if "L" in letters else "since"
        after = partial_dates.last_day(stated) + dt.timedelta(days=1)
        day = after if "F" in letters else partial_dates.first_day(stated)
    joiners = _joiners(tokens)
    # "No A or B" is neither of them.
    joiners = frozenset({"and"}) if none and joiners else joiners
    return _Clause([Timing(each, relation, count, period, day, none) for each in _values(tokens, EVENT)], joiners)


_CLAUSES: list[tuple[re.Pattern[str], Callable[[list[Token], Vocabulary], _Clause | None]]] = [
    (re.compile(rf"X?{_EVENTS}(?:WNT|[ZFL][DN](?!T))|(?:CNT|NTP)[ZF]{_EVENTS}|{_EVENTS}(?:CNT|NTP)G"), _timings),
    (re.compile(rf"(?:S(?:[&O,]+S)*)?{_LIMITS}"), _limits),
    # Without the next, where that belongs to another subject.
    (re.compile(rf"(?:S(?:[&O,]+S)*)?(?:{_LIMIT})"), _limits),
]
