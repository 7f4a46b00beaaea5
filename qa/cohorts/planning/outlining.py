"""Lays a plan out as the rows of its form."""

from itertools import product

from qa.cohorts.generation.composing.parts import (
    AgeNow,
    Born,
    Combined,
    Criterion,
    Event,
    Group,
    Not,
    Plan,
    Trait,
)
from qa.cohorts.linking.answers import Answer
from qa.cohorts.planning.outline import AGE_NOW, ANSWER, BORN, MAX_GROUPS, MAX_ROWS, Outline, Row, letter, write_limits

# A criterion with no logic inside, and whether it is negated.
Leaf = tuple[Criterion, bool]


class _Unfit(Exception):
    pass


def outline_of(plan: Plan) -> Outline | None:
    """None if the form cannot hold all of it."""
    try:
        return _Outliner(plan).outline()
    except _Unfit:
        return None


def row_of(part: Criterion, outline: Outline) -> Row:
    """Without its timing, which names another row."""
    match part:
        case Trait(column, values):
            return Row(column, values=[*map(str, values)])
        case Born(years) | AgeNow(years):
            return Row(BORN if isinstance(part, Born) else AGE_NOW, value=write_limits(years))
        case Answer(values=values, bounds=bounds):
            return Row(ANSWER, question=outline.name_question(part), values=[*values], value=write_limits(bounds))
    assert isinstance(part, Event)
    if len({link.descendants for link in part.links}) > 1 or (part.age and part.any_age):
        raise _Unfit
    row = Row(part.table, first=part.first, unit=part.unit, distinct=part.distinct, others=bool(part.excluding))
    row.concepts = [[concept.id, concept.name] for link in part.links for concept in link.concepts]
    row.only_these = any(not link.descendants for link in part.links)
    row.age = " or ".join(map(write_limits, part.any_age or [part.age]))
    row.value, row.days, row.times = map(write_limits, (part.value, part.days, part.times))
    if part.period:
        row.since, row.until = (day.isoformat() if day else "" for day in (part.period.first, part.period.last))
    return row


def _clauses(criterion: Criterion, negated: bool = False) -> list[list[Leaf]]:
    """All of them must hold, and any one part of each."""
    if isinstance(criterion, Not):
        return _clauses(criterion.part, not negated)
    if not isinstance(criterion, Combined):
        return [[(criterion, negated)]]
    parts = [_clauses(part, negated) for part in criterion.parts]
    all_hold = (criterion.operator == "and") != negated
    # Spread over rows, answers that were of one tumour could be of two.
    spread = [] if all_hold else [each for each in parts if negated or len(each) > 1]
    if sum(isinstance(leaf, Answer) for each in spread for clause in each for leaf, _ in clause) > 1:
        raise _Unfit
    if all_hold:
        return [clause for each in parts for clause in each]
    if sum(map(len, parts)) > MAX_ROWS:
        raise _Unfit
    return [[leaf for clause in chosen for leaf in clause] for chosen in product(*parts)]


class _Outliner:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._outline = Outline(plan.measure, days_a_unit=plan.days_a_unit, per=plan.per, top=plan.top)
        self._parts: list[Criterion] = []

    def outline(self) -> Outline:
        plan, outline = self._plan, self._outline
        tallied = plan.quantity == "records"
        if plan.measure == "statistics":
            outline.statistics = [*plan.statistics]
            outline.quantity = (
                ("tally if any" if plan.subject in plan.cohort else "tally") if tallied else plan.quantity
            )
        cohort = [each for each in plan.cohort if each is not plan.focus and not (tallied and each is plan.subject)]
        for role, criteria in (("index", [plan.focus]), ("cohort", cohort), ("outcome", [plan.subject])):
            for clause in (clause for each in criteria if each for clause in _clauses(each)):
                for place, (part, negated) in enumerate(clause):
                    self._add(part, role, ("or" if place else "and") + " not" * negated)
        for index, part in enumerate(self._parts):  # which grows by the anchors
            if isinstance(part, Event) and (timing := part.timing):
                if timing.others:
                    raise _Unfit
                if not any(each is timing.anchor for each in self._parts):
                    self._add(timing.anchor, "anchor", "and")
                row, place = outline.rows[index], next(i for i, each in enumerate(self._parts) if each is timing.anchor)
                row.relation, row.anchor, row.window = timing.relation, letter(place), write_limits(timing.days)
        outline.groups = [*map(self._group, plan.groups)]
        banded = {self._bands(group) for group in plan.groups if group.by in ("age", "age now", "year_of_birth")}
        if len(banded) > 1 or len(outline.groups) > MAX_GROUPS:
            raise _Unfit
        outline.bands = next(iter(banded), "")
        return outline

    def _add(self, part: Criterion, role: str, logic: str) -> None:
        if len(self._parts) == MAX_ROWS:
            raise _Unfit
        row = row_of(part, self._outline)
        row.role, row.logic = role, logic
        self._parts.append(part)
        self._outline.rows.append(row)

    def _group(self, group: Group) -> str:
        return self._outline.name_question(group.answer) if group.answer else group.by

    @staticmethod
    def _bands(group: Group) -> str:
        return ", ".join(map(write_limits, group.bands)) or (str(group.width) if group.width > 1 else "")
