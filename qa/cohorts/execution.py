"""Runs a query with the rights of whoever asked."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.conf import settings

from patients import access
from patients.audit import SYSTEM, Actor
from qa.cohorts import abstracted, people
from qa.cohorts.cdm.schema import ANSWERS, PUBLIC_TABLES
from qa.cohorts.errors import Rejected
from qa.cohorts.guard.running import Query
from qa.cohorts.guard.session import Session, Table
from qa.cohorts.verified_share import backing_of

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


class Executor:
    """With `patient_level`, any rows of the actor's own patients. Without, aggregates over everyone."""

    def __init__(self, actor: Actor, session: Session, *, patient_level: bool) -> None:
        self._actor, self._session, self._patient_level = actor, session, patient_level

    def run(self, sql: str) -> Executed:
        query = Query(sql, self._session, lambda: self._answers)
        return self._rows(query) if self._patient_level else self._aggregates(query)

    def possible_answers(self) -> list[dict[str, Any]]:
        """Of the questions that have been abstracted. They come from the sets, so they tell of no patient."""
        patients = access.visible_patients(self._actor if self._patient_level else SYSTEM)
        return [
            abstracted.describe(set_name, question, option)
            for set_name, question in abstracted.questions_answered(patients)
            for option in question.all_options[:MAX_OPTIONS]
        ]

    @cached_property
    def _abstracted(self) -> list[tuple[abstracted.Abstracted, int]]:
        persons = self._own if self._patient_level else self._everyone
        person_of = {key: person for person, key in sorted(persons.items(), reverse=True)}
        checkpoint = self._session.checkpoint
        return [(each, person_of[each.patient_key]) for each in abstracted.answers_about(person_of, checkpoint)]

    @cached_property
    def _answers(self) -> list[dict[str, Any]]:
        return [each.as_row(person) for each, person in self._abstracted]

    def _aggregates(self, query: Query) -> Executed:
        smallest = settings.CCQA_SMALLEST_COUNT
        result = query.aggregates(smallest)
        needed = ANSWERS in query.tables or access.visible_patients(self._actor).exists()
        behind = query.people_behind() if needed else set()
        backing = self._backing(query, behind if result.table.rows else set(), smallest, result.table)
        if not result.table.rows:
            # Even a count of none would tell a hidden result from an empty one.
            backing = [
                line | dict.fromkeys(("behind", "unverified", "needs_review", "mostly_unverified")) for line in backing
            ]
        return Executed(result.table, result.hidden, self._own_among(behind), True, backing, 0, self._unmatched(query))

    def _rows(self, query: Query) -> Executed:
        permitted = None if self._actor.user is None else list(self._own)
        table = query.rows(permitted)
        behind = set() if query.tables <= PUBLIC_TABLES else query.people_in(table)
        if behind is None:
            with suppress(Rejected):
                behind = query.people_behind(permitted)
        patients = set(self._own.values()) if behind is None else self._own_among(behind)
        backing, population = self._backing(query, behind, 1, table), sum(person >= 0 for person in self._own)
        return Executed(table, False, patients, behind is not None, backing, population, self._unmatched(query))

    def _unmatched(self, query: Query) -> bool:
        joined = ANSWERS in query.tables and bool(query.tables - PUBLIC_TABLES - {ANSWERS})
        return joined and any(person < 0 for _, person in self._abstracted)

    def _backing(self, query: Query, behind: set[int] | None, smallest: int, result: Table) -> list[dict[str, Any]]:
        if ANSWERS not in query.tables:
            return []
        return backing_of(self._answers, query.questions_read(), behind, smallest, result.rows)

    def _own_among(self, persons: set[int]) -> set[int]:
        return {self._own[person] for person in persons if person in self._own}

    @cached_property
    def _everyone(self) -> dict[int, int]:
        return people.patients_by_person(self._session)

    @cached_property
    def _own(self) -> dict[int, int]:
        visible = set(access.visible_patients(self._actor).values_list("pk", flat=True))
        return {person: key for person, key in self._everyone.items() if key in visible} if visible else {}
