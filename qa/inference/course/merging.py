"""From what each entry tells to the record's events. History that is copied forward is one event."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from patients.importers.rows import Kind
from patients.records.text import Record, RecordEntry
from qa.catalog.partial_dates import is_after, is_near
from qa.catalog.vocabulary import Vocabulary
from qa.inference.course.classes import by_their_drugs, without_classes
from qa.inference.course.courses import courses_of, end_forgotten, undate_late_stops
from qa.inference.course.events import ALLERGY, SPREAD, SURE, TAKEN, Event, EventKind, Mention, Says, Status, Told
from qa.inference.course.joining import add, new_event
from qa.inference.course.reading import dates
from qa.inference.passages import Passage

# In days: a scan and the visit that discusses it are one progression, and a side effect lasts through its cycles.
SAME_FINDING, SAME_SIDE_EFFECT = 45, 183
SHORTEST_COPY = 32
MAY_BE_COPIED = ONE_OF_SEVERAL = 0.5
_REPORTS = (Kind.PATHOLOGY, Kind.IMAGING)
_UNSETTLED = (Status.SUSPECTED, Status.UNCLEAR)
_STATUSES = {Says.SUSPECTED: Status.SUSPECTED, Says.ABSENT: Status.ABSENT, Says.UNCLEAR: Status.UNCLEAR}


def events_of(record: Record, readings: Mapping[int, Sequence[Mention]], vocabulary: Vocabulary) -> list[Event]:
    """`readings` are by document. The earliest event comes first."""
    named: dict[tuple[EventKind, str], list[Told]] = defaultdict(list)
    for told in by_their_drugs(list(_told(record, readings)), vocabulary):
        named[told.mention.kind, told.mention.name].append(told)
    courses = [course for (kind, _), own in named.items() if kind == EventKind.TREATMENT for course in courses_of(own)]
    treatments = without_classes(courses, vocabulary)
    undate_late_stops(treatments)
    end_forgotten(treatments, max((str(entry.date) for entry in record.entries if entry.date), default=""))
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
    day_first = dates.day_comes_first(record.entries)
    firsts: dict[tuple[str, str, Says], Told] = {}
    for entry in record.entries:
        for mention in readings.get(entry.document_id, ()):
            began, ended = (dates.settled(each, day_first) for each in (mention.began, mention.ended))
            told = _as_of_entry(
                Told(mention, Passage(entry, *mention.span), str(entry.date or ""), began, ended, False, False)
            )
            first = firsts.setdefault((told.passage.flat, mention.name, mention.says), told)
            yield told if first.passage.entry is entry or mention.coded else _repeated(told, first)


def _as_of_entry(told: Told) -> Told:
    """Whatever its words, what starts after its entry was written is a plan, and what ends after it has not ended."""
    if told.mention.kind != EventKind.TREATMENT:
        return replace(told, began="") if is_after(told.began, told.on) else told
    if is_after(told.began, told.on) and told.mention.says not in (Says.REFUSED, Says.PRESCRIBED):
        return told.saying(says=Says.PLANNED)
    if told.mention.says == Says.PLANNED and is_after(told.on, told.began, SAME_FINDING):
        return replace(told, began="")
    if is_after(told.ended, told.on) and not told.mention.coded:
        return replace(told, ended="").saying(says=Says.ONGOING, goes_on=0.0)
    return told


def _repeated(told: Told, first: Told) -> Told:
    """A copy means what it meant when it was written: its "today" is that day, and its plan is still a plan."""
    told = replace(told, repeated=True)
    if _is_copy(told.passage, first.passage.entry):
        told = replace(told, copied=True, began=first.began, ended=first.ended).saying(says=first.mention.says)
    elif told.began == first.began:
        told = told.saying(says=first.mention.says)
    is_turn = told.mention.kind != EventKind.RESULT and told.mention.says not in (Says.ONGOING, Says.ABSENT)
    return told.saying(chance=min(told.mention.chance, MAY_BE_COPIED)) if is_turn else told


def _is_copy(passage: Passage, earlier: RecordEntry) -> bool:
    """A short line such as "Progression." may be written anew. With the same words around it, it was not."""
    text, start, end = passage.entry.text, passage.start, passage.end
    windows = (text[start : start + SHORTEST_COPY], text[max(0, end - SHORTEST_COPY) : end])
    return len(passage.flat) >= SHORTEST_COPY or any(len(w) == SHORTEST_COPY and w in earlier.text for w in windows)


def _names_site(mention: Mention) -> bool:
    return mention.group == "site" and mention.says in (Says.NOW, Says.EARLIER) and not mention.only_lesion


def _as_suspected(told: Told) -> Told:
    """Until the record calls something a metastasis, a lesion may be the primary, or benign."""
    return told.saying(says=Says.SUSPECTED) if told.mention.chance else told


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
            if event.status not in found or _is_new_denial(each, found[event.status]):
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


def _is_new_denial(told: Told, known: Event) -> bool:
    return not (told.copied or told.mention.staged) and (told.mention.chance >= SURE or not known.sure)


def _episodes(told: Sequence[Told], days: int) -> list[Event]:
    events: list[Event] = []
    for each in told:
        event = _found(each)
        alike = (known for known in reversed(events) if event.status in (known.status, *_UNSETTLED))
        is_retold = each.copied or not event.start
        known = next((known for known in alike if is_retold or _is_within(event.start, known, days)), None)
        if known is None:
            events.append(event)
        elif not each.copied and event.status == known.status:
            seen, known.value = known.last_seen, max(known.value, event.value)
            add(known, each)
            # To recall a progression is not to say that the disease stands so today.
            known.last_seen = seen if each.mention.says == Says.EARLIER and seen else known.last_seen
    return events


def _is_within(date: str, event: Event, days: int) -> bool:
    """Each visit's "progression" would chain years into one, were it measured from the last."""
    return is_near(date, event.last_seen if event.kind == EventKind.TOXICITY else event.by, days)


def _results(told: Sequence[Told]) -> list[Event]:
    """Each specimen has its own receptors. A note's are those of a report, unless no report has that result."""
    group = told[0].mention.group
    reports = [each for each in told if each.passage.entry.kind == Kind.PATHOLOGY]
    reported = {value for each in reports for value in _retold_as(each.mention)}
    last_report = max((each.began or each.on for each in reports), default="")
    events: dict[tuple[str, str, int], Event] = {}
    for each in told:
        event, in_report = _found(each), each.passage.entry.kind in (Kind.PATHOLOGY, Kind.LABORATORY)
        if group in ("receptor", "gene") and not in_report:
            if event.value in reported and not is_after(each.began, last_report, SAME_FINDING):
                continue
            event.start = each.began
        elif each.copied and not in_report:
            continue
        specimen = each.passage.entry.document_id if in_report and group == "receptor" else 0
        add(events.setdefault(("" if group == "gene" else event.start, event.value, specimen), event), each)
    _doubt_rivals(events)
    return list(events.values())


def _doubt_rivals(events: Mapping[tuple[str, str, int], Event]) -> None:
    """A report that gives a receptor both ways may have two tumours, recall an earlier one, or explain its scale."""
    ways = defaultdict(set)
    for _, value, specimen in events:
        if specimen and value != "equivocal":
            ways[specimen].add(value == "positive")
    for (_, _, specimen), event in events.items():
        if len(ways[specimen]) > 1:
            event.chance = min(event.chance, ONE_OF_SEVERAL)


def _retold_as(reported: Mention) -> list[str]:
    """A note may call HER2-low negative, and give a 2+ without the test that settled it."""
    is_borderline = reported.name == "HER2" and reported.figure.startswith("2")
    return [reported.value, *["negative"] * (reported.value == "low"), *["equivocal"] * is_borderline]


def _without_unspecific(events: Sequence[Event]) -> Iterator[Event]:
    """ "Metastatic" adds nothing once a site is known, nor "an allergy" once its cause is."""
    present = {each.group for each in events if each.status == Status.PRESENT and each.name not in (SPREAD, ALLERGY)}
    for each in events:
        is_covered = (each.name == SPREAD and "site" in present) or (each.name == ALLERGY and ALLERGY in present)
        if each.status == Status.ABSENT or not is_covered:
            yield each
