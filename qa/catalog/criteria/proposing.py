"""Proposes a computation for a criterion, and says which of its words that leaves out."""

import datetime as dt
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby

from ccqa_core.messages import Message
from qa.catalog import partial_dates
from qa.catalog.criteria import laboratory
from qa.catalog.criteria.computations import AGE, Computation, Limit, Test, Timing
from qa.catalog.criteria.tokens import AFTER, BEFORE, DATE, EVENT, NUMBER, PERIOD, SUBJECT, UNIT, Token, tokens_of
from qa.catalog.data import CatalogError
from qa.catalog.vocabulary import Vocabulary

MOST_TESTS = 20
LONGEST_PERIOD = 1000
# Two figures in different units are one limit if they are this close, as in "9 g/dL (5.6 mmol/L)".
SAME_LIMIT = Decimal("0.05")

# In the letters of `tokens`.
_LIMIT = r"BN[UT]?&N[UT]?|B?N[UT]?RN[UT]?|C(?:N[UT]?(?:NU)?|U)|N[UT]?P[UT]?|N(?:,N)*,?ON|N"
_LIMITS = rf"(?:{_LIMIT})(?:[&O](?=C)(?:{_LIMIT}))?"
_JOINERS = "&O,"
_EVENTS = r"E(?:[&O,]+E)*"


@dataclass(frozen=True)
class Proposal:
    computation: Computation
    left_out: tuple[str, ...]

    @property
    def whole(self) -> bool:
        return bool(self.computation) and not self.left_out


@dataclass(frozen=True)
class _Clause:
    """`joiners` are the ways in which its tests are joined: "and", "or", or "comma" where that is not said."""

    tests: Sequence[Test]
    joiners: frozenset[str] = frozenset()


def propose(text: str, vocabulary: Vocabulary, exclusion: bool = False) -> Proposal:
    """Of tests that are only listed, an inclusion is taken to need all, and an exclusion any."""
    tokens = tokens_of(text, vocabulary)
    # Of "Patients under 18 years" nothing else is left.
    if re.fullmatch("CNT|NTP|NRNT", "".join(each.kind for each in tokens)) and _values(tokens, PERIOD) == ["years"]:
        tokens.insert(0, Token(SUBJECT, AGE))
    letters = "".join(each.kind for each in tokens)
    tests: list[Test] = []
    joiners, listed = set[str](), "or" if exclusion else "and"
    used, at, last_end = set[int](), 0, None
    while at < len(tokens):
        if not (found := _clause_at(tokens, letters, at, vocabulary)):
            at += 1
            continue
        clause, end = found
        if last_end is not None and not letters[last_end:at].strip(_JOINERS):
            joiners |= _ways(_joiners(tokens[last_end:at]), listed)
            used.update(range(last_end, at))
        tests += clause.tests
        joiners |= _ways(clause.joiners, listed) if clause.joiners else set()
        used.update(range(at, end))
        at = last_end = end
    runs = groupby(enumerate(tokens), key=lambda pair: pair[0] in used)
    others = [[token for _, token in run] for is_used, run in runs if not is_used]
    left_out = [" ".join(each.written for each in run) for run in others if any(each.kind != "," for each in run)]
    if len(joiners) > 1:
        left_out.append("and, or")
    distinct = tuple(dict.fromkeys(tests))
    if len(distinct) > MOST_TESTS:
        return Proposal(Computation(), (text,))
    return Proposal(Computation(distinct, len(distinct) > 1 and joiners == {"or"}), tuple(left_out))


def computation_of(text: str, vocabulary: Vocabulary) -> Computation:
    """What a person has confirmed or typed. All of it must be understood."""
    if not text.strip():
        return Computation()
    proposal = propose(text, vocabulary)
    if not proposal.whole:
        raise CatalogError(Message("This cannot be computed: {words}.", words="; ".join(proposal.left_out) or text))
    return proposal.computation


def _clause_at(tokens: list[Token], letters: str, at: int, vocabulary: Vocabulary) -> tuple[_Clause, int] | None:
    for pattern, build in _CLAUSES:
        if (found := pattern.match(letters, at)) and (clause := build(tokens[at : found.end()], vocabulary)):
            return clause, found.end()
    return None


def _ways(joiners: frozenset[str], listed: str) -> set[str]:
    """In "A, B or C ≤ 2" the comma is the word that follows it. Between two limits it is not: "A ≤ 1; B or C ≤ 2"."""
    return set(joiners) - {"comma"} or {listed}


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
    """None if the subject is not measured in it, or if it is not said and there are several that may be meant."""
    if subject == AGE:
        return (unit or "years") if unit in ("", "years", "months") and number == int(number) else None
    if analyte := laboratory.analytes().get(subject):
        if unit or "" in analyte.units:
            return unit if unit in (*analyte.units, laboratory.UPPER_NORMAL, laboratory.LOWER_NORMAL) else None
        possible = analyte.plausible_units(number)
        return possible[0] if len({analyte.units[each] for each in possible}) == 1 else None
    term = vocabulary.named(subject)
    own = laboratory.unit_named(term.unit) if term else None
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
