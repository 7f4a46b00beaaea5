"""Makes a plan of an outline, or says what it lacks. No part of the outline's rows is passed over in silence."""

import datetime as dt
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from typing import NoReturn

from ccqa_core.messages import Message
from qa.cohorts.errors import Declined
from qa.cohorts.generation.composing.lexicon import TRAITS
from qa.cohorts.generation.composing.parts import (
    OF_FOCUS,
    OLDEST,
    OVER_TIME,
    SHARES,
    AgeNow,
    Born,
    Combined,
    Criterion,
    Event,
    Group,
    Not,
    Period,
    Plan,
    Study,
    Timing,
    Trait,
    all_of,
    holds,
    walk,
)
from qa.cohorts.linking.answers import Answer
from qa.cohorts.linking.domains import ABSTRACTED_EVENTS, DOMAINS, EVENT_TABLES
from qa.cohorts.linking.links import Concept, Link
from qa.cohorts.linking.units import symbol
from qa.cohorts.linking.vocabulary import Vocabulary
from qa.cohorts.linking.wording import normalise
from qa.cohorts.planning.outline import AGE_NOW, ANSWER, BORN, Outline, Row, letter, read_limits

# By measure, or by the quantity of a statistic: the roles that it needs, and those that it can also have.
_ROLES = {
    "patients": ("", "index"),
    "list": ("", ""),
    **dict.fromkeys(SHARES, ("", "index outcome")),
    **dict.fromkeys(("records", "concepts", "sequences"), ("index", "")),
    **dict.fromkeys(("incidence", "prevalence"), ("outcome", "index")),
    **dict.fromkeys(("survival", "interval"), ("index outcome", "")),
    **dict.fromkeys(("age", "value_as_number", "days", "gap", "days_supply", "quantity", "refills"), ("index", "")),
    **dict.fromkeys(("age now", "year_of_birth"), ("", "")),
    **dict.fromkeys(("tally", "tally if any", "answer"), ("outcome", "")),
}
_WITH_VALUES = ("Measurement", "Observation", "Line")
_YEARS_SHOWN, _MOST_YEARS = 20, 150


def roles_of(outline: Outline) -> tuple[list[str], list[str]]:
    """Those that its measure needs, and all that it can have, besides the cohort and anchors."""
    needed, optional = _ROLES[outline.quantity if outline.measure == "statistics" else outline.measure]
    return needed.split(), [*needed.split(), *optional.split()]


def has_value(kind: str) -> bool:
    return kind in _WITH_VALUES


def build(outline: Outline, vocabulary: Vocabulary | None = None) -> Plan:
    """Without a vocabulary, the concepts are taken as given. That does for a description, and not for a query."""
    return _Builder(outline, lambda row: _link(row, vocabulary)).plan()


def _refuse(row: int, problem: str) -> NoReturn:
    raise Declined(Message("Row {row}: {problem}", row=letter(row), problem=problem))


def _link(row: Row, vocabulary: Vocabulary | None) -> Link:
    domain = row.kind.split()[0]
    concepts = [Concept(key, name, domain, "", "") for key, name in row.concepts]
    if vocabulary:
        concepts = [each for each in vocabulary.with_ids(key for key, _ in row.concepts) if each.domain == domain]
        if len(concepts) < len({key for key, _ in row.concepts}):
            raise Declined("The vocabulary has no such concept of that kind. Search for it again.")
    term = " or ".join([each.name for each in concepts[:3]] + [f"{len(concepts) - 3} more"] * (len(concepts) > 3))
    if vocabulary:
        return vocabulary.link(term, concepts, "analyst", not row.only_these)
    return Link(term, tuple(concepts), "analyst", not row.only_these)


def _period(since: str, until: str) -> Period | None:
    first, last = (dt.date.fromisoformat(day) if day else None for day in (since, until))
    if first and last and first > last:
        raise Declined("The period ends before it begins.")
    return Period(first, last) if first or last else None


class _Builder:
    def __init__(self, outline: Outline, link: Callable[[Row], Link]) -> None:
        self._outline, self._rows, self._link = outline, outline.rows, link
        self._parts: list[Criterion] = []

    def plan(self) -> Plan:
        outline = self._outline
        for index, row in enumerate(self._rows):
            try:
                self._parts.append(self._part(row))
            except Declined as error:
                _refuse(index, str(error))
        self._check_roles()
        self._relate()
        outcome = self._clauses("outcome")
        plan = Plan(outline.measure, self._clauses("cohort"), subject=all_of(outcome) if outcome else None)
        plan.focus = next((each for each in self._clauses("index") if isinstance(each, Event)), None)
        if plan.focus and plan.focus.times:
            plan.cohort.append(plan.focus)
        plan.groups = [self._group(name) for name in dict.fromkeys(outline.groups)]
        if outline.measure in (*SHARES, *OVER_TIME):
            plan.per = outline.per
        if outline.measure in ("patients", "records", "sequences") and (plan.groups or plan.measure == "sequences"):
            plan.top = outline.top
        plan.change = outline.change and plan.measure in ("patients", "records") and "year" in outline.groups
        if outline.measure == "statistics":
            self._statistics(plan)
        if outline.measure in OVER_TIME:
            self._study(plan)
        self._check_groups(plan)
        # Of an abstracted answer, nothing is known for the patients whose records were not read.
        counted = walk(plan.subject) if plan.subject else ()
        asked = (replace(each, values=(), bounds=()) for each in counted if isinstance(each, Answer))
        plan.cohort += [each for each in dict.fromkeys(asked) if each not in plan.cohort]
        return plan

    def _part(self, row: Row) -> Criterion:
        if row.kind in EVENT_TABLES:
            return self._event(row)
        if row.kind == ANSWER:
            return replace(self._question(row.question), values=tuple(row.values), bounds=read_limits(row.value))
        if row.kind in (BORN, AGE_NOW):
            if not (years := read_limits(row.value)):
                raise Declined("Give its limits.")
            return Born(years) if row.kind == BORN else AgeNow(years)
        chosen = [each for each in TRAITS if each.column == row.kind and str(each.values[0]) in row.values]
        if not chosen:
            raise Declined("Tick at least one value.")
        return Trait(row.kind, tuple(each.values[0] for each in chosen), " or ".join(each.label for each in chosen))

    def _question(self, name: str) -> Answer:
        if name not in self._outline.questions:
            raise Declined("Choose the question.")
        (sets, _, key), (title, unit) = name.partition(":"), self._outline.questions[name]
        return Answer(key, tuple(sets.split(",")), title, unit=unit)

    def _event(self, row: Row) -> Event:
        event = Event(row.kind, [self._link(row)] if row.concepts else [], first=row.first)
        event.names = tuple(row.values) if row.kind in ABSTRACTED_EVENTS else ()
        event.period, event.unit = _period(row.since, row.until), symbol(normalise(row.unit))
        event.value, event.days, event.times = map(read_limits, (row.value, row.days, row.times))
        event.distinct = row.distinct
        ages = tuple(filter(None, map(read_limits, row.age.split(" or "))))
        event.age, event.any_age = (ages[0], ()) if len(ages) == 1 else ((), ages)
        if event.days and not EVENT_TABLES[row.kind].end:
            raise Declined("It has no duration.")
        if event.value and not has_value(row.kind):
            raise Declined("It has no value.")
        if event.unit and not event.value:
            raise Declined("A unit needs a limit on the value.")
        if event.first and event.times:
            raise Declined("A first record cannot be counted several times.")
        return event

    def _check_roles(self) -> None:
        needed, allowed = roles_of(self._outline)
        roles = [row.role for row in self._rows]
        for index, row in enumerate(self._rows):
            if row.role not in ("cohort", "anchor", *allowed):
                _refuse(index, "This measure has no use for that role.")
            if row.role in ("index", "anchor") and (row.kind not in EVENT_TABLES or row.logic != "and"):
                _refuse(index, "That role is for an event that the patient has.")
            if row.role == "index" and "index" in roles[:index]:
                _refuse(index, "There can be only one index event.")
            if row.logic.startswith("or") and row.role not in roles[:index]:
                _refuse(index, "“Or” needs an earlier row of the same role.")
            if row.role == "anchor" and not any(each.relation and each.anchor == letter(index) for each in self._rows):
                _refuse(index, "No row is timed by it.")
        if "index" in needed and "index" not in roles:
            raise Declined("This measure needs an index event. Give one row that role.")
        if "outcome" not in roles and (
            "outcome" in needed or (self._outline.measure in SHARES and not self._outline.groups)
        ):
            raise Declined("This measure needs an outcome. Give one row that role.")

    def _relate(self) -> None:
        events = {letter(index): each for index, each in enumerate(self._parts) if isinstance(each, Event)}
        for index, row in enumerate(self._rows):
            if not (event := events.get(letter(index))):
                continue
            if row.others:
                alike = (each for each in events.values() if each is not event and each.table == event.table)
                event.excluding = [link for each in alike for link in each.links]
            if not row.relation:
                continue
            if not (anchor := events.get(row.anchor)):
                _refuse(index, "Choose the event that it is timed by.")
            if any(each is event for each in walk(anchor)):
                _refuse(index, "It cannot be timed by itself, or by a row that is timed by it.")
            try:
                event.timing = _timing(event, anchor, row)
            except Declined as error:
                _refuse(index, str(error))

    def _clauses(self, role: str) -> list[Criterion]:
        clauses: list[list[Criterion]] = []
        for row, part in zip(self._rows, self._parts, strict=True):
            if row.role == role:
                if row.logic.startswith("and"):
                    clauses.append([])
                clauses[-1].append(Not(part) if row.logic.endswith("not") else part)
        return [each[0] if len(each) == 1 else Combined("or", tuple(each)) for each in clauses]

    def _group(self, name: str) -> Group:
        if ":" in name:
            return Group("answer", answer=self._question(name))
        bands = self._outline.bands.strip()
        if name not in ("age", "age now", "year_of_birth") or not bands:
            return Group(name)
        if re.fullmatch(r"[1-9]\d?", bands):
            return Group(name, int(bands))
        listed = tuple(filter(None, map(read_limits, bands.split(","))))
        years = range(1800, 2200) if name == "year_of_birth" else range(OLDEST)
        if any(holds(one, year) and holds(other, year) for one, other in combinations(listed, 2) for year in years):
            raise Declined("The age groups overlap.")
        return Group(name, bands=listed)

    def _statistics(self, plan: Plan) -> None:
        outline, subject = self._outline, plan.subject
        plan.statistics, plan.days_a_unit = tuple(outline.statistics), outline.days_a_unit
        plan.quantity = "records" if outline.quantity.startswith("tally") else outline.quantity
        table = plan.focus.table if plan.focus else ""
        if not plan.statistics:
            raise Declined("Tick at least one statistic.")
        if subject and not isinstance(subject, Answer if plan.quantity == "answer" else Event):
            raise Declined("This statistic takes one outcome, of the kind that it measures.")
        if subject and outline.quantity == "tally if any":
            plan.cohort.append(subject)
        fits = {
            "value_as_number": table in ("Measurement", "Observation"),
            "days": bool(table and EVENT_TABLES[table].end),
            **dict.fromkeys(("days_supply", "quantity", "refills"), table == "Drug"),
        }
        if not fits.get(plan.quantity, True):
            raise Declined("The index event has no such quantity.")

    def _study(self, plan: Plan) -> None:
        outline = self._outline
        period = _period(outline.since, outline.until) if plan.measure != "sequences" else None
        if plan.splits_years:
            last = (period and period.last) or dt.date(dt.date.today().year, 12, 31)
            period = Period((period and period.first) or dt.date(max(last.year - _YEARS_SHOWN, 0) + 1, 1, 1), last)
            if not period.first or not 0 <= last.year - period.first.year <= _MOST_YEARS:
                raise Declined(Message("Give a period of at most {most} years.", most=_MOST_YEARS))
        at_risk = (outline.risk_from, outline.risk_until) if plan.measure in ("incidence", "survival") else (0, None)
        if at_risk != (0, None) and not plan.focus:
            raise Declined("A time at risk is counted from an index event. Give one row that role.")
        if at_risk[1] is not None and at_risk[1] < at_risk[0]:
            raise Declined("The period ends before it begins.")
        plan.study = Study(
            period, outline.follow_up, outline.washout, *at_risk, outline.earlier == "excluded",
            outline.cases == "by then", outline.step, outline.horizon, outline.depth,
        )  # fmt: skip
        if plan.measure == "sequences":
            return
        if not all(isinstance(each, Event) and not each.times for each in plan.outcomes):
            raise Declined("The outcome must be an event, or events joined by “or”, with no number of times.")
        if outline.follow_up == "record" and (outline.washout or not plan.focus):
            raise Declined("Follow-up to the record's last entry needs an index event, and has no prior observation.")

    def _check_groups(self, plan: Plan) -> None:
        by = {group.by for group in plan.groups}
        dated = {
            **dict.fromkeys(("incidence", "prevalence"), ("year", "age")),
            **dict.fromkeys(("survival", *SHARES), ("year", "month", "age") if plan.focus else ()),
            "sequences": (),
        }.get(plan.measure, OF_FOCUS if plan.focus else ())
        if by & set(OF_FOCUS) - set(dated):
            problem = "This measure cannot be grouped so." if plan.focus else "Such groups need an index event."
            raise Declined(problem)
        if plan.has_clashing_groups:
            raise Declined("This measure cannot be grouped so.")
        if plan.focus and "days" in by and not EVENT_TABLES[plan.focus.table].end:
            raise Declined("The index event has no such quantity.")
        if plan.focus and "code" in by and plan.focus.table.split()[0] not in DOMAINS:
            raise Declined("This measure cannot be grouped so.")
        if plan.change and ("month" in by or plan.top):
            raise Declined("A change from year to year needs whole years, and all the groups.")
        if plan.measure == "list" and by:
            raise Declined("This measure cannot be grouped so.")


def _timing(event: Event, anchor: Event, row: Row) -> Timing:
    days = read_limits(row.window) if row.relation in ("after", "before", "around") else ()
    if not days and (row.relation == "around" or (event.table == "Period" and row.relation in ("after", "before"))):
        raise Declined("Give the days between the two.")
    spanning = {"during": [anchor], "holding": [event], "overlapping": [event, anchor]}.get(row.relation, [])
    if not all(EVENT_TABLES[each.table].end for each in spanning):
        raise Declined("That timing needs an event with a duration.")
    return Timing(anchor, row.relation, days)
