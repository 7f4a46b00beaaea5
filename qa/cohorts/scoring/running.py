"""Puts tasks through the pipeline in each mode, and scores them by what their queries return."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from qa.cohorts.cdm.schema import ABSTRACTED, ANSWERS
from qa.cohorts.errors import Rejected
from qa.cohorts.generation import prompts
from qa.cohorts.generation.drafts import Draft
from qa.cohorts.generation.model import Model
from qa.cohorts.generation.pipeline import Request, draft_query
from qa.cohorts.guard.running import Query, RowsOf
from qa.cohorts.guard.session import Session, Table
from qa.cohorts.retrieval.library import Library
from qa.cohorts.scoring.results import same_rows
from qa.cohorts.scoring.tasks import Task

# What an analyst gets; the model alone with links, retrieved sources and repair; the model alone with the schema.
MODES = ("full", "retrieval", "zero-shot")


@dataclass(frozen=True)
class Scored:
    """A task is `declined` if no result would have been shown."""

    task: Task
    single_value: bool
    outcome: Literal["right", "wrong", "declined"]
    draft: Draft


@dataclass(frozen=True)
class Bench:
    session: Session
    library: Library
    model: Model
    writes: bool
    abstracted: RowsOf = lambda table: []

    def gold(self, task: Task) -> Table:
        """A task's own query may use functions that the guard does not list. It still runs in the guarded process."""
        if self.session.schema.dialect == "duckdb" and not any(table in task.sql for table in ABSTRACTED):
            return self.session.run(task.sql)
        return self._rows(task.sql)

    def score(self, task: Task, gold: Table, mode: str) -> Scored:
        results: dict[str, Table] = {}

        def check(sql: str) -> None:
            results[sql] = self._rows(sql)

        if mode == "zero-shot":
            draft = self._zero_shot(task.question, check)
        else:
            request = Request(task.question, self.session, check, answers=lambda: self.abstracted(ANSWERS))
            full = mode == "full"
            draft = draft_query(request, self.library, self.model, writes=self.writes or not full, composes=full)
        single = len(gold.rows) == len(gold.columns) == 1
        if not draft.sql:
            return Scored(task, single, "declined", draft)
        result = results[draft.sql]
        return Scored(
            task, single, "right" if not result.truncated and same_rows(gold.rows, result.rows) else "wrong", draft
        )

    def _rows(self, sql: str) -> Table:
        return Query(sql, self.session, self.abstracted).rows()

    def _zero_shot(self, question: str, check: Callable[[str], None]) -> Draft:
        reply = self.model.write(prompts.zero_shot(self.session.schema), prompts.asking(question), prompts.MAX_TOKENS)
        try:
            check(sql := prompts.query_in(reply.text))
        except Rejected as error:
            return Draft(refusal=str(error))
        return Draft(sql, method="written")


def with_gold(tasks: Sequence[Task], bench: Bench, *, zero_is_empty: bool) -> Iterator[tuple[Task, Table | str]]:
    """Each task with its result, or with the reason why it cannot be scored on this database."""
    nothing = (None, 0) if zero_is_empty else (None,)
    for task in tasks:
        try:
            gold = bench.gold(task)
        except Rejected as error:
            yield task, f"Its query fails: {error}"
            continue
        if gold.truncated:
            yield task, "Its result is past the limit on rows."
        elif all(value in nothing for row in gold.rows for value in row):
            yield task, "Its result is empty here."
        else:
            yield task, gold
