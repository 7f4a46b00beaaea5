"""What happened to a patient, in no language."""

import datetime as dt
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

Form = Literal["operation", "radiotherapy", "cycles", "continuous"]
Intent = Literal["primary", "neoadjuvant", "adjuvant", "palliative", "supportive"]


class Precision(IntEnum):
    UNKNOWN = 0
    YEAR = 1
    MONTH = 2
    DAY = 3


@dataclass(frozen=True)
class When:
    """A true day, and how much of it the clinic knows."""

    date: dt.date
    precision: Precision = Precision.DAY

    @property
    def iso(self) -> str | None:
        return self.date.isoformat()[: (0, 4, 7, 10)[self.precision]] or None

    def at_most(self, precision: Precision) -> "When":
        return When(self.date, min(self.precision, precision))


@dataclass(frozen=True)
class Fact:
    """An event with its true days, of which the record may tell less."""

    kind: str
    name: str
    start: dt.date | None = None
    end: dt.date | None = None
    status: str = "present"
    value: str | None = None


@dataclass(frozen=True)
class Regimen:
    """`doses` has each drug or procedure. `serious` is a side effect of the first, and `months` is how long it works.

    The drugs of `induction` stop after `induction_cycles`, and the others go on.
    """

    doses: dict[str, str]
    form: Form = "cycles"
    shorthand: str = ""
    cycle_days: int = 21
    months: tuple[int, int] = (5, 8)
    mild: str = "fatigue"
    serious: str = "febrile neutropenia"
    induction: tuple[str, ...] = ()
    induction_cycles: int = 6

    def not_given(self, status: str) -> list[Fact]:
        return [Fact("treatment", name, status=status) for name in self.doses]


@dataclass(frozen=True, eq=False)
class Course:
    """An operation has no `end`, nor has a course that goes on when the record ends."""

    regimen: Regimen
    intent: Intent
    start: When
    end: When | None = None
    cycles: int = 0
    abandoned: bool = False

    @property
    def induction_end(self) -> dt.date | None:
        days = self.regimen.cycle_days * (self.regimen.induction_cycles - 1)
        return self.start.date + dt.timedelta(days) if self.regimen.induction else None

    @property
    def facts(self) -> list[Fact]:
        end = self.end.date if self.end else None
        ends = dict.fromkeys(self.regimen.induction, self.induction_end)
        return [Fact("treatment", name, self.start.date, ends.get(name, end), "given") for name in self.regimen.doses]

    def drugs_on(self, day: dt.date) -> list[Fact]:
        """Without those that start or end on the day."""
        if self.regimen.form in ("operation", "radiotherapy") or day <= self.start.date:
            return []
        return [fact for fact in self.facts if fact.end is None or day < fact.end]


@dataclass(frozen=True)
class Hold:
    start: dt.date
    resumed: dt.date | None


@dataclass(frozen=True)
class Scan:
    date: dt.date
    outcome: str
    new_site: str | None = None

    @property
    def facts(self) -> list[Fact]:
        return [Fact("disease", self.outcome, self.date), *metastases(self.date, *filter(None, [self.new_site]))]


@dataclass(frozen=True)
class Line:
    decided: dt.date
    course: Course
    scans: tuple[Scan, ...]
    stopped_for: Literal["progression", "toxicity"] | None
    hold: Hold | None

    def held_on(self, day: dt.date) -> list[Fact]:
        """Tablets are paused one at a time, and infusions together."""
        if not self.hold or not self.hold.start <= day <= (self.hold.resumed or day):
            return []
        drugs = self.course.drugs_on(day)
        return drugs[:1] if self.course.regimen.form == "continuous" else drugs


@dataclass(frozen=True)
class Receptors:
    er: int
    pr: int
    her2: int
    ki67: int

    @property
    def slots(self) -> dict[str, object]:
        return {"er": self.er, "pr": self.pr, "her2_score": f"{self.her2}+" if self.her2 else "0", "ki67": self.ki67}

    def facts(self, day: dt.date) -> list[Fact]:
        found = {"ER": self.er > 0, "PR": self.pr > 0, "HER2": self.her2 == 3}
        signs = [Fact("result", name, day, value=sign(positive)) for name, positive in found.items()]
        return [*signs, Fact("result", "Ki-67", day, value=str(self.ki67))]


@dataclass(frozen=True)
class Marker:
    """`power` is how steeply it follows the size of the metastases."""

    name: str
    limit: float
    in_remission: float
    at_relapse: tuple[int, int]
    power: int = 2


@dataclass(frozen=True)
class Step:
    regimen: Regimen
    intent: Intent
    cycles: int = 0


@dataclass(frozen=True)
class Pathway:
    """A cancer and its treatments, before they have dates. `genes` maps a gene to its variant, or to None.

    `shelved` and `unfunded` are planned and never given. `backbone` goes on through every line.
    """

    organ: str
    sex: str
    age: int
    years: tuple[float, float]
    side: str
    size: int
    nodes: tuple[int, int]
    steps: tuple[Step, ...]
    sites: tuple[str, ...]
    later_sites: tuple[str, ...]
    genes: dict[str, str | None]
    marker: Marker
    lines: tuple[Regimen, ...]
    refused: Regimen
    unfunded: Regimen | None = None
    shelved: Regimen | None = None
    backbone: Regimen | None = None
    score: tuple[str, int] | None = None
    receptors: Receptors | None = None
    receptors_at_relapse: Receptors | None = None


@dataclass(frozen=True)
class Story:
    """With `transferred`, the first treatment was given elsewhere and the record opens on that day."""

    pathway: Pathway
    birth_date: dt.date
    allergy: str | None
    diagnosed: When
    transferred: dt.date | None
    early: tuple[Course, ...]
    relapsed: dt.date
    biopsied: dt.date
    lines: tuple[Line, ...]
    alongside: tuple[Course, ...]
    next_line: Regimen | None
    last_day: dt.date

    @property
    def first_day(self) -> dt.date:
        return self.transferred or self.diagnosed.date

    @property
    def courses(self) -> list[Course]:
        return [*self.early, *(line.course for line in self.lines), *self.alongside]

    @property
    def diagnosis(self) -> Fact:
        return Fact("disease", "diagnosis", self.diagnosed.date)

    @property
    def relapse(self) -> list[Fact]:
        return [Fact("disease", "recurrence", self.relapsed), *metastases(self.relapsed, *self.pathway.sites)]


def metastases(day: dt.date, *sites: str) -> list[Fact]:
    return [Fact("disease", f"{site} metastasis", day) for site in sites]


def sign(positive: bool) -> str:
    return "positive" if positive else "negative"
