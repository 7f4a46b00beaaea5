"""Declines what the database does not record at all, where a query would give a misleading zero."""

from collections.abc import Iterator

from qa.cohorts.errors import Declined
from qa.cohorts.generation.composing.parts import Event, Plan, Trait
from qa.cohorts.generation.composing.predicates import value_test
from qa.cohorts.guard.running import Query
from qa.cohorts.guard.session import Session
from qa.cohorts.linking.domains import ABSTRACTED_EVENTS, EVENT_TABLES


def require_data(plan: Plan, session: Session) -> None:
    """It asks only about whole tables and columns, which says nothing of any patient or concept."""
    for table, condition, missing in dict.fromkeys(_needs(plan)):
        found = (
            table in session.schema.tables
            and Query(f"SELECT 1 FROM {table} t WHERE {condition} LIMIT 1", session).rows().rows
        )
        if not found:
            raise Declined(f"This database records no {missing}, so it cannot answer the question.")


def _needs(plan: Plan) -> Iterator[tuple[str, str, str]]:
    for part in plan.criteria():
        if isinstance(part, Trait):
            yield "person", f"t.{part.column} <> 0", part.column.removesuffix("_concept_id").replace("_", " ")
        if isinstance(part, Event) and part.table not in ABSTRACTED_EVENTS:
            table = EVENT_TABLES[part.table]
            yield table.name, "TRUE", f"{table.noun} at all"
            if part.value or (part is plan.focus and plan.quantity == "value_as_number"):
                yield table.name, "t.value_as_number IS NOT NULL", f"numeric value of any {table.noun}"
            if part.unit:
                yield table.name, value_test("t", (), part.unit), f"{table.noun} in {part.unit}"
    if plan.measure in ("incidence", "prevalence", "survival") and plan.study.follow_up == "observation":
        yield "observation_period", "TRUE", "observation period at all"
    if any(group.by == "state" for group in plan.groups):
        yield "location", "t.state IS NOT NULL", "state of residence"
