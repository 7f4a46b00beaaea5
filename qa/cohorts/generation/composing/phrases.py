"""Joins tokens into phrases: events with their nouns and counts, references back to events, and windows of time."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from qa.cohorts.generation.composing.amounts import DAYS
from qa.cohorts.generation.composing.parts import Bounds, Event, Group, Trait
from qa.cohorts.generation.composing.tokens import Token, misplaced

# Called where the words allow several readings, with their number. It says which to follow.
Fork = Callable[[int], int]

_END = Token("END", None, "")


@dataclass(frozen=True)
class Named:
    """An event in the question. It is `counted` if the words name its records: "prescriptions of aspirin"."""

    event: Event
    counted: bool = False


@dataclass(frozen=True)
class Window:
    relation: str
    days: Bounds = ()


def phrases(tokens: list[Token], fork: Fork) -> list[Token]:
    tokens = _alternatives(_any_of(_windows(_events(_expanded(tokens)))))
    return _counts(_adjectives(_references(tokens)), fork)


def at(tokens: list[Token], index: int) -> Token:
    return tokens[index] if 0 <= index < len(tokens) else _END


def past(tokens: list[Token], index: int, *kinds: str, step: int = 1) -> int:
    """The nearest position from `index` on whose token is of none of the kinds."""
    while at(tokens, index).kind in kinds:
        index += step
    return index


def _joined(kind: str, value: object, parts: list[Token]) -> Token:
    return Token(kind, value, " ".join(part.text for part in parts), parts[0].start)


def _expanded(tokens: list[Token]) -> list[Token]:
    result: list[Token] = []
    for token in tokens:
        if token.kind == "COMORBIDITY":
            result += [replace(token, kind="OTHER"), replace(token, kind="NOUN")]
        elif token.kind == "BY_YEAR":
            result += [Token("BY", None, ""), replace(token, kind="GROUP", value=Group("year"))]
        elif token.kind == "ALIVE":
            result += [
                replace(token, kind="WITHOUT"),
                Token("EVENT", Named(Event("Death")), ""),
                Token("WHO", None, ""),
            ]
        elif token.kind == "TERM" and _repeats(token, result):
            result.pop()
        elif token.kind == "NOT" and token.value:
            result += [Token("VERB", token.value, ""), token]
        elif token.kind in ("DIED", "OBSERVED"):
            result += [Token("VERB", token.value, "")] if token.value else []
            event = Event("Death" if token.kind == "DIED" else "Period")
            result.append(replace(token, kind="EVENT", value=Named(event, counted=token.kind == "OBSERVED")))
        elif token.kind == "OF" and at(result, len(result) - 1).value in (Group("year"), Group("age")):
            is_date = at(tokens, past(tokens, tokens.index(token) + 1, "FIRST")).kind == "NOUN"
            result.append(replace(token, kind="WHEN") if is_date else token)
        else:
            result.append(token)
    return result


def _repeats(term: Token, before: list[Token]) -> bool:
    """As in "the length of stay for inpatient visits"."""
    earlier = at(before, len(before) - 2)
    return earlier.kind == "TERM" and before[-1].kind in ("OF", "FOR") and earlier.value.concepts == term.value.concepts


def _fits(token: Token, table: str) -> bool:
    if token.kind == "ERA":
        return table in ("Drug", "Condition") and token.value in ("", table)
    return token.kind == "NOUN" and (not token.value.tables or table in token.value.tables)


def _events(tokens: list[Token]) -> list[Token]:
    """A term takes in the nouns on both sides of it. Nouns that no term takes in stand for any record of a table."""
    tokens = list(tokens)
    for is_head in (lambda token: token.kind == "TERM", _stands_alone):
        while (index := next((i for i, token in enumerate(tokens) if is_head(token)), None)) is not None:
            head = tokens[index]
            table = (
                head.value.domain if head.kind == "TERM" else head.value if head.kind == "ERA" else head.value.tables[0]
            )
            start, end = index, index + 1
            while _fits(at(tokens, before := past(tokens, start - 1, "OF", "FOR", step=-1)), table):
                start = before
            while _fits(at(tokens, end), table):
                end += 1
            words = tokens[start:end]
            era = any(word.kind == "ERA" for word in words)
            event = Event(f"{table} era" if era else table, [head.value] if head.kind == "TERM" else [])
            counted = era or any(word.kind == "NOUN" and word.value.counts for word in words)
            tokens[start:end] = [_joined("EVENT", Named(event, counted), words)]
    return tokens


def _stands_alone(token: Token) -> bool:
    return bool(token.value if token.kind == "ERA" else token.kind == "NOUN" and any(token.value.tables[:1]))


def _windows(tokens: list[Token]) -> list[Token]:
    result: list[Token] = []
    index = 0
    while index < len(tokens):
        token, following = tokens[index], at(tokens, index + 1)
        index += 1
        if token.kind == "ORDER":
            same_day = token.value == "same day"
            window = Window("around", (("=", 0),)) if same_day else Window(token.value)
            token = replace(token, kind="WINDOW", value=window)
        elif token.kind == "THEN":
            token = replace(token, value=Window(token.value))
        elif (
            token.kind == "AMOUNT" and token.value.unit in DAYS and at(tokens, index - 2).kind not in ("FOR", "LASTING")
        ):
            if following.kind in ("ORDER", "THEN") and following.value in ("after", "before", "around"):
                if token.value.bare:
                    misplaced(token, following)
                kind = "THEN" if following.kind == "THEN" else "WINDOW"
                token = _joined(kind, Window(following.value, token.value.days), [token, following])
                index += 1
            elif token.value.within:
                anchored = following.kind in ("OF", "FROM")
                token = replace(token, kind="WINDOW", value=Window("of" if anchored else "within", token.value.days))
                index += anchored
        result.append(token)
    return result


def _references(tokens: list[Token]) -> list[Token]:
    """In "after the diagnosis" and "were diagnosed in 2010", the event is one that is named elsewhere."""
    result: list[Token] = []
    for index, token in enumerate(tokens):
        lead = at(tokens, past(tokens, index - 1, "FIRST", "VERB", step=-1)).kind
        has_object = at(tokens, past(tokens, index + 1, "FIRST", "VERB", "BRACKET", "AMOUNT", "DISTINCT", "OTHER")).kind
        if token.kind == "VERB" and token.value.tables and has_object not in ("EVENT", "ANSWER", "NOT"):
            result += [replace(token, value=replace(token.value, tables=()), text="")]
            token = replace(
                token, kind="REFERENCE", value=_referent(tokens, index, token.value.tables) or misplaced(token)
            )
        elif token.kind == "NOUN":
            token = replace(
                token, kind="REFERENCE", value=_referent(tokens, index, token.value.tables) or misplaced(token)
            )
        elif token.kind == "EVENT" and not token.value.event.links and lead in ("WHEN", "WINDOW"):
            table = token.value.event.table
            if event := _referent(tokens, index, (table,)):
                token = replace(token, kind="REFERENCE", value=event)
            elif table in ("Condition", "Drug") and lead == "WINDOW":
                misplaced(token)
        elif token.kind == "EVENT" and _may_repeat(token, result):
            if token.text not in ("diagnosis", "prescription", "onset"):
                misplaced(token)
            token = replace(token, kind="REFERENCE", value=_referent(tokens, index, (token.value.event.table,)))
        result.append(token)
    return result


def _may_repeat(token: Token, before: list[Token]) -> bool:
    """In "patients with A whose first diagnosis was in 2010", it is not just any diagnosis."""
    event = token.value.event
    named = [each.value.event for each in before if each.kind == "EVENT" and each.value.event.links]
    unnamed = token.value.counted and not event.links and event.table in ("Condition", "Drug")
    return unnamed and any(each.table == event.table for each in named)


def _referent(tokens: list[Token], index: int, tables: tuple[str, ...]) -> Event | None:
    def fitting(some: list[Token]) -> list[Event]:
        events = [token.value.event for token in some if token.kind == "EVENT"]
        return [event for event in events if not tables or event.table.split()[0] in tables]

    before, lead = fitting(tokens[:index]), past(tokens, index - 1, "FIRST", "VERB", step=-1)
    if at(tokens, lead).kind == "EVENT" and before[-1:] == [tokens[lead].value.event]:
        return before[-1]
    if (
        at(tokens, lead).kind == "WINDOW"
        and before[-1:] == [token.value.event for token in tokens[:lead] if token.kind == "EVENT"][-1:]
    ):
        before = before[:-1]
    if len(found := before or fitting(tokens[index + 1 :])) > 1:
        misplaced(tokens[index])
    return found[0] if found else None


def _adjectives(tokens: list[Token]) -> list[Token]:
    result: list[Token] = []
    for index, token in enumerate(tokens):
        target = at(tokens, past(tokens, index + 1, "VERB", "PEOPLE", "OF", "WITH", "BRACKET", "FIRST"))
        if token.kind == "FIRST_TIME":
            target = at(tokens, past(tokens, index - 1, "VERB", "PERIOD", step=-1))
        if token.kind in ("FIRST", "FIRST_TIME") or (token.kind == "VERB" and token.value.first):
            if target.kind not in ("EVENT", "REFERENCE"):
                misplaced(token)
            (target.value.event if target.kind == "EVENT" else target.value).first = True
            result += [token] if token.kind == "VERB" else []
        elif token.kind == "DISTINCT":
            _distinct(token, tokens[index + 1 :])
        else:
            result.append(token)
    return result


def _distinct(token: Token, rest: list[Token]) -> None:
    """Patients and records are always distinct, so the word matters only for concepts."""
    target = at(rest, 0)
    if target.kind in ("PEOPLE", "TRAIT", "AGE", "GROUP") or at(rest, 1).kind == "PEOPLE":
        return
    if target.kind != "EVENT" or target.value.event.links or re.search("prescri|exposure", target.text):
        misplaced(token, target)
    if not re.search(r"visits|encounter|record|occurrence|era", target.text):
        target.value.event.distinct = "concept"


def _counts(tokens: list[Token], fork: Fork) -> list[Token]:
    """Reads "at least two prescriptions" and "365 days of observation"."""
    result: list[Token] = []
    for index, token in enumerate(tokens):
        following = at(tokens, past(tokens, index + 1, "OF"))
        if following.kind == "THEN" and at(tokens, past(tokens, index + 1, "OF") + 1).kind == "EVENT":
            following = tokens[past(tokens, index + 1, "OF") + 1]  # "365 days of prior observation"
        lead = at(tokens, index - 1).kind
        if (
            token.kind != "AMOUNT"
            or following.kind != "EVENT"
            or lead not in ("VERB", "WITH", "AND", "OR", "NOT", "BUT")
        ):
            result.append(token)
        elif token.value.unit in DAYS:
            following.value.event.days = token.value.days if not token.value.bare else misplaced(token, following)
        elif token.value.unit in ("", "times"):
            event, place = following.value.event, tokens.index(following)
            # "Two of A, B and C" counts kinds, and "two diagnoses of A and B" may or may not count B too.
            if place > index + 1 or (
                at(tokens, place + 1).kind in ("AND", "COMMA")
                and _alike(following, at(tokens, place + 2))
                and times(token, lambda ways: 0)
            ):
                misplaced(token, following)
            event.times = times(token, fork)
            if not event.links and not following.value.counted:
                event.distinct = "concept"
        else:
            result.append(token)
    return result


def times(token: Token, fork: Fork) -> Bounds:
    """Twice may mean exactly that, or at least that. At least once says nothing."""
    bounds = ((">=", token.value.bounds[0][1]),) if token.value.bare and fork(2) else token.value.bounds
    return () if bounds in (((">=", 1),), ((">", 0),)) else bounds


def _any_of(tokens: list[Token]) -> list[Token]:
    """In "any of A, B and C", the list is of alternatives."""
    tokens = list(tokens)
    for index, token in enumerate(tokens):
        if token.kind == "BRACKET" and token.value:
            end = past(tokens, index + 1, "EVENT", "COMMA", "AND", "OR")
            events = [each for each in tokens[index:end] if each.kind == "EVENT"]
            if len(events) < 2 or not all(_alike(events[0], each) for each in events):
                misplaced(token, *events)
            for place in range(index, tokens.index(events[-1])):
                if tokens[place].kind in ("AND", "COMMA"):
                    tokens[place] = replace(tokens[place], kind="OR")
    return tokens


def _alternatives(tokens: list[Token]) -> list[Token]:
    """Alternatives of one table become one event, so that whatever follows applies to them all."""
    result: list[Token] = []
    index = 0
    while index < len(tokens):
        members, end = [tokens[index]], index + 1
        scan, listed = end, list(members)
        while (after := past(tokens, scan, "COMMA", "OR", "NOR")) > scan and _alike(tokens[index], at(tokens, after)):
            listed.append(tokens[after])
            if tokens[after - 1].kind != "COMMA":
                members, end = list(listed), after + 1
            scan = after + 1
        and_before = at(tokens, index - 1).kind == "AND" and _alike(at(tokens, index - 2), tokens[index])
        if and_before and at(tokens, end).kind == "AND" and _alike(tokens[index], at(tokens, end + 1)):
            # "A and B or C" is A with either, but "A and B or C and D" is left to be read both ways.
            result += tokens[index:end]
        else:
            result.append(_merged(members) if len(members) > 1 else members[0])
        index = end
    return result


def _alike(first: Token, second: Token) -> bool:
    if first.kind != second.kind:
        return False
    if first.kind == "TRAIT":
        return first.value.column == second.value.column
    if first.kind == "ANSWER":
        return first.value.key == second.value.key and bool(first.value.values and second.value.values)
    if first.kind != "EVENT":
        return False
    one, other = first.value.event, second.value.event
    return one.table == other.table and bool(one.links and other.links)


def _merged(members: list[Token]) -> Token:
    first = members[0]
    if first.kind == "EVENT":
        first.value.event.links = [link for member in members for link in member.value.event.links]
        return _joined("EVENT", Named(first.value.event, any(member.value.counted for member in members)), members)
    values = tuple(value for member in members for value in member.value.values)
    if isinstance(first.value, Trait):
        return _joined("TRAIT", Trait(first.value.column, values, " or ".join(m.value.label for m in members)), members)
    return _joined("ANSWER", replace(first.value, values=values), members)
