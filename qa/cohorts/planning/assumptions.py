"""What a parsed question left open, where another choice would give other numbers and be as natural."""

from collections.abc import Iterator

from ccqa_core.messages import Message
from qa.cohorts.generation.composing.parts import Event, Plan
from qa.cohorts.generation.terms import LinkedQuestion


def assumptions(question: LinkedQuestion, plan: Plan) -> list[str]:
    """A person confirms a plan that has any."""
    return list(dict.fromkeys([*_of_terms(question), *_of_groups(question, plan), *_of_events(question, plan)]))


def _of_terms(question: LinkedQuestion) -> Iterator[str]:
    for link in question.slots.values():
        if link.is_loose:
            yield Message("No concept is called “{term}”. It was taken for those with these words.", term=link.term)


def _of_groups(question: LinkedQuestion, plan: Plan) -> Iterator[str]:
    kinds = {token.kind for token in question.tokens}
    said = " ".join(token.text for token in question.tokens if token.kind == "GROUP")
    for group in plan.groups:
        if group.by == "age" and plan.focus and not (plan.focus.first or "WHEN" in kinds):
            yield "It does not say at what time the age is taken."
        is_banded = group.by in ("age", "age now") and group.width > 1
        if is_banded and not any(width in said for width in (str(group.width), "five", "ten", "decade")):
            yield "It does not say how wide the age groups are."


def _of_events(question: LinkedQuestion, plan: Plan) -> Iterator[str]:
    events = list(dict.fromkeys(each for each in plan.criteria() if isinstance(each, Event)))
    said_first = sum(t.kind in ("FIRST", "FIRST_TIME") for t in question.tokens) >= sum(each.first for each in events)
    for event in events:
        if event.first and event.period and not said_first:
            yield "It does not say whether those count who start again."
        if event.timing and event.timing.relation == "during" and event.timing.anchor.table == "Drug":
            yield "It does not say how long after a prescription the drug is being taken."
