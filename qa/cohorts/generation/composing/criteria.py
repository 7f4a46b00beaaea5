"""Reads the part of a question that says which patients. A phrase that has no place in it stops the reading."""

import re
from dataclasses import dataclass, replace
from typing import Any

from qa.cohorts.errors import Declined
from qa.cohorts.generation.composing import logic
from qa.cohorts.generation.composing.amounts import DAYS
from qa.cohorts.generation.composing.lexicon import TREATMENT
from qa.cohorts.generation.composing.logic import CLAUSE, LIST, LOOSE, Item
from qa.cohorts.generation.composing.parts import (
    OLDEST,
    AgeNow,
    Born,
    Bounds,
    Combined,
    Criterion,
    Event,
    Group,
    Period,
    conjuncts,
    walk,
)
from qa.cohorts.generation.composing.phrases import Fork, Window, at, past, times
from qa.cohorts.generation.composing.timing import Timeline
from qa.cohorts.generation.composing.tokens import Token, misplaced
from qa.cohorts.linking.answers import Answer
from qa.cohorts.linking.units import in_each_unit


@dataclass
class _Pending:
    """What has been read since the last criterion, and waits for the next."""

    operator: Token | None = None
    negation: Token | None = None
    verb: Token | None = None
    order: Token | None = None
    opened: bool = False


class Criteria:
    """One for a question, since a share's numerator may refer to events of its denominator."""

    def __init__(self, fork: Fork) -> None:
        self._fork, self._timeline = fork, Timeline()
        # The event of "age at first diagnosis", and the word "now": the measure must use them.
        self.dated: Token | None = None
        self.now: Token | None = None
        self.uses_age = False

    def read(self, tokens: list[Token]) -> list[Criterion]:
        self._tokens, self._index, self._pending = tokens, 0, _Pending()
        self._denominator = list(self._timeline.events)
        self._items: list[Item] = []
        self._current: list[Event] = []
        self._said_are = False
        while self._index < len(tokens):
            token = tokens[self._index]
            getattr(self, f"_{token.kind.lower()}", misplaced)(token)
            self._index += 1
        pending = self._pending
        for left_over in (pending.negation, pending.order, pending.operator):
            if left_over and left_over.kind != "COMMA":
                misplaced(left_over)
        criteria = conjuncts(logic.fold(self._items, self._fork)) if self._items else []
        implied = [event for event in self._timeline.take_implied() if event not in criteria]
        return self._place_ages([*criteria, *implied])

    def _near(self, step: int, *skipped: str) -> Token:
        return at(self._tokens, past(self._tokens, self._index + step, *skipped, step=step))

    # Words between criteria

    def _and(self, token: Token) -> None:
        earlier = self._pending.operator
        if not self._items or self._pending.negation or (earlier and earlier.kind != "COMMA"):
            misplaced(token, self._near(1))
        # "Women with A and men with B" are two cohorts.
        if self._current and self._near(1).kind in ("PEOPLE", "TRAIT", "COUNT", "ASK"):
            misplaced(token, self._near(1))
        self._pending = _Pending(token, order=self._pending.order)
        if token.kind == "NOR":
            self._pending.negation, self._pending.opened = token, True

    _or = _nor = _but = _and

    def _comma(self, token: Token) -> None:
        self._pending.operator = self._pending.operator or token

    def _not(self, token: Token) -> None:
        if self._pending.negation:
            misplaced(self._pending.negation, token)
        self._pending.negation, self._pending.opened = token, True

    _without = _not

    def _verb(self, token: Token) -> None:
        self._pending.opened = True
        self._pending.verb = token if token.value.tables else self._pending.verb

    def _who(self, token: Token) -> None:
        # A comma before "who" ends a clause, and starts no list.
        if self._pending.operator and self._pending.operator.kind == "COMMA":
            self._pending.operator = None
        self._pending.opened = True

    _people = _among = _who

    def _with(self, token: Token) -> None:
        # "Admitted with A" and "A with B", of two drugs, say more than that the patient had both at some time.
        before, after = self._near(-1), self._near(1, "BRACKET")
        if before.kind == after.kind == "EVENT" and before.value.event.table in ("Visit", "Drug", "Death", "Procedure"):
            if (before.value.event.table, after.value.event.table) != ("Visit", "Condition"):
                misplaced(before, token, after)
            self._window(replace(token, value=Window("holding")))
            return
        self._pending.opened = True

    def _in(self, token: Token) -> None:
        self._pending.opened |= at(self._tokens, self._index + 2).kind == "PEOPLE"
        if self._near(1).kind == "EVENT" and not self._pending.opened and self._current:
            misplaced(token, self._near(1))

    def _of(self, token: Token) -> None:
        pass

    _for = _to = _bracket = _of

    def _now(self, token: Token) -> None:
        beside = (self._near(1, "VERB"), self._near(-1))
        if any(each.kind in ("EVENT", "REFERENCE", "ANSWER") for each in beside):
            misplaced(token)
        self.now = token

    # Criteria

    def _add(self, criterion: Criterion, *, own_clause: bool = False) -> None:
        pending, self._pending = self._pending, _Pending()
        kind = pending.operator.kind if pending.operator else "BUT"
        bond = LOOSE if kind == "BUT" else CLAUSE if pending.opened or own_clause else LIST
        item = Item(criterion, {"OR": "or", "COMMA": ","}.get(kind, "and"), bond, bool(pending.negation))
        clause = next((each for each in reversed(self._items) if each.bond != LIST), None)
        if clause and clause.negated and kind == "OR" and bond == CLAUSE and not item.negated:
            # "Did not have A or take B"
            item.operator, item.negated = "and", True
        if not self._items:
            item.bond = LOOSE
        self._items.append(item)
        if isinstance(criterion, Event):
            negated = item.negated or (bond == LIST and bool(clause and clause.negated))
            self._timeline.add(criterion, negated=negated, listed=bond != LOOSE)
            self._current = [*self._current, criterion] if bond == LIST else [criterion]
        elif pending.order:
            misplaced(pending.order)
        elif isinstance(criterion, Answer):
            self._current = []

    def _trait(self, token: Token) -> None:
        if self._pending.verb:
            misplaced(self._pending.verb, token)
        self._add(token.value, own_clause=True)

    def _born(self, token: Token) -> None:
        self._index += 1
        self._birth(at(self._tokens, self._index), token)

    def _birth(self, token: Token, lead: Token) -> None:
        if token.kind != "PERIOD":
            misplaced(lead, token)
        first, last = token.value.first, token.value.last
        if (first and (first.month, first.day) != (1, 1)) or (last and (last.month, last.day) != (12, 31)):
            misplaced(lead, token)
        self._add(Born(tuple((s, d.year) for s, d in ((">=", first), ("<=", last)) if d)), own_clause=True)

    def _group(self, token: Token) -> None:
        """Reads "whose age is over 60" and "with a year of birth before 1950"."""
        self._index = past(self._tokens, self._index + 1, "VERB", "OF")
        value = at(self._tokens, self._index)
        if token.value == Group("age") and value.kind == "AMOUNT" and value.value.unit in ("", "year", "age"):
            self._aged(value, value.value.bounds)
        elif token.value == Group("year_of_birth") and value.kind == "AMOUNT" and not value.value.unit:
            self._add(Born(value.value.bounds), own_clause=True)
        elif token.value == Group("year_of_birth"):
            self._birth(value, token)
        else:
            misplaced(token)

    def _answer(self, token: Token) -> None:
        answer = token.value
        if not answer.values:
            self._index = past(self._tokens, self._index + 1, "VERB", "OF")
            figure = at(self._tokens, self._index)
            if figure.kind != "AMOUNT":
                misplaced(token)
            converted = in_each_unit(figure.value.bounds, figure.value.unit or answer.unit)
            answer = replace(answer, bounds=converted.get(answer.unit) or misplaced(token, figure))
        self._add(answer)

    def _event(self, token: Token) -> None:
        pending, event, before = self._pending, token.value.event, self._near(-1, "OF", "FOR", "TO", "BRACKET", "IN")
        separated = pending.operator or pending.opened or pending.order
        if (
            not separated
            and (before.kind in ("EVENT", "REFERENCE", "PERIOD") or self._near(-1).kind == "FOR")
            and self._current
        ):
            misplaced(*self._tokens[self._tokens.index(before) if before.text else 0 : self._index + 1])
        if pending.verb and event.table.split()[0] not in pending.verb.value.tables:
            misplaced(pending.verb, token)
        if self._near(-1).kind == "FOR" and before.kind == "VERB":
            misplaced(before, self._near(-1), token)
        self._add(event)
        # In "no prior A before B", it is B that A comes before.
        window = self._near(1)
        restated = (
            pending.order and window.kind == "WINDOW" and window.value.relation in ("of", pending.order.value.relation)
        )
        if restated and pending.order and window.value.relation == "of":
            self._tokens[self._index + 1] = replace(
                window, value=Window(pending.order.value.relation, window.value.days)
            )
        restated = restated and pending.order and not pending.order.value.days
        if pending.order and not restated:
            self._timeline.follow(event, pending.order)

    def _reference(self, token: Token) -> None:
        pending = self._pending
        if token.value in self._denominator:
            # What a numerator says of the event must not narrow the denominator.
            self._add(replace(token.value))
            return
        if pending.negation or pending.order or (pending.operator and pending.operator.kind == "OR"):
            misplaced(token)
        if token.value not in self._current[-1:]:
            self._current = [token.value]
        self._pending = _Pending()

    # What narrows an event

    def _narrow(self, token: Token, field: str, value: Any, *, whole_list: bool = False) -> None:
        pending = self._pending
        if not self._current or pending.negation or (pending.operator and pending.operator.kind != "COMMA"):
            misplaced(token)
        if getattr(self._current[-1], field) and field != "age":
            misplaced(token)
        *earlier, last = self._current
        for event in (each for each in earlier if whole_list and not getattr(each, field)):
            setattr(event, field, value)
        setattr(last, field, last.age + value if field == "age" else value)
        self._pending = _Pending()

    def _period(self, token: Token) -> None:
        period: Period = token.value
        if self._pending.operator and self._items and isinstance(self._items[-1].criterion, Born):
            self._birth(token, token)
        elif self._current:
            self._narrow(token, "period", period, whole_list=True)
        else:
            # "In 2015, how many patients had A?"
            events = [each.value.event for each in self._tokens if each.kind == "EVENT"]
            if len(events) != 1 or events[0].period or self._pending.negation:
                misplaced(token)
            events[0].period = period

    def _lasting(self, token: Token) -> None:
        if self._near(1, "FOR").kind != "AMOUNT":
            misplaced(token)

    def _amount(self, token: Token) -> None:
        amount, before = token.value, self._near(-1)
        subject = self._near(-1, "OF", *(["VERB"] if before.text in ("is", "was") else []))
        event = self._current[-1] if self._current and subject.kind in ("EVENT", "REFERENCE") else None
        if amount.unit == "times":
            if len(self._current) > 1:
                misplaced(token)
            self._narrow(token, "times", times(token, self._fork))
        elif amount.unit in DAYS and (before.kind in ("FOR", "LASTING") or (event and event.table == "Period")):
            # Those who have had a disease for years have no end date to measure it by.
            if before.kind == "FOR" and self._current and self._current[-1].table == "Condition":
                misplaced(before, token)
            self._narrow(token, "days", amount.days if not amount.bare else misplaced(before, token))
        elif event and event.table in ("Measurement", "Observation") and amount.unit not in ("age", *DAYS):
            self._narrow(token, "value", amount.bounds)
            event.unit = amount.unit
        elif amount.unit == "age" or (not amount.bare and (not amount.unit or (amount.unit == "year" and not event))):
            self._aged(token, amount.bounds)
        else:
            misplaced(token)

    def _age(self, token: Token) -> None:
        if self._near(1).kind == "OF" and self._near(1, "OF").kind in ("PEOPLE", "TRAIT"):
            misplaced(token, self._near(1))
        self._aged(token, token.value)

    def _aged(self, token: Token, years: Bounds) -> None:
        if max(number for _, number in years) > OLDEST or self._pending.verb:
            misplaced(token)
        self.uses_age = True
        target = past(self._tokens, past(self._tokens, self._index + 1, "PEOPLE") + 1, "VERB")
        at_event = self._near(1, "PEOPLE").kind == "WHEN" and at(self._tokens, target).kind in ("EVENT", "REFERENCE")
        if at_event:
            if self._pending.negation or (self._pending.operator and self._pending.operator.kind == "OR"):
                misplaced(token)
            self._index = target
            self._take(self._tokens[target]).age += years
        elif self._current and (
            self._near(-1, "VERB").kind == "WHEN" or token.text.startswith(("at the", "at age", "before", "after"))
        ):
            self._narrow(token, "age", years, whole_list=True)
        else:
            self._add(AgeNow(years), own_clause=True)
            self._said_are |= self._near(-1, "NOT").text in ("are", "is")

    def _take(self, token: Token) -> Event:
        self._pending = _Pending(opened=True)
        (self._event if token.kind == "EVENT" else self._reference)(token)
        return self._current[-1]

    def _when(self, token: Token) -> None:
        target = past(self._tokens, self._index + 1, "VERB")
        if at(self._tokens, target).kind in ("AMOUNT", "AGE"):
            return
        if at(self._tokens, target).kind not in ("EVENT", "REFERENCE") or self.dated or self._pending.negation:
            misplaced(token, at(self._tokens, target))
        self._index = target
        self.dated = replace(
            token, value=self._take(self._tokens[target]), text=f"{token.text} {self._tokens[target].text}"
        )

    def _place_ages(self, criteria: list[Criterion]) -> list[Criterion]:
        """An age is that at the dated or main event, unless the question says "now" or "are"."""
        main = main_verb(self._tokens)
        named = [t.value.event for t in (*self._tokens[main:], *self._tokens[:main]) if t.kind == "EVENT"]
        events = [event for event in named if event in criteria and event.table != "Period"]
        dated = [event for event in events if event.period]
        if self.now or not events or (self._said_are and not dated):
            return criteria
        event, others = (dated or events)[0], []
        for criterion in criteria:
            parts = criterion.parts if isinstance(criterion, Combined) else (criterion,)
            ages = tuple(part.years for part in parts if isinstance(part, AgeNow))
            if len(ages) == len(parts) == 1:
                event.age += ages[0]
            elif len(ages) == len(parts) and not event.any_age:
                event.any_age = ages
            elif any(isinstance(part, AgeNow) for part in walk(criterion)):
                raise Declined("It is not clear at what time the age is meant. Say “now”, or name the event.")
            else:
                others.append(criterion)
        return others

    # Order in time

    def _window(self, token: Token) -> None:
        pending, target = self._pending, past(self._tokens, self._index + 1, "VERB", "BRACKET")
        anchor = at(self._tokens, target)
        if not self._current or pending.negation or (pending.operator and pending.operator.kind != "COMMA"):
            misplaced(token)
        if anchor.kind == "EARLIER_ONE":
            self._timeline.repeat(self._current[-1], token)
            self._index = target
            return
        if token.value.relation == "within" or anchor.kind not in ("EVENT", "REFERENCE") or self._is_trailing(token):
            ends = self._near(1).kind in ("END", "AND", "OR", "BUT", "COMMA", "WHO", "AMONG")
            if not (ends or token.value.relation == "within" or self._is_trailing(token)):
                misplaced(token, self._near(1))
            self._timeline.trail(self._current[-1], token)
            return
        event = anchor.value.event if anchor.kind == "EVENT" else anchor.value
        beyond = at(self._tokens, target + 2)
        if at(self._tokens, target + 1).kind in ("AND", "OR") and beyond.kind == "EVENT":
            misplaced(token, *self._tokens[target : target + 3])
        for timed in self._current:
            if timed.table == self._current[-1].table and (timed is self._current[-1] or not timed.timing):
                treats = event.table == "Condition" and timed.table in TREATMENT
                self._timeline.tie(timed, event, token, of="after" if treats else "around")
        self._index, self._current, self._pending = target, [event], _Pending()

    def _is_trailing(self, token: Token) -> bool:
        return bool(re.search(r"(each other|one another|apart|same (day|date|time|(calendar )?year)|ly)$", token.text))

    def _second(self, token: Token) -> None:
        following = self._near(1)
        if following.kind != "EVENT" or following.value.event.times:
            misplaced(token, following)
        following.value.event.times, following.value.event.distinct = ((">=", 2),), "start"

    def _separate(self, token: Token) -> None:
        if not self._current or not self._current[-1].times:
            misplaced(token)
        self._narrow(token, "distinct", "start")

    def _then(self, token: Token) -> None:
        ahead = self._near(1, "VERB", "COMMA", "THEN", "BRACKET", "NOT")
        if ahead.kind == "EVENT":
            self._pending.order = token if token.value.days else self._pending.order or token
        elif self._current and not self._pending.negation:
            self._timeline.trail(self._current[-1], token)
        else:
            misplaced(token)


def main_verb(tokens: list[Token]) -> int:
    """Where the first finite verb outside a subordinate clause begins, with its "never" or "later"; or the end."""
    for index, token in enumerate(tokens):
        lead = at(tokens, past(tokens, index - 1, "VERB", "NOT", "THEN", "NOW", step=-1)).kind
        if (
            token.kind == "VERB"
            and token.value.finite
            and lead not in ("WHO", "AND", "OR", "NOR", "BUT", "WHEN", "WINDOW")
        ):
            return past(tokens, index - 1, "THEN", "NOT", step=-1) + 1
    return len(tokens)
