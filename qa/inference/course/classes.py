"""What is said of a class, such as "chemotherapy" or "the taxane", where the record also names its drugs."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from qa.catalog.partial_dates import is_after, is_near
from qa.catalog.vocabulary import Vocabulary
from qa.inference.course.events import ALONGSIDE, TAKEN, Event, EventKind, Says, Told
from qa.inference.course.joining import SAME_COURSE, SAME_START, SAME_TABLETS


def by_their_drugs(told: Sequence[Told], vocabulary: Vocabulary) -> Iterator[Told]:
    """ "Chemotherapy is stopped" is said of the drugs of that kind that were last told of as being given."""
    going: dict[str, Told] = {}
    for _, grouped in groupby(told, key=lambda each: each.passage.entry.document_id):
        entry = list(grouped)
        # A drug that the entry starts takes the place of what it stops.
        going |= _drugs(entry, Says.ONGOING, vocabulary)
        resolved = [own for each in entry for own in _of_drugs(each, _meant(each, going, vocabulary))]
        stopped = {each.mention.name for each in resolved if each.mention.says == Says.STOPPED and not each.copied}
        going |= _drugs(resolved, Says.ONGOING, vocabulary)
        going = {name: each for name, each in going.items() if name not in stopped}
        going |= _drugs(entry, Says.NOW, vocabulary)
        yield from resolved


def without_classes(treatments: Sequence[Event], vocabulary: Vocabulary) -> list[Event]:
    """ "Chemotherapy" is no treatment of its own where the record names its drugs."""
    return [
        each
        for each in treatments
        if not any(vocabulary.is_of_class(drug.name, each.name) and _covers(drug, each) for drug in treatments)
    ]


def _drugs(entry: Sequence[Told], says: Says, vocabulary: Vocabulary) -> dict[str, Told]:
    own = (each for each in entry if each.mention.kind == EventKind.TREATMENT and each.mention.says == says)
    return {each.mention.name: each for each in own if not (each.copied or vocabulary.is_class(each.mention.name))}


def _meant(told: Told, going: dict[str, Told], vocabulary: Vocabulary) -> list[Told]:
    says = told.mention.says
    if says not in (Says.ONGOING, Says.HELD, Says.STOPPED) or (told.copied and says != Says.ONGOING):
        return []
    own = [drug for name, drug in going.items() if vocabulary.is_of_class(name, told.mention.name)]
    latest = max((drug.on for drug in own), default="")
    is_recent = is_near(latest, told.on, SAME_START if told.mention.group == "chemotherapy" else SAME_TABLETS)
    is_history = is_after(latest, told.ended, SAME_START) or is_after(latest, told.ended or told.began, SAME_COURSE)
    return [drug for drug in own if drug.on == latest and is_recent and (says == Says.ONGOING or not is_history)]


def _of_drugs(told: Told, drugs: Sequence[Told]) -> list[Told]:
    """ "Continues ADT" is a word on its one drug. "Continues chemotherapy" does not say on which."""
    if not drugs:
        return [told]
    if told.mention.says != Says.ONGOING:
        return [told.saying(name=drug.mention.name) for drug in drugs if not _goes_on_after(drug, told)]
    return [told.saying(name=drug.mention.name) for drug in drugs if told.mention.group in ALONGSIDE]


def _goes_on_after(drug: Told, stop: Told) -> bool:
    """ "Progressed on chemotherapy. Continues eribulin." stops no eribulin."""
    return drug.passage.entry is stop.passage.entry and drug.passage.start >= stop.passage.start


def _covers(drug: Event, event: Event) -> bool:
    if event.status not in TAKEN:
        return drug.ongoing or not is_after(event.planned_on, drug.last_seen or drug.planned_on)
    if drug.status not in TAKEN:
        return False
    if not event.start:
        return not is_after(drug.by, event.first_seen, SAME_START)
    is_later = is_after(drug.start or drug.planned_on, event.start, SAME_START)
    return not is_later and not is_after(event.start, drug.end or drug.last_seen, SAME_START)
