"""Takes the groups out of a question: "by sex and year of birth", "the age distribution"."""

from dataclasses import replace

from qa.cohorts.generation.composing.parts import Event, Group
from qa.cohorts.generation.composing.phrases import at, past
from qa.cohorts.generation.composing.tokens import Token, misplaced
from qa.cohorts.linking.domains import DOMAINS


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
        elif not (_is_group(tokens, index, by=False) and at(tokens, index + 1).kind == "SPREAD"):
            rest.append(token)
            index += 1
            continue
        named.append(tokens[index])
        while (more := past(tokens, index + 1, "AND", "COMMA", "BY")) > index + 1 and _is_group(tokens, more, by=True):
            named.append(tokens[index := more])
        index += 1
    events = [token.value.event for token in named if token.kind == "EVENT"]
    if len(events) > 1:
        misplaced(*named)
    rest, both = _both_sexes(rest)
    groups = [group for token in named for group in _groups(token)] + both
    return list(dict.fromkeys(groups)), next(iter(events), None), rest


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
        if (one.kind, joint.kind, other.kind) == ("TRAIT", "AND", "TRAIT"):
            if one.value.column == other.value.column == "gender_concept_id" and one.value != other.value:
                either = replace(one.value, values=one.value.values + other.value.values, label="female or male")
                return [*tokens[:index], replace(one, value=either), *tokens[index + 3 :]], [Group(either.column)]
    return tokens, []
