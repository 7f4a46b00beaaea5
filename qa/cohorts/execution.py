"""Runs a query with the rights of whoever asked."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from django.conf import settings
from django.utils.crypto import salted_hmac

from patients import access
from patients.audit import SYSTEM, Actor
from qa.cohorts import abstracted, course_tables, people
from qa.cohorts.cdm.schema import ABSTRACTED, ANSWERS, PUBLIC_TABLES
from qa.cohorts.errors import Rejected
from qa.cohorts.guard.noise import NOISE, Protection
from qa.cohorts.guard.running import Query
from qa.cohorts.guard.session import Session, Table
from qa.cohorts.verified_share import Count, backing_of

MAX_OPTIONS = 300


@dataclass(frozen=True)
class Executed:
    table: Table
    hidden: bool
    # The keys of the actor's patients whom the result rests on. Unless `traced`, all that it might rest on.
    patients: set[int]
    traced: bool
    backing: list[dict[str, Any]]
    population: int
    unmatched: bool
    noise: float = 0


def site_protection() -> Protection:
    """The same for every analyst, or several could average their figures."""
    key = salted_hmac("qa.cohorts.noise", "", algorithm="sha256").hexdigest()
    return Protection(settings.CCQA_SMALLEST_COUNT, NOISE if settings.CCQA_COHORT_NOISE else 0, key)


def abstracted_rows(
    table: str, persons: Mapping[int, int], checkpoint: Callable[[], None] = lambda: None
) -> list[dict[str, Any]]:
    """`persons` are patients' keys by person_id."""
    person_of = {key: person for person, key in sorted(persons.items(), reverse=True)}
    if table == ANSWERS:
        return [each.as_row(person_of[each.patient_key]) for each in abstracted.answers_about(person_of, checkpoint)]
    return list(course_tables.rows_of(table, person_of, checkpoint))


class Executor:
    """With `patient_level`, any rows of the actor's own patients. Without, aggregates over everyone."""

    def __init__(self, actor: Actor, session: Session, *, patient_level: bool) -> None:
        self._actor, self._session, self._patient_level = actor, session, patient_level
        self._built: dict[str, list[dict[str, Any]]] = {}

    def run(self, sql: str) -> Executed:
        query = Query(sql, self._session, self._rows_of)
        return self._rows(query) if self._patient_level else self._aggregates(query)

    def possible_answers(self) -> list[dict[str, Any]]:
        """Of the questions that have been abstracted. They come from the sets, so they tell of no patient."""
        patients = access.visible_patients(self._actor if self._patient_level else SYSTEM)
        return [
            abstracted.describe(set_name, question, option) | {"unit": question.unit}
            for set_name, question in abstracted.questions_answered(patients)
            for option in question.all_options[:MAX_OPTIONS]
        ]

    def _rows_of(self, table: str) -> list[dict[str, Any]]:
        if table not in self._built:
            persons = self._own if self._patient_level else self._everyone
            self._built[table] = abstracted_rows(table, persons, self._session.checkpoint)
        return self._built[table]

    def _aggregates(self, query: Query) -> Executed:
        protection = site_protection()
        result = query.aggregates(protection)
        needed = ANSWERS in query.tables or access.visible_patients(self._actor).exists()
        behind = result.people() if needed else set()
        count = partial(protection.count, asked=query.tree.sql())
        backing = self._backing(query, behind if result.table.rows else set(), count)
        noise = protection.noise if query.tables - PUBLIC_TABLES else 0
        own = self._own_among(behind)
        return Executed(result.table, result.hidden, own, True, backing, 0, self._unmatched(query), noise)

    def _rows(self, query: Query) -> Executed:
        permitted = None if self._actor.user is None else list(self._own)
        table = query.rows(permitted)
        behind = set() if query.tables <= PUBLIC_TABLES else query.people_in(table)
        if behind is None:
            with suppress(Rejected):
                behind = query.people_behind(permitted)
        patients = set(self._own.values()) if behind is None else self._own_among(behind)
        backing, population = self._backing(query, behind, len), sum(person >= 0 for person in self._own)
        return Executed(table, False, patients, behind is not None, backing, population, self._unmatched(query))

    def _unmatched(self, query: Query) -> bool:
        joined = query.tables & ABSTRACTED.keys() if query.tables - PUBLIC_TABLES - ABSTRACTED.keys() else ()
        return any(row["person_id"] < 0 for table in joined for row in self._rows_of(table))

    def _backing(self, query: Query, behind: set[int] | None, count: Count) -> list[dict[str, Any]]:
        if ANSWERS not in query.tables:
            return []
        return backing_of(self._rows_of(ANSWERS), query.questions_read(), behind, count)

    def _own_among(self, persons: set[int]) -> set[int]:
        return {self._own[person] for person in persons if person in self._own}

    @cached_property
    def _everyone(self) -> dict[int, int]:
        return people.patients_by_person(self._session)

    @cached_property
    def _own(self) -> dict[int, int]:
        visible = set(access.visible_patients(self._actor).values_list("pk", flat=True))
        return {person: key for person, key in self._everyone.items() if key in visible} if visible else {}
