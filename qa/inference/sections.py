"""Proposes the organ and side that each passage is about, from its own words and from the headings above it."""

import datetime as dt
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from patients.records.text import Record, RecordEntry
from qa.catalog.sides import sides_meant
from qa.catalog.sites import Primary, sites, sites_named
from qa.inference.passages import Passage, sentence_spans

# The imaging and visits that lead to a biopsy belong to the cancer that it finds.
WORK_UP = dt.timedelta(days=90)
# A specimen's letter or number, which a report repeats before its diagnosis.
_PART = re.compile(r"(?:^|(?<=:)\s+)(?:part |specimen )?((?-i:[A-Z])|\d\d?)[.):](?:\s|$)", re.I)


@dataclass(frozen=True)
class Located:
    passage: Passage
    sites: tuple[str, ...] = ()
    sides: tuple[str, ...] = ()
    # The other passages that name them.
    site_heading: Passage | None = None
    side_heading: Passage | None = None

    @property
    def places(self) -> list[Primary]:
        return [
            Primary(site, side) for site in self.sites for side in (self.sides if sites()[site].paired else ()) or ("",)
        ]

    @property
    def with_headings(self) -> str:
        shown = {self.passage, *filter(None, (self.site_heading, self.side_heading))}
        return " ".join(each.flat for each in sorted(shown, key=lambda each: each.start))


def locate(entry: RecordEntry) -> list[Located]:
    found = list(_under_headings(entry))
    # A form may give the site or the side after the diagnosis.
    first = next((each for each in found if each.sites), None)
    sided = [each for each in found if each.sides]
    one_side = len({each.sides for each in sided}) == 1
    for index, each in enumerate(found):
        if first and not each.sites:
            each = replace(each, sites=first.sites, site_heading=first.site_heading)
        if not each.sides and one_side and sided[0].sites in (each.sites, ()):
            each = replace(each, sides=sided[0].sides, side_heading=sided[0].side_heading)
        found[index] = each
    return found


def bearing(record: Record, side: str = "", tumour: int = 0, tumours: Sequence[Primary] = ()) -> dict[Passage, bool]:
    """For each passage that seems to be about one tumour, or else one side, whether it is the one asked about."""
    located = [each for entry in record.entries for each in locate(entry)] if side or tumour else []
    if not tumour:
        return {each.passage: each.sides == (side,) for each in located if len(each.sides) == 1}
    meant = {each.passage: _tumours_meant(each, tumours) for each in located}
    return {passage: found[0].number == tumour for passage, found in meant.items() if len(found) == 1}


def subject_text(record: Record, bears: Mapping[Passage, bool]) -> str:
    if all(bears.values()):
        return record.body
    passages = (Passage(entry, *span) for entry in record.entries for span in sentence_spans(entry.text))
    return "\n".join(each.text for each in passages if bears.get(each, True))


def _tumours_meant(located: Located, tumours: Sequence[Primary]) -> list[Primary]:
    """Of two in one place, the later has the entries from its work-up on."""
    found = [
        tumour
        for tumour in tumours
        if (not located.sites or tumour.site in located.sites)
        and (not (located.sides and tumour.side) or tumour.side in located.sides)
    ]
    date = located.passage.entry.date
    if date and all(tumour.diagnosed for tumour in found):
        found = [tumour for tumour in found if tumour.diagnosed <= (date + WORK_UP).isoformat()]
        if located.sites and len({tumour.place() for tumour in found}) == 1:
            latest = max(tumour.diagnosed for tumour in found)
            return [tumour for tumour in found if tumour.diagnosed == latest]
    return found


def _under_headings(entry: RecordEntry) -> Iterator[Located]:
    above, part = Located(Passage(entry, 0, 0)), ""
    parts: dict[str, Located] = {}
    for span in sentence_spans(entry.text):
        passage = Passage(entry, *span)
        if label := _PART.search(passage.text):
            part = label[1]
            above = parts.get(part, above)
        named, sides = tuple(sites_named(passage.text)), tuple(sides_meant(passage.text))
        here = replace(above, passage=passage)
        if named and named != above.sites:
            # "Ductal carcinoma" under "Left breast and axilla" is still on the left.
            kept = here if not above.sites or set(named) & set(above.sites) else Located(passage)
            here = replace(kept, sites=named, site_heading=passage)
        if sides:
            here = replace(here, sides=sides, side_heading=passage)
        if named and sides:
            here = replace(here, site_heading=passage)
        if part and (named or sides):
            parts.setdefault(part, here)
        yield (above := here)
