"""Takes the groups out of a question: "by sex and year of birth", "the age distribution"."""

from dataclasses import replace

from qa.cohorts.errors import Declined
from qa.cohorts.generation.composing.parts import OLDEST, Event, Group, holds
from qa.cohorts.generation.composing.phrases import at, past
from qa.cohorts.generation.composing.tokens import Token, misplaced
from qa.cohorts.linking.domains import DOMAINS

_SEX = "gender_concept_id"


def take_groups(tokens: list[Token]) -> tuple[list[Group], Event | None, list[Token]]:
    """The groups, the event whose concepts are one of them, and the other tokens."""
    named: list[Token] = []
    rest: list[Token] = []
    index = 0
    while index < len(tokens):
        token, start = tokens[index], past(tokens, index + 1, "OF")
        if token.kind in ("BY", "SPREAD") and _is_group(tokens, start, by=token.kind == "BY"):
            index = start
        elif token.kind == "BY" and at(tokens, start).kind in ("PEOPLE", "TRAIT") and token.text == "by":
            index += 1  # "taken by women"
            continue
        elif not (_is_group(tokens, index, by=False) and _before_spread(tokens, index)):
            rest.append(token)
            index += 1
            continue
        index = _take(tokens, index, named)
        if (dated := past(tokens, index + 1, "WHEN", "REFERENCE")) > index + 2 and at(tokens, dated).kind in (
            "AND",
            "COMMA",
        ):
            rest += tokens[index + 1 : dated]  # "by year of diagnosis and sex"
            index = dated - 1
        while (more := past(tokens, index + 1, "AND", "COMMA", "BY")) > index + 1 and _is_group(tokens, more, by=True):
            index = _take(tokens, more, named)
        index += 1
    events = [token.value.event for token in named if token.kind == "EVENT"]
    if len(events) > 1:
        misplaced(*named)
    rest, both = _both_sexes(rest)
    groups = [group for token in named for group in _groups(token)] + both
    return list(dict.fromkeys(groups)), next(iter(events), None), rest


def _before_spread(tokens: list[Token], index: int) -> bool:
    return at(tokens, past(tokens, index + 1, "GROUP", "AND", "COMMA")).kind == "SPREAD"


def _take(tokens: list[Token], index: int, named: list[Token]) -> int:
    """Takes a group with the bands that follow it, as in "age group (0-17, 18-64, 65+)". Returns its last position."""
    token = tokens[index]
    listed = [i for i in range(index, past(tokens, index + 1, "AMOUNT", "COMMA", "AND")) if tokens[i].kind == "AMOUNT"]
    if token.kind == "GROUP" and token.value.by == "age" and len(listed) > 1:
        token = replace(token, value=Group("age", bands=tuple(tokens[i].value.bounds for i in listed)))
        ages = range(OLDEST)
        if any(sum(holds(band, age) for band in token.value.bands) > 1 for age in ages):
            raise Declined("The age groups overlap.")
        index = listed[-1]
    named.append(token)
    return index


def _is_group(tokens: list[Token], index: int, by: bool) -> bool:
    token = at(tokens, index)
    if token.kind == "EVENT":
        return by and not token.value.event.links and token.value.event.table.split()[0] in DOMAINS
    if token.kind == "ANSWER":
        return token.value.values in ((), ("Yes",))
    return token.kind == "GROUP"


def _groups(token: Token) -> list[Group]:
    if token.kind == "EVENT":
        return [Group("concept")]
    if token.kind == "ANSWER":
        return [Group("answer", answer=replace(token.value, values=()))]
    return [Group("year"), Group("month")] if token.value.by == "year and month" else [token.value]


def _both_sexes(tokens: list[Token]) -> tuple[list[Token], list[Group]]:
    """Those who ask for men and women get a figure for each."""
    for index in range(len(tokens) - 2):
        one, joint, other = tokens[index : index + 3]
        sexes = {each.value for each in (one, other) if each.kind == "TRAIT" and each.value.column == _SEX}
        if len(sexes) == 2 and joint.kind in ("AND", "VERSUS"):
            either = replace(one.value, values=one.value.values + other.value.values, label="female or male")
            return [*tokens[:index], replace(one, value=either), *tokens[index + 3 :]], [Group(_SEX)]
    return tokens, []
