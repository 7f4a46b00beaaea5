"""Ties events to each other in time."""

from qa.cohorts.generation.composing.parts import Event, Timing, walk
from qa.cohorts.generation.composing.tokens import Token, misplaced
from qa.cohorts.linking.domains import EVENT_TABLES


class Timeline:
    """The events of a question, in the order in which it names them."""

    def __init__(self) -> None:
        self._events: list[Event] = []
        self._negated: list[Event] = []
        self._listed: list[Event] = []
        self._implied: list[Event] = []

    def add(self, event: Event, *, negated: bool, listed: bool) -> None:
        """A `listed` event is joined to the one before it by a conjunction."""
        self._events.append(event)
        self._negated += [event] if negated else []
        self._listed += [event] if listed else []

    def take_implied(self) -> list[Event]:
        """Those who took no B after A are among those who had A."""
        implied, self._implied = self._implied, []
        return implied

    def tie(self, event: Event, anchor: Event, token: Token, of: str = "around") -> None:
        """`of` is what a window with no direction means here."""
        relation = of if token.value.relation in ("of", "within") else token.value.relation
        spans = {"during": [anchor], "overlapping": [event, anchor]}.get(relation, [])
        if event.timing or event in walk(anchor) or anchor in self._negated or event.table == "Period":
            misplaced(token)
        if any(not EVENT_TABLES[each.table].end for each in spans) or (relation == "around" and not token.value.days):
            misplaced(token)
        # Any record lies within no days of itself.
        if event.table == anchor.table and (event.links == anchor.links or not (event.links and anchor.links)):
            if relation not in ("after", "before"):
                misplaced(token)
            days = ((">", 0), *token.value.days)
        else:
            days = token.value.days
        event.timing = Timing(anchor, relation, days)  # type: ignore[arg-type]
        self._implied += [anchor] if event in self._negated else []

    def follow(self, event: Event, token: Token) -> None:
        """Reads "A, then B"."""
        if len(self._events) < 2:
            misplaced(token)
        self.tie(event, self._events[-2], token)

    def trail(self, event: Event, token: Token) -> None:
        """Reads "A and B within 30 days", and "A followed by B within 30 days"."""
        if (timing := event.timing) and not timing.days and token.value.relation in ("within", timing.relation):
            event.timing = Timing(timing.anchor, timing.relation, token.value.days)
        elif len(self._events) == 2 and event is self._events[1]:
            self.tie(event, self._events[0], token, of="around" if event in self._listed else "after")
        else:
            misplaced(token)
