"""Finds a record's primary tumours. Code proposes passages and organs, and the model says what each tells."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from patients.importers.rows import Kind
from qa.catalog.figures import dates_in
from qa.catalog.negation import asserts
from qa.catalog.sites import Primary, cancer_pattern, speaks_of_cancer, speaks_of_new_primary
from qa.inference.context import Context
from qa.inference.passages import Passage
from qa.inference.sections import Located, locate

# Below the first a passage proposes nothing. Below the second a person is asked.
POSSIBLE, SURE = 0.35, 0.6
# A record's only tumour divides no answers, so less will do.
SURE_ALONE = 0.5
# A record with no such passage for a place among these many, in one entry, seldom has one further on.
MOST_CHECKED = 4


@dataclass
class Finding:
    primary: Primary
    chance: float
    passages: list[Passage] = field(default_factory=list)

    @property
    def sure(self) -> bool:
        return self.chance >= SURE


def find_tumours(context: Context) -> list[Finding]:
    """The earliest first, and those with no date last."""
    found: list[Finding] = []
    for located, place in _candidates(context, found):
        if context.judges:
            _decide(context, located, place, found)
        elif asserts(cancer_pattern(), located.passage.text):
            # A model too small to judge leaves every tumour after the first to a person.
            _add(found, located.passage, place, POSSIBLE if found else SURE, _report_date(located.passage))
    likeliest = max(found, key=lambda each: each.chance, default=None)
    if likeliest and likeliest.chance >= SURE_ALONE:
        likeliest.chance = max(likeliest.chance, SURE)
    return sorted(found, key=lambda each: (not each.primary.diagnosed, each.primary.diagnosed, each.primary.side))


def _candidates(context: Context, found: list[Finding]) -> Iterator[tuple[Located, Primary]]:
    """Reports first. Passages that can add nothing to what has been found by then are passed over."""
    entries = [entry for entry in context.record.entries if not entry.unread]
    for entry in sorted(entries, key=lambda entry: entry.kind != Kind.PATHOLOGY):
        tried: list[Primary] = []
        for located in locate(entry):
            for place in located.places if speaks_of_cancer(located.passage.text) else ():
                known = _same_place(found, place)
                if speaks_of_new_primary(located.passage.text) or (
                    tried.count(place) < MOST_CHECKED and not any(_adds_nothing(located.passage, k) for k in known)
                ):
                    tried.append(place)
                    yield located, place


def _adds_nothing(passage: Passage, known: Finding) -> bool:
    """Each report is quoted once. Another entry matters only if it may give an earlier date."""
    if not known.sure:
        return False
    if passage.entry.kind == Kind.PATHOLOGY and all(each.entry is not passage.entry for each in known.passages):
        return False
    return not _earlier_dates(passage, known.primary.diagnosed)


def _decide(context: Context, located: Located, place: Primary, found: list[Finding]) -> None:
    passage, text = located.passage, located.with_headings
    shares = context.checker.cancer_in(place.place(), text)
    chance = shares["primary"] + shares["earlier"]
    if chance >= POSSIBLE and (shares["earlier"] >= POSSIBLE or passage.entry.kind != Kind.PATHOLOGY):
        chance *= context.checker.is_own(passage.flat)
    if chance < POSSIBLE:
        return
    known = _same_place(found, place)
    if known and speaks_of_new_primary(passage.text) and all(p.entry is not passage.entry for p in known[-1].passages):
        (again,) = context.checker.yes_or_no("Is this cancer a new primary, and not a recurrence?", [text])
        if again["Yes"] >= POSSIBLE and passage.entry.kind == Kind.PATHOLOGY:
            found.append(Finding(replace(place, diagnosed=_report_date(passage)), again["Yes"], [passage]))
            return
    question = f"When was the cancer of the {place.place()} diagnosed?"
    stated = _earlier_dates(passage, known[0].primary.diagnosed if known else "")
    dates = [date for date in stated if context.checker.support(question, date, text)["Yes"] >= SURE]
    date = dates[0] if dates else _report_date(passage) if shares["primary"] > shares["earlier"] else ""
    _add(found, passage, place, chance, date)


def _add(found: list[Finding], passage: Passage, place: Primary, chance: float, date: str) -> None:
    known = _same_place(found, place)
    if not known:
        found.append(Finding(replace(place, diagnosed=date), chance, [passage]))
    elif len({each.primary.side for each in known}) == 1:
        same = next((each for each in reversed(known) if each.primary.diagnosed <= date), known[0])
        was = same.primary
        # A report that follows an undated history does not date it.
        dated = date and (date < was.diagnosed[: len(date)] or (not was.diagnosed and date != _report_date(passage)))
        if chance >= SURE or not same.sure:
            same.primary = replace(was, side=was.side or place.side, diagnosed=date if dated else was.diagnosed)
            same.chance = max(same.chance, chance)
            same.passages.append(passage)


def _same_place(found: list[Finding], place: Primary) -> list[Finding]:
    """A cancer of no stated side may be that of either."""
    return [
        each
        for each in found
        if each.primary.site == place.site and (each.primary.side in (place.side, "") or not place.side)
    ]


def _earlier_dates(passage: Passage, than: str) -> list[str]:
    limit = min(filter(None, (than, _entry_date(passage))), default="9999")
    return sorted(date for date in dates_in(passage.text) if date < limit[: len(date)])


def _report_date(passage: Passage) -> str:
    """A clinic's note tells of a cancer long after it was found."""
    return _entry_date(passage) if passage.entry.kind == Kind.PATHOLOGY else ""


def _entry_date(passage: Passage) -> str:
    return passage.entry.date.isoformat() if passage.entry.date else ""
