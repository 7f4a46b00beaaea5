"""Writes a plan as SQL that runs on DuckDB and PostgreSQL alike, in the shapes that the guard can verify."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from qa.cohorts.cdm.schema import ANSWERS, EVENTS
from qa.cohorts.generation.composing.parts import (
    SHARES,
    SPANS,
    AgeNow,
    Born,
    Bounds,
    Combined,
    Criterion,
    Event,
    Group,
    Not,
    Plan,
    Timing,
    Trait,
)
from qa.cohorts.generation.composing.predicates import (
    age_at,
    among,
    answer_tests,
    counted_times,
    is_such,
    timed,
    value_test,
    within,
)
from qa.cohorts.linking.answers import Answer
from qa.cohorts.linking.domains import ABSTRACTED_EVENTS, EVENT_TABLES

_AGE_NOW = "EXTRACT(YEAR FROM CURRENT_DATE) - p.year_of_birth"
_OF_PATIENT = re.compile(r"\bp\.")
_STATISTICS = {
    "mean": "AVG({})",
    "median": "PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY {})",
    "lower quartile": "PERCENTILE_CONT(0.25) WITHIN GROUP (ORDER BY {})",
    "upper quartile": "PERCENTILE_CONT(0.75) WITHIN GROUP (ORDER BY {})",
    "minimum": "MIN({})",
    "maximum": "MAX({})",
    "standard deviation": "STDDEV_SAMP({})",
}
_QUANTITY_NAMES = {"age now": "age", "value_as_number": "value", "answer": "value", "records": "a_patient"}
_UNIT_NAMES = {1: "days", 7: "weeks", 30: "months", 365.25: "years"}
# Periods that overlap or touch are one, or a patient would count twice. One that is open ends today.
PERIODS = (
    "periods AS (SELECT person_id, observation_period_start_date AS opens, "
    "LEAST(observation_period_end_date, CURRENT_DATE) AS closes FROM observation_period), "
    "reaching AS (SELECT person_id, opens, closes, MAX(closes) OVER (PARTITION BY person_id ORDER BY opens "
    "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS reach FROM periods), "
    "runs AS (SELECT person_id, opens, closes, COUNT(CASE WHEN opens - reach > 1 THEN 1 END) "
    "OVER (PARTITION BY person_id ORDER BY opens) AS run FROM reaching), "
    "observed AS (SELECT person_id, MIN(opens){washout} AS opens, MAX(closes) AS closes FROM runs "
    "GROUP BY person_id, run)"
)
_TRAIT_NAMES = {"gender_concept_id": "sex", "race_concept_id": "race", "ethnicity_concept_id": "ethnicity"}


class Writer:
    """The patient is always `p`."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._aliases: Counter[str] = Counter()
        self._joins: list[str] = []
        self._conditions: list[str] = []
        # The aliases of the answers in scope. Any other that is read must be of their tumour.
        self._answers: list[str] = []
        # The one record that a patient is followed from, where another is timed by it.
        self._index_record = replace(plan.focus, times=()) if plan.focus and plan.once_a_patient else None
        self._focus = self._join_focus(plan.focus) if plan.focus else ""

    def query(self) -> str:
        plan = self._plan
        groups = [column for group in plan.groups for column in self._columns(group)]
        outputs = [f"{value} AS {name}" for value, name in groups] + self._measures()
        self._conditions += self._all(plan.cohort)
        if plan.measure in SHARES and plan.subject is None:
            outputs.append(self._share_of_all(groups))
        lines = ["SELECT " + ", ".join(outputs), *self._source()]
        if any(group.by == "followed" for group in plan.groups):
            lines.insert(0, "WITH " + PERIODS.format(washout=""))
        if groups:
            lines.append("GROUP BY " + ", ".join(value for value, _ in groups))
            if plan.change:
                return _with_change("\n".join(lines), [name for _, name in groups], plan.measure)
            ranked = plan.groups[0].by in ("concept", "code") or bool(plan.top)
            by_size = plan.measure in ("patients", "records") and ranked
            lines.append("ORDER BY " + ", ".join([f"{plan.measure} DESC"] * by_size + [name for _, name in groups]))
        elif plan.measure == "list":
            lines.append("ORDER BY p.person_id")
        return "\n".join(lines + [f"LIMIT {plan.top}"] * (plan.top is not None))

    def _source(self) -> list[str]:
        """Nothing is known of the events of a patient whose course has not been worked out."""
        people, conditions = self._people(), self._conditions
        if self._plan.uses_course and EVENTS not in people:
            conditions = [*conditions, f"EXISTS (SELECT 1 FROM {EVENTS} known WHERE known.person_id = p.person_id)"]
        return [f"FROM {people}", *self._joins, *["WHERE " + " AND ".join(conditions)] * bool(conditions)]

    def _people(self) -> str:
        """A patient whose record was abstracted need not be in the OMOP database."""
        plan = self._plan
        parts = [each for each in plan.criteria() if not isinstance(each, Not | Combined)]
        of_person = plan.quantity in ("age", "age now", "year_of_birth") or any(
            group.by not in ("answer", "year", "month", "concept", "days") for group in plan.groups
        )
        if of_person or not parts or not all(map(_is_abstracted, parts)):
            return "person p"
        return f"(SELECT DISTINCT person_id FROM {EVENTS if plan.uses_course else ANSWERS}) p"

    def _alias(self, table: str) -> str:
        letter = {"Procedure": "r", "Period": "op"}.get(table, table[0].lower())
        self._aliases[letter] += 1
        return f"{letter}{self._aliases[letter]}"

    def _join_focus(self, event: Event) -> str:
        table, alias = EVENT_TABLES[event.table], self._alias(event.table)
        tests = self._tests(event, alias)
        if self._plan.once_a_patient:
            inner = f"{table.name} {alias}" + (
                f" JOIN person p ON p.person_id = {alias}.person_id" * any(_OF_PATIENT.search(t) for t in tests)
            )
            where = " WHERE " + " AND ".join(tests) if tests else ""
            self._joins.append(
                f"JOIN (SELECT {alias}.person_id, MIN({alias}.{table.start}) AS {table.start} FROM {inner}{where} "
                f"GROUP BY {alias}.person_id) earliest ON earliest.person_id = p.person_id"
            )
            return "earliest"
        self._joins.append(f"JOIN {table.name} {alias} ON {alias}.person_id = p.person_id")
        self._conditions += tests
        return alias

    def _measures(self) -> list[str]:
        plan = self._plan
        if plan.measure == "statistics":
            value = self._quantity()
            name = _QUANTITY_NAMES.get(plan.quantity, plan.quantity)
            name = _UNIT_NAMES[plan.days_a_unit] if plan.quantity in SPANS else name
            return [f"{_STATISTICS[each].format(value)} AS {each.replace(' ', '_')}_{name}" for each in plan.statistics]
        if plan.measure in SHARES:
            count, scale, name = self._share()
            if plan.subject is None:
                return [f"{count} AS patients"]
            if self._answers:
                held = f"{count} FILTER (WHERE {self._holds(plan.subject)})"
                return [f"{held} AS patients"] * plan.measure.startswith("count") + [
                    f"{scale} * {held} / {count} AS {name}"
                ]
            flag = f"CASE WHEN {self._holds(plan.subject)} THEN 1 ELSE 0 END"
            return [f"SUM({flag}) AS patients"] * plan.measure.startswith("count") + [
                f"{scale} * AVG({flag}) AS {name}"
            ]
        if plan.measure == "concepts":
            return [f"COUNT(DISTINCT {self._column('concept')}) AS concepts"]
        simple = {"patients": "COUNT(DISTINCT p.person_id) AS patients", "records": "COUNT(*) AS records"}
        return [simple.get(plan.measure, "p.person_id")]

    def _share(self) -> tuple[str, str, str]:
        """How its patients are counted, its scale and its name."""
        plan = self._plan
        scale, name = ("1.0", "proportion") if plan.measure == "proportion" else (f"{plan.per}.0", "percent")
        # A patient has a row of a joined answer for each tumour.
        count = "COUNT(DISTINCT p.person_id)" if self._answers else "COUNT(*)"
        return count, scale, name if plan.per == 100 else f"per_{plan.per}"

    def _share_of_all(self, groups: list[tuple[str, str]]) -> str:
        """The sum of the groups would lack those that are hidden. With noise, a group can outnumber the whole."""
        count, scale, name = self._share()
        source = " ".join(self._source())
        if self._answers:
            placed = ", ".join(["p.person_id", *(f"{value} AS {label}" for value, label in groups)])
            source = f"FROM (SELECT DISTINCT {placed} {source}) placed"
        return f"{scale} * {count} / GREATEST({count}, (SELECT COUNT(*) {source})) AS {name}"

    def _column(self, role: str) -> str:
        assert self._plan.focus
        return f"{self._focus}.{getattr(EVENT_TABLES[self._plan.focus.table], role)}"

    def _quantity(self) -> str:
        plan, subject = self._plan, self._plan.subject
        if plan.quantity in ("age", "age now", "year_of_birth"):
            return self._group(Group(plan.quantity))[0]
        if isinstance(subject, Answer):
            return f"{self._join_answer(subject)}.value_as_number"
        if plan.quantity == "records" and isinstance(subject, Event):
            return self._tally(subject)
        if isinstance(subject, Event):
            alias, start = self._alias(subject.table), EVENT_TABLES[subject.table].start
            same = plan.focus is not None and subject.is_same_as(plan.focus)
            later = f"{alias}.{start} {'>' if same else '>='} {self._column('start')}"
            days = f"(SELECT MIN({alias}.{start}) {self._records(subject, alias, later)}) - {self._column('start')}"
        elif plan.quantity == "gap" and plan.focus:
            alias, start = self._alias(plan.focus.table), EVENT_TABLES[plan.focus.table].start
            later = self._records(plan.focus, alias, f"{alias}.{start} > {self._column('start')}")
            days = f"(SELECT MIN({alias}.{start}) {later}) - {self._column(plan.gap_from)}"
        elif plan.quantity == "days":
            days = f"{self._column('end')} - {self._column('start')}"
        else:
            return f"{self._focus}.{plan.quantity}"
        return days if plan.days_a_unit == 1 else f"({days}) / {float(plan.days_a_unit)}"

    def _columns(self, group: Group) -> list[tuple[str, str]]:
        if group.by == "code":
            return [(self._column("concept"), "concept_id"), (self._concept_name(), "concept_name")]
        return [self._group(group)]

    def _group(self, group: Group) -> tuple[str, str]:
        """The value, and its name."""
        if group.answer:
            name = "answer_" + "".join(c if c.isalnum() else "_" for c in group.answer.key.lower() if c.isascii())
            return f"{self._join_answer(group.answer)}.value", name
        if name := _TRAIT_NAMES.get(group.by, ""):
            self._joins.append(
                f"LEFT JOIN concept {name}_concept ON {name}_concept.concept_id = p.{group.by} AND p.{group.by} <> 0"
            )
            return f"COALESCE({name}_concept.concept_name, p.{group.by.replace('concept_id', 'source_value')})", name
        if group.by == "concept":
            return self._concept_name(), "concept_name"
        if group.by == "state":
            self._joins.append("LEFT JOIN location home ON home.location_id = p.location_id")
            return "home.state", "state"
        if group.by in ("year", "month"):
            return f"EXTRACT({group.by.upper()} FROM {self._column('start')})", group.by
        if group.by == "days":
            return f"{self._column('end')} - {self._column('start')}", "days"
        if group.by == "followed":
            self._joins.append("JOIN observed seen ON seen.person_id = p.person_id")
            self._conditions.append(f"{self._column('start')} BETWEEN seen.opens AND seen.closes")
            return f"FLOOR((seen.closes - {self._column('start')}) / 365.0)", "years_followed"
        has_both_ages = group.by == "age now" and any(each.by == "age" for each in self._plan.groups)
        age = "age_now" if has_both_ages else "age"
        if group.by == "age":
            value, name = age_at(self._column("start")), age
        else:
            value, name = (_AGE_NOW, age) if group.by == "age now" else (f"p.{group.by}", group.by)
        if group.bands:
            branches = " ".join(f"WHEN {within(value, band)} THEN '{_band(band)}'" for band in group.bands)
            return f"CASE {branches} ELSE 'other' END", f"{age}_group"
        if group.width > 1:
            return f"FLOOR(({value}) / {group.width}.0) * {group.width}", f"{name}_from"
        return value, name

    def _concept_name(self) -> str:
        if self._plan.focus and self._plan.focus.table in ABSTRACTED_EVENTS:
            return self._column("concept")
        self._joins.append(f"JOIN concept named ON named.concept_id = {self._column('concept')}")
        return "named.concept_name"

    def _join_answer(self, answer: Answer) -> str:
        alias = self._alias(ANSWERS)
        self._joins.append(f"JOIN {ANSWERS} {alias} ON {alias}.person_id = p.person_id")
        self._conditions += answer_tests(answer, alias, self._answers)
        self._answers.append(alias)
        return alias

    def _all(self, criteria: Sequence[Criterion]) -> list[str]:
        """Answers that must all hold are of one tumour, so the others are tested within the first."""
        first = next((each for each in criteria if isinstance(each, Answer)), None)
        if first is None:
            return [self._holds(each) for each in criteria]
        alias = self._alias(ANSWERS)
        tests = [f"{alias}.person_id = p.person_id", *answer_tests(first, alias, self._answers)]
        inner = [each for each in criteria if each is not first and _is_of_answers(each)]
        self._answers.append(alias)
        tests += self._all(inner)
        self._answers.pop()
        others = [self._holds(each) for each in criteria if not _is_of_answers(each)]
        return [f"EXISTS (SELECT 1 FROM {ANSWERS} {alias} WHERE {' AND '.join(tests)})", *others]

    def _holds(self, criterion: Criterion) -> str:
        match criterion:
            case Trait(column, values):
                return among(f"p.{column}", [str(value) for value in values])
            case Born(years):
                return within("p.year_of_birth", years)
            case AgeNow(years):
                return within(_AGE_NOW, years)
            case Not(part):
                return f"NOT {held}" if (held := self._holds(part)).startswith("EXISTS") else f"NOT ({held})"
            case Combined(operator, parts):
                tests = self._all(parts) if operator == "and" else map(self._holds, parts)
                return "(" + f" {operator.upper()} ".join(tests) + ")"
            case Answer():
                return self._all([criterion])[0]
        return self._occurs(criterion)

    def _occurs(self, event: Event) -> str:
        if event.times:
            return within(self._tally(event), counted_times(event))
        return f"EXISTS (SELECT 1 {self._records(event, self._alias(event.table))})"

    def _tally(self, event: Event) -> str:
        alias = self._alias(event.table)
        counted = f"DISTINCT {alias}.{getattr(EVENT_TABLES[event.table], event.distinct)}" if event.distinct else "*"
        return f"(SELECT COUNT({counted}) {self._records(event, alias)})"

    def _records(self, event: Event, alias: str, *more: str) -> str:
        tests = [f"{alias}.person_id = p.person_id", *self._tests(event, alias), *more]
        return f"FROM {EVENT_TABLES[event.table].name} {alias} WHERE {' AND '.join(tests)}"

    def _tests(self, event: Event, alias: str) -> list[str]:
        table = EVENT_TABLES[event.table]
        start = f"{alias}.{table.start}"
        tests = is_such(event, alias)
        tests += [f"{alias}.{table.concept} NOT IN ({link.sql})" for link in event.excluding]
        if event.first:
            other = self._alias(event.table)
            same = [f"{other}.person_id = {alias}.person_id", *is_such(event, other)]
            tests.append(
                f"{start} = (SELECT MIN({other}.{table.start}) FROM {table.name} {other} WHERE {' AND '.join(same)})"
            )
        if event is self._index_record:
            tests.append(f"{start} = earliest.{table.start}")
        if period := event.period:
            tests += [f"{start} {s} DATE '{day}'" for s, day in ((">=", period.first), ("<=", period.last)) if day]
        figures = {
            age_at(start): event.age,
            f"{alias}.{table.value}": () if event.unit else event.value,
            f"{alias}.{table.end} - {start}": event.days,
        }
        tests += [within(value, bounds) for value, bounds in figures.items() if bounds]
        if event.any_age:
            tests.append(f"({' OR '.join(within(age_at(start), years) for years in event.any_age)})")
        tests += [value_test(alias, event.value, event.unit)] if event.unit else []
        return tests + ([self._anchored(event, alias, event.timing)] if event.timing else [])

    def _anchored(self, event: Event, alias: str, timing: Timing) -> str:
        if self._index_record and timing.anchor is self._plan.focus:
            # Before a later record of the index event could be after the index itself.
            timing = replace(timing, anchor=self._index_record)
        events = [(event, alias), *((each, self._alias(each.table)) for each in (timing.anchor, *timing.others))]
        tables = [f"{EVENT_TABLES[each.table].name} {name}" for each, name in events]
        first = events[1][1]
        joins = "".join(
            f" JOIN {table} ON {name}.person_id = {first}.person_id"
            for table, (_, name) in zip(tables[2:], events[2:], strict=True)
        )
        tests = [f"{first}.person_id = {alias}.person_id"]
        tests += [test for each, name in events[1:] for test in self._tests(each, name)]
        tests += [timed(*one, *other, timing) for one, other in combinations(events, 2)]
        tests += [within(self._tally(each), counted_times(each)) for each, _ in events[1:] if each.times]
        return f"EXISTS (SELECT 1 FROM {tables[1]}{joins} WHERE {' AND '.join(tests)})"


def _with_change(counted: str, names: list[str], count: str) -> str:
    """After a year that is missing or hidden, there is none."""
    others = ", ".join(name for name in names if name != "year")
    window = f"OVER ({f'PARTITION BY {others} ' * bool(others)}ORDER BY year)"
    before = f"LAG({count}) {window}"
    change = f"CASE WHEN LAG(year) {window} = year - 1 THEN 100.0 * ({count} - {before}) / {before} END"
    listed = ", ".join(names)
    outputs = f"{listed}, {count}, {change} AS percent_change"
    return f"WITH counted AS ({counted}) SELECT {outputs} FROM counted ORDER BY {listed}"


def _is_abstracted(criterion: Criterion) -> bool:
    if isinstance(criterion, Event):
        return criterion.table in ABSTRACTED_EVENTS and not (criterion.age or criterion.any_age)
    return isinstance(criterion, Answer)


def _is_of_answers(criterion: Criterion) -> bool:
    match criterion:
        case Not(part):
            return _is_of_answers(part)
        case Combined(_, parts):
            return all(map(_is_of_answers, parts))
    return isinstance(criterion, Answer)


def _band(bounds: Bounds) -> str:
    return "-".join(str(number) for _, number in bounds) if len(bounds) > 1 else "{} {}".format(*bounds[0])
