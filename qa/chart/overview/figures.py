"""The overview's timeline, its plots of markers and its table of receptors. Places are per cents of the width."""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.translation import gettext as _

from qa.catalog.partial_dates import first_day, last_day
from qa.chart import timeline
from qa.chart.overview.words import term_name
from qa.facts.course import Course
from qa.inference.course.events import ALLERGY, NO_DRUGS, TAKEN, Event, EventKind, Status

_MARGIN = 2
# A plot's height, and the room above and below its points for their labels, in pixels.
HEIGHT, _ROOM = 64, 14
# Of more points than this only the first, the last and the extremes are labelled.
MOST_LABELLED = 8
_NUMBER = re.compile(r"[<>]?([0-9]{1,12}(?:\.[0-9]{1,12})?)")


@dataclass(frozen=True)
class Axis:
    first: dt.date
    last: dt.date

    def place(self, day: dt.date) -> float:
        return _MARGIN + (100 - 2 * _MARGIN) * (day - self.first).days / max((self.last - self.first).days, 1)

    def middle(self, date: str) -> float:
        return (self.place(max(first_day(date), self.first)) + self.place(min(last_day(date), self.last))) / 2

    @property
    def ticks(self) -> list[tuple[str, str]]:
        return [(_share(self.place(day)), label) for day, label in timeline.ticks(self.first, self.last)]


@dataclass(frozen=True)
class Mark:
    """A bar has a `width`. One that is `open` has no known end, and reaches as far as it was last told of."""

    event: Event
    x: str
    width: str = ""
    open: bool = False
    y: str = ""
    labelled: bool = False


@dataclass(frozen=True)
class Lane:
    name: str
    marks: list[Mark]

    @property
    def segments(self) -> list[tuple[Mark, Mark]]:
        return list(zip(self.marks, self.marks[1:], strict=False))


def axis_of(course: Course) -> Axis | None:
    dated = [each for each in course.events if each.by and each.status != Status.PLANNED]
    if not dated:
        return None
    ends = (course.last_entry, *(date for each in dated for date in (each.by, each.end, each.last_seen)))
    return Axis(min(first_day(each.by) for each in dated), max(first_day(date) for date in ends if date))


def lanes_of(course: Course, axis: Axis) -> list[Lane]:
    """Only what happened. An event with no date of its own stands where it was first told of."""
    happened = [each for each in course.events if each.by and each.status in (*TAKEN, Status.PRESENT)]
    lanes: dict[str, list[Mark]] = {_("Disease"): []}
    for each in sorted(happened, key=lambda each: each.kind != EventKind.DISEASE):
        if each.kind == EventKind.DISEASE:
            lanes.setdefault(term_name(each.name) if each.group == "site" else _("Disease"), []).append(
                _point(each, axis)
            )
        elif each.group == "operation":
            lanes.setdefault(_("Operations"), []).append(_point(each, axis))
        elif each.kind == EventKind.TREATMENT:
            lanes.setdefault(term_name(each.name), []).append(_bar(course, each, axis))
    side_effects = (each for each in happened if each.kind == EventKind.TOXICITY and each.group != ALLERGY)
    lanes[_("Side effects")] = [_point(each, axis) for each in side_effects]
    return [Lane(name, marks) for name, marks in lanes.items() if marks]


def plots_of(course: Course, axis: Axis) -> list[Lane]:
    """From zero, and one for each unit."""
    series: dict[str, list[tuple[Event, float]]] = defaultdict(list)
    for each in course.events:
        if each.group == "marker" and each.start and (value := _number(each.value)) is not None:
            series[f"{term_name(each.name)} {each.figure}".strip()].append((each, value))
    return [Lane(name, _plotted(points, axis)) for name, points in series.items()]


def specimens_of(events: Sequence[Event]) -> tuple[list[str], list[tuple[Event, list[list[Event]]]]]:
    """The receptors' names, and for each entry its first result and those under each name."""
    results = [each for each in events if each.group == "receptor" or each.name == "Ki-67"]
    names = sorted({each.name for each in results}, key=lambda name: (name not in ("ER", "PR"), name))
    by_entry: dict[tuple[str, int], list[Event]] = defaultdict(list)
    for each in results:
        by_entry[each.by, each.quotes[0]["document"] if each.quotes else 0].append(each)
    return names, [
        (own[0], [[each for each in own if each.name == name] for name in names]) for own in by_entry.values()
    ]


def _point(event: Event, axis: Axis) -> Mark:
    return Mark(event, _share(axis.middle(event.by)))


def _bar(course: Course, event: Event, axis: Axis) -> Mark:
    if not event.start or (event.group in NO_DRUGS and not event.end):
        return _point(event, axis)
    line = next((line for line in course.lines if any(drug.number == event.number for drug in line.drugs)), None)
    end = event.end or (line.end if line and event.group not in ("suppression", "bone") else "")
    left = axis.middle(event.start)
    right = axis.middle(end or ((event.ongoing or line) and event.last_seen) or event.start)
    return Mark(event, _share(left), _share(max(right - left, 0.8)), open=not event.end)


def _plotted(points: list[tuple[Event, float]], axis: Axis) -> list[Mark]:
    values = [value for _event, value in points]
    top = max(values) or 1
    marked = {0, len(values) - 1, values.index(max(values)), values.index(min(values))}
    return [
        Mark(
            event,
            _share(axis.middle(event.start)),
            y=f"{_ROOM + (HEIGHT - _ROOM - 4) * (1 - value / top):.1f}",
            labelled=at in marked or len(values) <= MOST_LABELLED,
        )
        for at, (event, value) in enumerate(points)
    ]


def _number(value: str) -> float | None:
    return float(found[1]) if (found := _NUMBER.fullmatch(value)) else None


def _share(place: float) -> str:
    return f"{place:.2f}%"
