"""Takes a query through every stage: parse, names, privacy, plan, run."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sqlglot import exp

from qa.cohorts.cdm.schema import ANSWERS
from qa.cohorts.errors import Rejected
from qa.cohorts.guard import checks, releases
from qa.cohorts.guard.provenance import Provenance, Release, refuse
from qa.cohorts.guard.rendering import PERMITTED, render
from qa.cohorts.guard.session import HOUSEKEEPING, OverLimit, Session, Supplied, Table


@dataclass(frozen=True)
class Result:
    table: Table
    hidden: bool = False


class Query:
    """A query whose text and names have been checked. `answers` gives the abstracted answers, if it reads them."""

    def __init__(self, sql: str, session: Session, answers: Callable[[], list[dict[str, Any]]] = list) -> None:
        self._session, self._schema, self._answers = session, session.schema, answers
        self.tree = checks.resolve(checks.parse(sql, self._schema.dialect), self._schema)
        self.tables = checks.tables_of(self.tree)

    @property
    def texts(self) -> set[str]:
        return {each.name for each in self.tree.find_all(exp.Literal) if each.is_string}

    def plan(self) -> None:
        # Without the answers, since planning can evaluate them and an error would quote one.
        self._session.run(render(self.tree, self._schema), {ANSWERS: []}, plan=True)

    def rows(self, permitted: Collection[int] | None = None) -> Table:
        """As it is, over the permitted patients or else over everyone."""
        sql = render(self.tree, self._schema, permitted_only=permitted is not None)
        supplied = {**self._supplied, PERMITTED: [{"person_id": person} for person in permitted or ()]}
        self._session.run(sql, supplied, plan=True)
        return self._run(sql, supplied, discreet=permitted is not None)

    def verify_aggregate(self) -> list[Release]:
        provenance = self._provenance(naming=False)
        if provenance.result.personal:
            refuse("The result would have rows about single patients.")
        for release in provenance.releases:
            releases.with_counts(release, 1)
        return provenance.releases

    def aggregates(self, smallest: int) -> Result:
        """Over everyone, if it is an aggregate, without what rests on fewer than `smallest` patients."""
        found = self.verify_aggregate()
        self.plan()
        if len(found) == 1 and found[0].select is self.tree and not self._rows_depend_on_each_other():
            return Result(*releases.hide_small(self._run_tree(releases.with_counts(found[0], smallest))))
        if any(self._run_tree(releases.shortfalls(release, smallest)).rows for release in found):
            # Leaving a group out would falsify what is computed from it, and a total would give it back.
            return Result(Table(self.tree.named_selects, []), hidden=True)
        table = self._run_tree(self.tree)
        return Result(table, hidden=bool(found) and not table.rows)

    def people_in(self, table: Table) -> set[int] | None:
        """Whose rows a result of `rows` holds, or None if that cannot be told."""
        try:
            provenance = self._provenance(naming=True)
        except Rejected:
            return None
        if provenance.releases:
            return None
        if not provenance.result.personal:
            return set()
        index = provenance.result.person_index
        people = {None if index is None else row[index] for row in table.rows}
        return None if None in people else {person for person in people if person is not None}

    def people_behind(self) -> set[int]:
        """Everyone whom an aggregate was computed over."""
        limits = replace(HOUSEKEEPING, seconds=self._session.limits.seconds)
        queries = (render(releases.people_behind(release), self._schema) for release in self.verify_aggregate())
        tables = [self._run(sql, self._supplied, discreet=True, limits=limits) for sql in queries]
        return {person for table in tables for (person,) in table.rows if person is not None}

    @cached_property
    def _supplied(self) -> Supplied:
        return {ANSWERS: self._answers()} if ANSWERS in self.tables else {}

    def _provenance(self, naming: bool) -> Provenance:
        try:
            return Provenance(self.tree, self._schema, naming=naming)
        except RecursionError:
            refuse("The query is nested too deeply to be verified.")

    def _rows_depend_on_each_other(self) -> bool:
        windows = (window for window in self.tree.find_all(exp.Window) if window.parent_select is self.tree)
        return bool(self.tree.args.get("distinct") or any(windows))

    def _run_tree(self, tree: exp.Query) -> Table:
        return self._run(render(tree, self._schema), self._supplied, discreet=True)

    def _run(self, sql: str, supplied: Supplied, *, discreet: bool, **options: Any) -> Table:
        try:
            return self._session.run(sql, supplied, **options)
        except Rejected as error:
            if not discreet or isinstance(error, OverLimit):
                raise
        raise Rejected(
            "run",
            "The query failed on the data, as a cast or a division by zero can. "
            "The database's message is withheld, since it can quote a patient's row.",
        )
