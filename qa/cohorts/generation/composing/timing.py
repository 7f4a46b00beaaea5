"""Ties events to each other in time."""

from dataclasses import replace

from qa.cohorts.generation.composing.parts import Event, Timing, walk
from qa.cohorts.generation.composing.tokens import Token, misplaced
from qa.cohorts.linking.domains import EVENT_TABLES


class Timeline:
    """The events of a question, in the order in which it names them."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self._negated: list[Event] = []
        self._listed: list[Event] = []
        self._implied: list[Event] = []

    def add(self, event: Event, *, negated: bool, listed: bool) -> None:
        """A `listed` event is joined to the one before it by a conjunction."""
        self.events.append(event)
        self._negated += [event] if negated else []
        self._listed += [event] if listed else []

    def take_implied(self) -> list[Event]:
        """Those who took no B after A are among those who had A."""
        implied, self._implied = self._implied, []
        return implied

    def tie(self, event: Event, anchor: Event, token: Token, of: str = "around") -> None:
        """`of` is what a window with no direction means here."""
        relation, days = of if token.value.relation in ("of", "within") else token.value.relation, token.value.days
        spans = {"during": [anchor], "overlapping": [event, anchor]}.get(relation, [])
        if event.timing or event in walk(anchor) or anchor in self._negated:
            misplaced(token)
        if any(not EVENT_TABLES[each.table].end for each in spans) or (relation == "around" and not days):
            misplaced(token)
        if event.table == "Period":
            if days or not event.days or relation not in ("after", "before"):
                misplaced(token)
            days, event.days = event.days, ()
        elif _may_be_one_record(event, anchor):
            if relation not in ("after", "before"):
                misplaced(token)
            days = days if any(sign in (">", ">=") and number for sign, number in days) else ((">", 0), *days)
        event.timing = Timing(anchor, relation, days)
        self._implied += [anchor] if event in self._negated else []

    def repeat(self, event: Event, token: Token) -> None:
        """Reads "two diagnoses at least 30 days apart": one of them comes that long after another."""
        if event.times not in (((">=", 2),), ((">", 1),)) or not token.value.days or token.value.relation == "before":
            misplaced(token)
        event.times, event.distinct = (), ""
        self.tie(event, replace(event), replace(token, value=replace(token.value, relation="after")))

    def follow(self, event: Event, token: Token) -> None:
        """Reads "A, then B"."""
        earlier = [each for each in self.events[:-1] if each.table != "Period"]
        self.tie(event, earlier[-1] if earlier else misplaced(token), token)

    def trail(self, event: Event, token: Token) -> None:
        """Reads "A and B within 30 days", and "A followed by B within 30 days"."""
        relation = token.value.relation
        if (timing := event.timing) and not timing.days and relation in ("within", timing.relation):
            event.timing = Timing(timing.anchor, timing.relation, token.value.days)
        elif relation in ("of", "during"):
            misplaced(token)
        elif event.times and relation in ("within", "around"):
            if len(self.events) > 1 and relation == "within":
                misplaced(token)
            self.repeat(event, token)
        elif len(self.events) > 2 and self._listed == self.events[1:] and relation in ("within", "around"):
            self._together(event, token)
        elif len(self.events) == 2 and event is self.events[1]:
            self.tie(event, self.events[0], token, of="around" if event in self._listed else "after")
        else:
            misplaced(token)

    def _together(self, event: Event, token: Token) -> None:
        """Reads "A, B and C within 30 days"."""
        *earlier, last = self.events
        one_table = len({each.table for each in self.events}) == 1
        if last is not event or not one_table or self._negated or any(e.timing or not e.links for e in self.events):
            misplaced(token)
        if not token.value.days or any(sign in (">", ">=") for sign, _ in token.value.days):
            misplaced(token)
        event.timing = Timing(earlier[0], "around", token.value.days, tuple(earlier[1:]))


def _may_be_one_record(event: Event, anchor: Event) -> bool:
    return event.table == anchor.table and (event.links == anchor.links or not (event.links and anchor.links))
