"""The tests that one record must pass, as SQL: what it is, its value, and its time beside another."""

from collections.abc import Sequence

from qa.cohorts.generation.composing.parts import Bounds, Event, Timing
from qa.cohorts.guard.session import literal
from qa.cohorts.linking.answers import Answer
from qa.cohorts.linking.domains import EVENT_TABLES
from qa.cohorts.linking.units import in_each_unit, spellings_of
from qa.inference.course.events import SPREAD


def counted_times(event: Event) -> Bounds:
    """Those who had it fewer than three times had it. Those with fewer than three visits may have had none."""
    only_upper = all(sign in ("<", "<=") for sign, _ in event.times)
    return ((">=", 1), *event.times) if only_upper and event.links else event.times


def window_days(timing: Timing) -> Bounds:
    """A window starts on the day itself, but "after" alone means on a later day."""
    has_floor = any(sign in (">", ">=", "=") for sign, _ in timing.days)
    return timing.days if has_floor else ((">=", 0), *timing.days) if timing.days else ((">", 0),)


def value_test(alias: str, bounds: Bounds, unit: str) -> str:
    """With no bounds, whether the record is in a unit that they could be converted to."""
    converted = in_each_unit(bounds, unit)
    tests = [
        _unit_test(alias, each, [other for other in converted if other != each])
        + (f" AND {within(f'{alias}.value_as_number', limits)}" if limits else "")
        for each, limits in converted.items()
    ]
    return f"({' OR '.join(tests)})"


def _unit_test(alias: str, unit: str, others: list[str]) -> str:
    """A value that was converted on its way into the database is in its concept's unit, and not in its source's."""
    written = _is_spelt(f"{alias}.unit_source_value", [unit])
    if others:
        written += f" AND COALESCE({alias}.unit_concept_id, 0) NOT IN ({_unit_concepts(others)})"
    return f"({written} OR {alias}.unit_concept_id IN ({_unit_concepts([unit])}))"


def _unit_concepts(units: list[str]) -> str:
    named = " OR ".join(_is_spelt(column, units) for column in ("concept_code", "concept_name"))
    return f"SELECT concept_id FROM concept WHERE domain_id = 'Unit' AND ({named})"


def _is_spelt(column: str, units: list[str]) -> str:
    return among(f"LOWER({column})", [literal(name) for unit in units for name in spellings_of(unit)])


def timed(event: Event, alias: str, anchor_event: Event, other: str, timing: Timing) -> str:
    own, theirs = EVENT_TABLES[event.table], EVENT_TABLES[anchor_event.table]
    start, anchor = f"{alias}.{own.start}", f"{other}.{theirs.start}"
    until = _end(anchor_event, other)
    if event.table == "Period":
        reach = f"{alias}.{own.end} - {anchor}" if timing.relation == "after" else f"{anchor} - {start}"
        return f"{anchor} BETWEEN {start} AND {alias}.{own.end} AND {within(reach, timing.days)}"
    if timing.relation == "holding":
        return f"{anchor} BETWEEN {start} AND {alias}.{own.end}"
    if timing.relation == "same year":
        return f"EXTRACT(YEAR FROM {start}) = EXTRACT(YEAR FROM {anchor})"
    if timing.relation == "during":
        return f"{start} BETWEEN {anchor} AND {until}"
    if timing.relation == "overlapping":
        return f"{start} <= {until} AND {anchor} <= {_end(event, alias)}"
    if timing.relation == "around":
        return within(f"ABS({start} - {anchor})", timing.days)
    return within(f"{start} - {anchor}" if timing.relation == "after" else f"{anchor} - {start}", window_days(timing))


def _end(event: Event, alias: str) -> str:
    """A condition with no end goes on, as chronic ones do. Anything else with none lasted a day."""
    table = EVENT_TABLES[event.table]
    otherwise = "DATE '9999-12-31'" if event.table == "Condition" else f"{alias}.{table.start}"
    if table.goes_on:
        otherwise = f"CASE WHEN {table.goes_on.format(alias)} THEN DATE '9999-12-31' ELSE {otherwise} END"
    return f"COALESCE({alias}.{table.end}, {otherwise})"


def is_such(event: Event, alias: str) -> list[str]:
    table = EVENT_TABLES[event.table]
    column = f"{alias}.{table.concept}"
    tests = [f"{column} IN ({link.sql})" for link in event.links]
    if event.table == "Tumour":  # which may begin with a side
        tests += [f"' ' || LOWER({column}) LIKE {literal(f'% {name}')}" for name in event.names]
    elif event.table == "Line":
        tests += [f"' + ' || LOWER({column}) || ' + ' LIKE {literal(f'% + {name} + %')}" for name in event.names]
    elif event.names:
        groups = [*event.names, *["site"] * (SPREAD in event.names)]
        tests += [among(f"LOWER({column})", [*map(literal, event.names)])]
        tests += [among(f"LOWER({alias}.category)", [*map(literal, groups)])]
    return [table.holds.format(alias)] * bool(table.holds) + (tests if len(tests) < 2 else [f"({' OR '.join(tests)})"])


def answer_tests(answer: Answer, alias: str, others: Sequence[str]) -> list[str]:
    """An answer with no tumour is about the patient, and goes with any."""
    tests = [
        f"{alias}.question_key = {literal(answer.key)}",
        among(f"{alias}.question_set", [*map(literal, answer.sets)]),
    ]
    tests += [f"COALESCE({alias}.tumour = {other}.tumour, TRUE)" for other in others]
    tests += [among(f"{alias}.value", [*map(literal, answer.values)])] if answer.values else []
    return tests + ([within(f"{alias}.value_as_number", answer.bounds)] if answer.bounds else [])


def among(column: str, values: list[str]) -> str:
    return f"{column} = {values[0]}" if len(values) == 1 else f"{column} IN ({', '.join(values)})"


def age_at(date: str) -> str:
    return f"EXTRACT(YEAR FROM {date}) - p.year_of_birth"


def within(value: str, bounds: Bounds) -> str:
    if [sign for sign, _ in bounds] == [">=", "<="]:
        return f"{value} BETWEEN {bounds[0][1]} AND {bounds[1][1]}"
    tests = [f"{value} {sign} {number}" for sign, number in bounds]
    return tests[0] if len(tests) == 1 else f"({' AND '.join(tests)})"
