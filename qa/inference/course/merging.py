"""From what each entry tells to the record's events. History that is copied forward is one event."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from patients.importers.rows import Kind
from patients.records.text import Record, RecordEntry
from qa.catalog.partial_dates import is_after, is_near
from qa.catalog.vocabulary import Vocabulary
from qa.inference.course.courses import by_their_drugs, courses_of, without_classes
from qa.inference.course.events import ALLERGY, SPREAD, TAKEN, Event, EventKind, Mention, Says, Status, Told
from qa.inference.course.joining import add, new_event
from qa.inference.course.reading import dates
from qa.inference.passages import Passage

# In days: a scan and the visit that discusses it are one progression, and a side effect lasts through its cycles.
SAME_FINDING, SAME_SIDE_EFFECT = 45, 183
SHORTEST_COPY = 32
MAY_BE_COPIED = 0.5
_REPORTS = (Kind.PATHOLOGY, Kind.IMAGING)
_STATUSES = {Says.SUSPECTED: Status.SUSPECTED, Says.ABSENT: Status.ABSENT, Says.UNCLEAR: Status.UNCLEAR}


def events_of(record: Record, readings: Mapping[int, Sequence[Mention]], vocabulary: Vocabulary) -> list[Event]:
    """`readings` are by document. The earliest event comes first."""
    named: dict[tuple[EventKind, str], list[Told]] = defaultdict(list)
    general = {term.name for term in vocabulary.terms if term.general}
    for told in by_their_drugs(list(_told(record, readings)), general):
        named[told.mention.kind, told.mention.name].append(told)
    courses = [course for (kind, _), own in named.items() if kind == EventKind.TREATMENT for course in courses_of(own)]
    treatments = without_classes(courses, general)
    treated = [each.start or each.planned_on or "0001" for each in treatments if each.status in TAKEN]
    events = list(treatments)
    is_spread = any(_names_site(each.mention) for own in named.values() for each in own)
    for (kind, _), own in named.items():
        group = own[0].mention.group
        if kind == EventKind.RESULT:
            events += _results(own)
        elif group in ("site", "spread", ALLERGY):
            events += _lasting(own if is_spread or group != "site" else list(map(_as_suspected, own)))
        elif kind == EventKind.DISEASE:
            events += _episodes(own, SAME_FINDING)
        elif kind == EventKind.TOXICITY:
            # A symptom from before any treatment is none's side effect.
            after = [each for each in own if any(not is_after(date, each.began or each.on) for date in treated)]
            events += _episodes(after, SAME_SIDE_EFFECT)
    return sorted(_without_unspecific(events), key=lambda each: (each.by or each.planned_on, each.kind, each.name))


def _told(record: Record, readings: Mapping[int, Sequence[Mention]]) -> Iterator[Told]:
    day_first = dates.day_comes_first(entry.text for entry in record.entries)
    first_in: dict[str, RecordEntry] = {}
    for entry in record.entries:
        for mention in readings.get(entry.document_id, ()):
            passage = Passage(entry, *mention.span)
            first = first_in.setdefault(passage.flat, entry)
            repeated = first is not entry and not mention.coded
            copied = repeated and _is_copy(passage, first)
            is_turn = mention.kind != EventKind.RESULT and mention.says not in (Says.ONGOING, Says.ABSENT)
            doubted = replace(mention, chance=min(mention.chance, MAY_BE_COPIED)) if repeated and is_turn else mention
            began, ended = (dates.settled(each, day_first) for each in (mention.began, mention.ended))
            yield Told(doubted, passage, str(entry.date or ""), began, ended, copied, repeated)


def _is_copy(passage: Passage, earlier: RecordEntry) -> bool:
    """A short line such as "Progression." may be written anew. With the same words around it, it was not."""
    text, start, end = passage.entry.text, passage.start, passage.end
    windows = (text[start : start + SHORTEST_COPY], text[max(0, end - SHORTEST_COPY) : end])
    return len(passage.flat) >= SHORTEST_COPY or any(len(w) == SHORTEST_COPY and w in earlier.text for w in windows)


def _names_site(mention: Mention) -> bool:
    return mention.group == "site" and mention.says in (Says.NOW, Says.EARLIER) and not mention.only_lesion


def _as_suspected(told: Told) -> Told:
    """Until the record calls something a metastasis, a lesion may be the primary, or benign."""
    return replace(told, mention=replace(told.mention, says=Says.SUSPECTED)) if told.mention.chance else told


def _found(told: Told) -> Event:
    """A note may tell of what has long been known, so only a report or the model's "now" dates it by its entry."""
    event = new_event(told, _STATUSES.get(told.mention.says, Status.PRESENT))
    is_new = told.mention.says != Says.EARLIER and told.mention.group != ALLERGY
    event.start = told.began or (told.on if is_new or event.status == Status.ABSENT else "")
    event.start_inferred = not told.began and told.passage.entry.kind not in (*_REPORTS, Kind.LABORATORY)
    add(event, told)
    return event


def _lasting(told: Sequence[Told]) -> list[Event]:
    """A metastasis or an allergy is one event from its first telling. Of denials, only the latest is kept."""
    found: dict[Status, Event] = {}
    for each in told:
        event = _found(each)
        if event.status == Status.ABSENT:
            if event.status not in found or not (each.copied or each.mention.staged):
                found[event.status] = event
        elif (known := found.setdefault(event.status, event)) is not event and not each.copied:
            if each.began and (not known.start or is_after(known.start, each.began)):
                known.start, known.start_inferred = each.began, False
            add(known, each)
    present, suspected = found.get(Status.PRESENT), found.get(Status.SUSPECTED)
    if present and suspected:
        del found[Status.SUSPECTED]
        # What a biopsy confirms dates from the scan that raised it.
        if is_near(suspected.start, present.start, SAME_FINDING) and is_after(present.start, suspected.start):
            present.start, present.quotes = suspected.start, [*suspected.quotes[:1], *present.quotes]
    return [event for status, event in found.items() if status != Status.UNCLEAR or len(found) == 1]


def _episodes(told: Sequence[Told], days: int) -> list[Event]:
    events: list[Event] = []
    for each in told:
        event = _found(each)
        alike = [known for known in events if event.status in (known.status, Status.SUSPECTED, Status.UNCLEAR)]
        near = (known for known in reversed(alike) if _is_within(event.start, known, days))
        known = alike[-1] if alike and (each.copied or not event.start) else next(near, None)
        if known is None:
            events.append(event)
        elif not each.copied and event.status == known.status:
            known.value = max(known.value, event.value)
            add(known, each)
    return events


def _is_within(date: str, event: Event, days: int) -> bool:
    """Each visit's "progression" would chain years into one, were it measured from the last."""
    return is_near(date, event.last_seen if event.kind == EventKind.TOXICITY else event.by, days)


def _results(told: Sequence[Told]) -> list[Event]:
    """Each specimen has its own receptors. A note's are those of a report, unless no report has that result."""
    group = told[0].mention.group
    reported = {each.mention.value for each in told if each.passage.entry.kind == Kind.PATHOLOGY}
    if "low" in reported:
        reported.add("negative")
    events: dict[tuple[str, str, int], Event] = {}
    for each in told:
        event, in_report = _found(each), each.passage.entry.kind in (Kind.PATHOLOGY, Kind.LABORATORY)
        if group in ("receptor", "gene") and not in_report:
            if event.value in reported:
                continue
            event.start = each.began
        elif each.copied and not in_report:
            continue
        specimen = each.passage.entry.document_id if in_report and group == "receptor" else 0
        add(events.setdefault(("" if group == "gene" else event.start, event.value, specimen), event), each)
    return list(events.values())


def _without_unspecific(events: Sequence[Event]) -> Iterator[Event]:
    """ "Metastatic" adds nothing once a site is known, nor "an allergy" once its cause is."""
    present = {each.group for each in events if each.status == Status.PRESENT and each.name not in (SPREAD, ALLERGY)}
    for each in events:
        is_covered = (each.name == SPREAD and "site" in present) or (each.name == ALLERGY and ALLERGY in present)
        if each.status == Status.ABSENT or not is_covered:
            yield each
