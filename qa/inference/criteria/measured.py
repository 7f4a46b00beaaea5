"""Finds the figures that a criterion's limits are about. A coded result needs no model; of a note's, it decides."""

import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import dataclass

from qa.catalog.criteria import laboratory
from qa.catalog.criteria.computations import AGE, Computation, Limit
from qa.catalog.criteria.laboratory import NUMBER, Analyte
from qa.catalog.prompts import screening
from qa.inference.context import Context
from qa.inference.passages import Passage

# In characters: how far after its name a result may stand.
REACH = 50
MOST_OFFERED = 5

_VALUE = re.compile(rf"(?:[<>]=? ?)?(?:{NUMBER})")
_IN_TEXT = re.compile(rf"(?<![\w^.,/-])(?:[<>]=? ?)?(?:{NUMBER})(?![./-]\d)")
_AGE = re.compile(
    r"(?<![\d.,])(?P<number>\d{1,3})[ -]?(?:(?P<period>year|yr|month|week|day)s?[ -](?:old|of age)"
    r"|yo|y/o|y\.o|vuotia\w*|v|yom|yof|[MF])(?![^\W_])"
    r"|\b(?:aged?|ikä):? (?P<stated>\d{1,3})(?![\d.,]\d| ?(?:month|week|day))",
    re.I,
)


@dataclass(frozen=True)
class Measured:
    """As it is written, so a value may be "<0.1". A `coded` one came as a laboratory's result."""

    subject: str
    value: str
    unit: str = ""
    reference: str = ""
    coded: bool = False

    @property
    def written(self) -> str:
        return f"{self.subject} {self.value} {self.unit}".rstrip()


def find(context: Context, computation: Computation) -> dict[Measured, Passage]:
    """The latest of each. Markers and scores are events of the course, and are not looked for here."""
    subjects = dict.fromkeys(test.subject for test in computation.tests if isinstance(test, Limit))
    found = []
    for subject in subjects:
        if analyte := laboratory.analytes().get(subject):
            found.append(_latest(context, analyte))
        elif subject == AGE and not context.record.birth_date:
            found.append(_age(context))
    return dict(filter(None, found))


def _latest(context: Context, analyte: Analyte) -> tuple[Measured, Passage] | None:
    """A later note may hold a result from another laboratory. One that only repeats the coded figure adds nothing."""
    coded = next(_coded(context, analyte), None)
    if not coded:
        return _noted(context, analyte, None)
    noted = _noted(context, analyte, day) if (day := coded[1].entry.date) else None
    return noted if noted and not _repeats(noted[0], coded[0], analyte) else coded


def _repeats(noted: Measured, coded: Measured, analyte: Analyte) -> bool:
    """A figure with no unit may be in any."""
    numbers = [laboratory.number_of(each.value.lstrip("<>= ")) for each in (noted, coded)]
    own = analyte.units.get(laboratory.unit_named(coded.unit) or "")
    worths = [analyte.units[noted.unit]] if noted.unit else analyte.units.values()
    return numbers[0] == numbers[1] or any(own and numbers[0] * worth == numbers[1] * own for worth in worths)


def _coded(context: Context, analyte: Analyte) -> Iterator[tuple[Measured, Passage]]:
    """The newest first. A share of the white cells is no count of them."""
    for entry in reversed(context.record.entries):
        for result in reversed(entry.results):
            value, is_share = laboratory.plain(result.value), result.unit == "%" and "%" not in analyte.units
            if is_share or not _VALUE.fullmatch(value) or laboratory.analyte_of(result.analyte) is not analyte:
                continue
            start = max(entry.text.rfind(f"{result.analyte}: {result.value}"), 0)
            end = entry.text.find("\n", start)
            passage = Passage(entry, start, end if end > 0 else len(entry.text))
            yield Measured(analyte.name, value, result.unit, result.reference, coded=True), passage


def _noted(context: Context, analyte: Analyte, after: dt.date | None) -> tuple[Measured, Passage] | None:
    written = (each for each in context.passages if not each.entry.results)
    written = (each for each in written if not after or (each.entry.date or after) > after)
    proposed = ((each, dict(_figures_after(analyte, laboratory.plain(each.text)))) for each in written)
    return _decided(context, screening()["record"]["which_result"].format(name=analyte.name), proposed)


def _age(context: Context) -> tuple[Measured, Passage] | None:
    def ages(passage: Passage) -> Iterator[tuple[str, Measured]]:
        for found in _AGE.finditer(passage.flat):
            period = (found["period"] or "year").lower().replace("yr", "year")
            yield found[0], Measured(AGE, found["number"] or found["stated"], f"{period}s")

    proposed = ((each, dict(ages(each))) for each in context.passages)
    return _decided(context, screening()["record"]["which_age"], proposed)


def _figures_after(analyte: Analyte, text: str) -> Iterator[tuple[str, Measured]]:
    if not any(map(str.isdigit, text)) or not laboratory.is_named(analyte, text):
        return
    names = laboratory.named_in(text)
    for at, ((_, end), named) in enumerate(names):
        stop = min([end + REACH, *(start for (start, _), _ in names[at + 1 :])])
        for found in _IN_TEXT.finditer(text, end) if named is analyte else ():
            if found.start() >= stop:
                break
            after = found.end() + text.startswith(" ", found.end())
            unit, unit_end = max(laboratory.units_at(text, after), key=lambda each: each[1], default=("", found.end()))
            if not unit or unit in analyte.units:
                yield text[found.start() : unit_end], Measured(analyte.name, found[0], unit)


def _decided(
    context: Context, question: str, proposed: Iterator[tuple[Passage, dict[str, Measured]]]
) -> tuple[Measured, Passage] | None:
    """A model that cannot judge a passage is not asked, and no figure of a note is taken."""
    limits, tried = screening()["limits"], 0
    for passage, figures in proposed if context.judges else ():
        if offered := list(figures)[:MOST_OFFERED]:
            shares = context.checker.choose(question, offered, laboratory.plain(passage.text))
            if shares[best := max(offered, key=shares.__getitem__)] >= limits["figure"]:
                return figures[best], passage
            if (tried := tried + 1) == limits["figure_passages"]:
                break
    return None
