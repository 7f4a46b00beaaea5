"""Works out one inquiry: drafts its query, unless a person wrote it, and runs it."""

from collections.abc import Callable
from typing import Any

from patients.audit import Actor, Channel
from qa.cohorts import database, examples, inquiries, site_pipeline
from qa.cohorts.errors import Declined, Rejected
from qa.cohorts.execution import Executed, Executor
from qa.cohorts.generation.composing.describing import describe
from qa.cohorts.generation.composing.gaps import require_data
from qa.cohorts.generation.composing.over_time import write_sql
from qa.cohorts.generation.pipeline import Request
from qa.cohorts.linking.links import Override
from qa.cohorts.linking.vocabulary import Vocabulary
from qa.cohorts.models import Inquiry
from qa.cohorts.planning.building import build
from qa.cohorts.planning.outline import Outline

_UNCONFIRMED = "The model wrote this query freely. Read the SQL, and run it if it says what you asked."


def answer(inquiry: Inquiry, progress: Callable[[str], None]) -> dict[str, Any]:
    """The inquiry's fields, as they are to be saved. `progress` is told each step, or nothing, and may raise."""
    actor = Actor(inquiry.asked_by, channel=Channel.WORKER)
    inquiries.require_rights(actor, inquiry.patient_level, "cohort_query")
    with database.open_session(lambda: progress("")) as session:
        executor = Executor(actor, session, patient_level=inquiry.patient_level)
        results: dict[str, Executed] = {}

        def run(sql: str) -> Executed:
            if sql not in results:
                progress("running")
                results[sql] = executor.run(sql)
            return results[sql]

        fields: dict[str, Any] = {"sql": inquiry.sql, "dialect": session.database.dialect}
        if inquiry.model:
            overrides = {
                term: Override(tuple(chosen["concept_ids"]), chosen["descendants"])
                for term, chosen in inquiry.overrides.items()
            }
            known = examples.in_dialect(session.database.dialect)
            request = Request(inquiry.question, session, run, overrides, known, executor.possible_answers, progress)
            draft = site_pipeline.draft(request, inquiry.model, writes=inquiry.way == Inquiry.WRITTEN)
            fields |= {"sql": draft.sql, "working": draft.as_json()}
            if not draft.sql:
                stage = draft.attempts[-1].stage if draft.attempts else ""
                return fields | {"status": Inquiry.DECLINED, "failure": draft.refusal, "failed_stage": stage}
            if draft.method == "written":
                return fields | {"status": Inquiry.DECLINED, "failure": _UNCONFIRMED}
        if inquiry.way == Inquiry.PLAN:
            try:
                plan = build(Outline.from_json(inquiry.working["plan"]), Vocabulary(session))
                require_data(plan, session)
            except Declined as refusal:
                return fields | {"status": Inquiry.DECLINED, "failure": str(refusal)}
            fields |= {"sql": write_sql(plan), "working": inquiry.working | {"reading": describe(plan)}}
        try:
            executed = run(fields["sql"])
        except Rejected as error:
            return fields | {"status": Inquiry.Status.FAILED, "failure": str(error), "failed_stage": error.stage}
    found = {name: value for name, value in vars(executed).items() if name != "table"}
    return fields | found | vars(executed.table) | {"status": Inquiry.Status.DONE}
