"""The record as it is written. Each sentence says which facts it states, and the truth is what they add up to."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from patients.synthetic.metastatic.facts import Fact, Precision, Story, When
from patients.synthetic.metastatic.voice import Voice


@dataclass(frozen=True)
class Statement:
    """`dates` are those that the text spells out. A `pasted` one says nothing of the day of its entry."""

    text: str
    facts: tuple[Fact, ...] = ()
    dates: tuple[When, ...] = ()
    pasted: bool = False


@dataclass(frozen=True)
class Event:
    """`quotes` are the days and words of the entries that state it."""

    kind: str
    name: str
    status: str
    start: str | None
    end: str | None
    value: str | None
    quotes: tuple[tuple[dt.date, str], ...] = field(compare=False, repr=False)


@dataclass
class Note:
    voice: Voice
    date: dt.date
    type: str
    lines: list[list[Statement]] = field(default_factory=lambda: [[]])

    @property
    def text(self) -> str:
        return "\n".join(" ".join(each.text for each in line) for line in self.lines if line)

    def add(self, key: str, facts: Iterable[Fact] = (), **slots: object) -> None:
        self.lines[-1].append(state(self.voice, key, facts, **slots))

    def paragraph(self, heading: str | None = None) -> None:
        self.lines.append([Statement(self.voice.say(f"heading.{heading}"))] if heading else [])

    def paste(self, statements: Iterable[Statement]) -> None:
        self.lines += [*([each] for each in statements), []]


@dataclass(frozen=True)
class LabResult:
    date: dt.date
    name: str
    analyte: str
    value: str
    unit: str
    reference: str
    flag: str


@dataclass
class Chart:
    """`copied` holds the sentences that go from note to note unchanged."""

    story: Story
    voice: Voice
    notes: list[Note] = field(default_factory=list)
    results: list[LabResult] = field(default_factory=list)
    copied: dict[object, Statement] = field(default_factory=dict)

    def note(self, day: dt.date, kind: str) -> Note:
        self.notes.append(Note(self.voice, day, self.voice.say(f"type.{kind}")))
        return self.notes[-1]

    def events(self) -> list[Event]:
        told: dict[Fact, list[tuple[dt.date, Statement]]] = defaultdict(list)
        for note in self.notes:
            for statement in (each for line in note.lines for each in line):
                for fact in statement.facts:
                    told[fact].append((note.date, statement))
        for result in self.results:
            fact = Fact("result", result.name, result.date, value=result.value.replace(",", "."))
            told[fact].append((result.date, Statement(f"{result.analyte}: {result.value}")))
        in_order = sorted(told, key=lambda fact: (fact.start or dt.date.max, fact.kind, fact.name, fact.status))
        return [_event(fact, told[fact]) for fact in in_order]


def state(voice: Voice, key: str, facts: Iterable[Fact] = (), **slots: object) -> Statement:
    """A slot `start` that holds a `When` also fills `on_start`. Its date is told only if the phrase has either."""
    template, dates = voice.template(key), []
    for name, when in list(slots.items()):
        if isinstance(when, When) and (f"{{{name}}}" in template or f"{{on_{name}}}" in template):
            slots |= {name: voice.date(when), f"on_{name}": voice.date(when, adverbial=True)}
            dates.append(when)
    text = template.format(**slots)
    # "mFOLFOX6" keeps its small letter.
    text = text if text[1:2].isupper() else text[:1].upper() + text[1:]
    return Statement(text if text.endswith((".", ":")) else f"{text}.", tuple(facts), tuple(dates))


def _event(fact: Fact, told: list[tuple[dt.date, Statement]]) -> Event:
    dates = [when for _, statement in told for when in statement.dates]
    # A sentence about the day of its own entry needs no date.
    dates += [When(day) for day, statement in told if not statement.pasted]

    def as_told(day: dt.date | None) -> str | None:
        finest = max((when.precision for when in dates if when.date == day), default=Precision.UNKNOWN)
        return When(day, finest).iso if day else None

    quotes = tuple((day, statement.text) for day, statement in told)
    return Event(fact.kind, fact.name, fact.status, as_told(fact.start), as_told(fact.end), fact.value, quotes)
