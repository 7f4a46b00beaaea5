"""How a passage begins an event, or joins one."""

from qa.inference.course.events import Event, Status, Told

# In days. A report follows its operation within the first, and a drug that goes on is named within the second.
SAME_OPERATION, SAME_COURSE = 45, 183
# Fractions of radiotherapy, and dates that are given for one start, lie this close.
SAME_START = 62
# Tablets are prescribed for a year at a time.
SAME_TABLETS = 2 * SAME_COURSE + SAME_START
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
        regimen=mention.regimen,
        first_seen=told.on,
        last_seen=told.on,
    )


def add(event: Event, told: Told) -> None:
    """Passages are not independent, so an event is as sure as its surest. A repeated one settles no doubt."""
    if not told.repeated:
        event.chance = max(event.chance, told.mention.chance)
    event.last_seen = max(event.last_seen, told.on)
    event.intent = event.intent or told.mention.intent
    if (quote := told.passage.as_quote()) not in event.quotes:
        event.quotes = [*event.quotes[: MOST_PASSAGES - 1], quote]
