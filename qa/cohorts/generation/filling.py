"""Fills a checked example with a question's own terms and numbers, where the two say the same in all else."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from qa.cohorts.generation.composing.amounts import DAYS, NUMBER, number
from qa.cohorts.generation.composing.lexicon import Verb
from qa.cohorts.generation.composing.tokens import Token
from qa.cohorts.generation.drafts import Example
from qa.cohorts.generation.terms import LinkedQuestion, with_slots
from qa.cohorts.linking.slots import fill_query, slots_in
from qa.cohorts.linking.wording import normalise, singular
from qa.cohorts.retrieval.chunks import Chunk
from qa.cohorts.retrieval.library import SAVED

# Zero and one stand in queries for many reasons other than the question's.
_FIXED_NUMBERS = (0, 1)


def as_chunk(example: Example) -> Chunk:
    return Chunk("example", example.question, example.sql, SAVED, example.dialect)


def filled(question: LinkedQuestion, example: Chunk, link: Callable[[str], LinkedQuestion]) -> str | None:
    """The example's query for this question, or None if it does not fit. `link` reads an example's own question."""
    if slots_in(example.text):
        theirs, sql = with_slots(example.title), example.text
    elif _resembles(question, example):
        theirs = link(example.title)
        sql = _with_slots_for_ids(example.text, theirs)
    else:
        return None
    ours, their_tokens = _meaningful(question.tokens), _meaningful(theirs.tokens)
    if list(map(_shape, ours)) != list(map(_shape, their_tokens)) or list(question.slots) != list(theirs.slots):
        return None
    if [_slot(token, question) for token in ours] != [_slot(token, theirs) for token in their_tokens]:
        return None
    if any(question.slots[slot].sql != theirs.slots[slot].sql for slot in set(theirs.slots) - slots_in(sql)):
        return None
    renumbered = _renumbered(sql, _numbers(their_tokens), _numbers(ours))
    return renumbered and fill_query(renumbered, {slot: each.sql for slot, each in question.slots.items()})


def _resembles(question: LinkedQuestion, example: Chunk) -> bool:
    """A cheap test, before the example's terms are looked up."""
    return all(singular(word) in normalise(example.title) for run in question.unread for word in run.split())


def _with_slots_for_ids(sql: str, question: LinkedQuestion) -> str:
    """Only a set that is exactly the link's: an analyst's own choice of concepts holds for that term alone."""
    for slot, link in question.slots.items():
        pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", f"IN ({link.sql})")))
        slotted = re.sub(pattern, f"IN (:{slot})", sql, flags=re.IGNORECASE)
        if not any(re.search(rf"\b{concept.id}\b", slotted) for concept in link.concepts):
            sql = slotted
    return sql


def _meaningful(tokens: Sequence[Token]) -> list[Token]:
    """Outside a share, "patients who have A" and "patients with A" are the same patients."""
    kept = [token for token in tokens if token.kind not in ("ASK", "COMMA")]
    if any(token.kind == "SHARE" for token in kept):
        return kept
    return [replace(t, kind="VERB", value=Verb()) if t.kind == "WITH" else t for t in kept if t.kind != "WHO"]


def _slot(token: Token, question: LinkedQuestion) -> str:
    return next((slot for slot, link in question.slots.items() if link == token.value), "")


def _shape(token: Token) -> object:
    if token.kind == "TERM":
        return token.value.domain
    if token.kind in ("AMOUNT", "PERIOD"):
        return token.kind, re.sub(rf"{NUMBER}|s\b", "", token.text)
    if token.kind == "UNREAD":
        return singular(token.text)
    if token.kind == "VERB":
        return replace(token.value, finite=False)
    return token.kind, token.value


def _numbers(tokens: Sequence[Token]) -> list[tuple[float, int]]:
    """Each with the days in its unit."""
    figures = [token for token in tokens if token.kind in ("AMOUNT", "PERIOD")]
    return [
        (number(found), DAYS.get(token.value.unit, 1) if token.kind == "AMOUNT" else 1)
        for token in figures
        for found in re.findall(rf"\b{NUMBER}", token.text)
    ]


def _renumbered(sql: str, theirs: list[tuple[float, int]], ours: list[tuple[float, int]]) -> str | None:
    """A number can change only if it stands once in the example's question and once in its query."""
    if len(theirs) != len(ours):
        return None
    changes = {}
    for (old, scale), (new, _) in zip(theirs, ours, strict=True):
        if old == new:
            continue
        places = [(f.span(), new * s) for s in {1, scale} for f in re.finditer(rf"(?<![\w.-]){old * s}(?![\w.-])", sql)]
        if len(places) != 1 or old in _FIXED_NUMBERS or [figure for figure, _ in theirs].count(old) > 1:
            return None
        changes[places[0][0]] = places[0][1]
    for (start, end), value in sorted(changes.items(), reverse=True):
        sql = f"{sql[:start]}{value}{sql[end:]}"
    return sql
