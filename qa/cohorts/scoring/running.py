"""Puts tasks through the pipeline in each mode, and scores them by what their queries return."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Literal

from qa.cohorts.cdm.schema import ABSTRACTED, ANSWERS
from qa.cohorts.errors import Declined, Rejected
from qa.cohorts.generation import prompts
from qa.cohorts.generation.composing.describing import describe
from qa.cohorts.generation.composing.over_time import write_sql
from qa.cohorts.generation.drafts import Draft
from qa.cohorts.generation.model import Model
from qa.cohorts.generation.pipeline import Request, draft_query
from qa.cohorts.guard.running import Query, RowsOf
from qa.cohorts.guard.session import Session, Table
from qa.cohorts.linking.vocabulary import Vocabulary
from qa.cohorts.planning.building import build
from qa.cohorts.retrieval.library import Library
from qa.cohorts.scoring.results import same_rows
from qa.cohorts.scoring.tasks import Task

# What an analyst gets. Then each part alone: the parser, the model's plan, and the model's SQL with links, retrieved
# sources and repair, or with only the schema. Last, the task's own plan, which shows what the form can express.
MODES = ("full", "parser", "plan", "retrieval", "zero-shot", "form")
Outcome = Literal["right", "wrong", "declined"]


@dataclass(frozen=True)
class Scored:
    """A task is `declined` if no result would have been shown. `proposal` is what confirming its plan would give."""

    task: Task
    single_value: bool
    outcome: Outcome
    draft: Draft
    proposal: Outcome = "declined"


@dataclass(frozen=True)
class Bench:
    session: Session
    library: Library
    model: Model
    # Whether the site would let the model fill a plan.
    fills: bool
    abstracted: RowsOf = lambda table: []

    def gold(self, task: Task) -> Table:
        """A task's own query may use functions that the guard does not list. It still runs in the guarded process."""
        if self.session.schema.dialect == "duckdb" and not any(table in task.sql for table in ABSTRACTED):
            return self.session.run(task.sql)
        return self._rows(task.sql)

    def score(self, task: Task, gold: Table, mode: str) -> Scored:
        rows, single = cache(self._rows), len(gold.rows) == len(gold.columns) == 1

        def outcome(sql: str) -> Outcome:
            with suppress(Rejected):
                if sql:
                    return "right" if not rows(sql).truncated and same_rows(gold.rows, rows(sql).rows) else "wrong"
            return "declined"

        if mode == "zero-shot":
            draft = self._zero_shot(task.question, rows)
        elif mode == "form":
            draft = self._own_plan(task)
        else:
            request = Request(task.question, self.session, rows, answers=lambda: self.abstracted(ANSWERS))
            fills, composes = mode == "plan" or (mode == "full" and self.fills), mode in ("full", "parser")
            draft = draft_query(
                request, self.library, self.model, writes=mode == "retrieval", fills=fills, composes=composes
            )
        if mode == "plan":
            return Scored(task, single, outcome(draft.proposed_sql), draft)
        return Scored(task, single, outcome(draft.sql), draft, outcome(draft.proposed_sql * (mode == "full")))

    def _own_plan(self, task: Task) -> Draft:
        if not task.plan:
            return Draft(refusal="The task has no plan.")
        try:
            plan = build(task.plan, Vocabulary(self.session))
        except Declined as error:
            return Draft(refusal=str(error))
        return Draft(write_sql(plan), reading=describe(plan))

    def _rows(self, sql: str) -> Table:
        return Query(sql, self.session, self.abstracted).rows()

    def _zero_shot(self, question: str, check: Callable[[str], object]) -> Draft:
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
