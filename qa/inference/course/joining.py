"""How a passage begins an event, or joins one."""

from qa.inference.course.events import Event, Status, Told

# The first passages, and always the newest.
MOST_PASSAGES = 6


def new_event(told: Told, status: Status) -> Event:
    mention = told.mention
    return Event(
        mention.kind,
        mention.name,
        mention.group,
        status,
        mention.chance,
        value=mention.value,
        figure=mention.figure,
        first_seen=told.on,
        last_seen=told.on,
    )


def add(event: Event, told: Told) -> None:
    """Passages are not independent, so an event is as sure as its surest."""
    event.chance = max(event.chance, told.mention.chance)
    event.last_seen = max(event.last_seen, told.on)
    event.intent = event.intent or told.mention.intent
    if (quote := told.passage.as_quote()) not in event.quotes:
        event.quotes = [*event.quotes[: MOST_PASSAGES - 1], quote]
