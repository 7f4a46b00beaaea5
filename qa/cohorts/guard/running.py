"""Takes a query through every stage: parse, names, privacy, plan, run."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sqlglot import exp

from qa.cohorts.cdm.schema import ABSTRACTED, ANSWERS
from qa.cohorts.errors import Rejected
from qa.cohorts.guard import checks, releases
from qa.cohorts.guard.noise import Protection
from qa.cohorts.guard.provenance import Provenance, Release, refuse
from qa.cohorts.guard.rendering import PERMITTED, render
from qa.cohorts.guard.session import HOUSEKEEPING, OverLimit, Session, Supplied, Table

RowsOf = Callable[[str], list[dict[str, Any]]]


@dataclass(frozen=True)
class Result:
    table: Table
    # Rows may be missing. Whether any are is not told, since one patient could decide that.
    hidden: bool
    # Everyone whom it was computed over.
    people: Callable[[], set[int]]


class Query:
    """A query whose text and names have been checked. `abstracted` gives the rows of such a table, if it reads one."""

    def __init__(self, sql: str, session: Session, abstracted: RowsOf = lambda table: []) -> None:
        self._session, self._schema, self._abstracted = session, session.schema, abstracted
        typed = checks.parse(sql, self._schema.dialect)
        self.tree = checks.resolve(typed, self._schema)
        # For DuckDB, which ignores case, every name has been put in lower case.
        aliases = (output.alias for output in typed.selects if self._schema.dialect == "duckdb")
        self._headings = {alias.lower(): alias for alias in aliases}
        self.tables = checks.tables_of(self.tree)

    def plan(self) -> None:
        # Without the abstracted rows, since planning can evaluate them and an error would quote one.
        self._session.run(render(self.tree, self._schema), {table: [] for table in ABSTRACTED}, plan=True)

    def rows(self, permitted: Collection[int] | None = None) -> Table:
        """As it is, over the permitted patients or else over everyone."""
        sql = render(self.tree, self._schema, permitted_only=permitted is not None)
        supplied = self._supplied_with(permitted)
        self._session.run(sql, supplied, plan=True)
        return self._run(sql, supplied, discreet=permitted is not None)

    def verify_aggregate(self) -> list[Release]:
        found = self._aggregate_provenance(self.tree).releases
        for release in found:
            releases.verify(release)
        return found

    def aggregates(self, protection: Protection) -> Result:
        """Over everyone, if it is an aggregate."""
        self.verify_aggregate()
        self.plan()
        found = self._aggregate_provenance(tree := self.tree.copy()).releases
        releases.protect(found, protection, self._schema.dialect, lambda probe: self._run_tree(probe).rows[0])
        # What is computed from a hidden total would be empty or wrong.
        whole = all(self._run_tree(total).rows for total in releases.inner_totals(tree))
        table = self._run_tree(tree) if whole else Table(self.tree.named_selects, [])
        hidden = bool(found) and (not table.rows or releases.is_grouped(tree))
        return Result(table, hidden, lambda: self._people(releases.people_behind_protected(tree), None))

    def people_in(self, table: Table) -> set[int] | None:
        """Whose rows a result of `rows` holds, or None if that cannot be told."""
        try:
            provenance = self._provenance(self.tree, naming=True)
        except Rejected:
            return None
        if provenance.releases:
            return None
        if not provenance.result.personal:
            return set()
        index = provenance.result.person_index
        people = {None if index is None else row[index] for row in table.rows}
        return None if None in people else {person for person in people if person is not None}

    def people_behind(self, permitted: Collection[int] | None = None) -> set[int]:
        """Everyone whom an aggregate that `rows` gave was computed over."""
        return self._people(map(releases.people_behind, self._aggregate_provenance(self.tree).releases), permitted)

    def _people(self, trees: Iterable[exp.Select], permitted: Collection[int] | None) -> set[int]:
        limits = replace(HOUSEKEEPING, seconds=self._session.limits.seconds)
        queries = (render(tree, self._schema, permitted_only=permitted is not None) for tree in trees)
        tables = [self._run(sql, self._supplied_with(permitted), discreet=True, limits=limits) for sql in queries]
        return {person for table in tables for (person,) in table.rows if person is not None}

    def questions_read(self) -> set[tuple[str, str]]:
        """The sets and keys of the abstracted answers that the query picks: all of them, if it names none."""
        select = exp.select("question_set", "question_key").distinct().from_(exp.table_(ANSWERS, alias=ANSWERS))
        for columns in (("question_key", "question_title"), ("question_set",)):
            if tests := self._tests_of(columns):
                select = select.where(exp.or_(*tests))
        table = self._run(render(select, self._schema), self._supplied, discreet=True)
        return {(name, key) for name, key in table.rows}

    def _tests_of(self, columns: tuple[str, ...]) -> list[exp.Expr]:
        tests: list[exp.Expr] = []
        for test in self.tree.find_all(exp.EQ, exp.In, exp.Like, exp.ILike):
            names = [column.name for column in test.find_all(exp.Column)]
            if len(names) == 1 and names[0] in columns and not test.find(exp.Select, exp.AggFunc, exp.Window):
                if isinstance(test.find_ancestor(exp.Not, exp.Select), exp.Not):
                    return []
                tests.append(test.transform(lambda n: exp.column(n.name) if isinstance(n, exp.Column) else n))
        return tests

    def _supplied_with(self, permitted: Collection[int] | None) -> Supplied:
        return {**self._supplied, PERMITTED: [{"person_id": person} for person in permitted or ()]}

    def _aggregate_provenance(self, tree: exp.Query) -> Provenance:
        provenance = self._provenance(tree, naming=False)
        if provenance.result.personal:
            refuse("The result would have rows about single patients.")
        return provenance

    @cached_property
    def _supplied(self) -> Supplied:
        return {table: self._abstracted(table) for table in ABSTRACTED if table in self.tables}

    def _provenance(self, tree: exp.Query, naming: bool) -> Provenance:
        try:
            return Provenance(tree, self._schema, naming=naming)
        except RecursionError:
            refuse("The query is nested too deeply to be verified.")

    def _run_tree(self, tree: exp.Query) -> Table:
        return self._run(render(tree, self._schema), self._supplied, discreet=True)

    def _run(self, sql: str, supplied: Supplied, *, discreet: bool, **options: Any) -> Table:
        try:
            table = self._session.run(sql, supplied, **options)
            return replace(table, columns=[self._headings.get(name, name) for name in table.columns])
        except Rejected as error:
            if not discreet or isinstance(error, OverLimit):
                raise
        raise Rejected(
            "run",
            "The query failed on the data, as a cast or a division by zero can. "
            "The database's message is withheld, since it can quote a patient's row.",
        )
