"""Has the model write the query from what was retrieved, and repair it from the error."""

import re
from collections.abc import Callable, Sequence

from ccqa_core.messages import Message
from qa.cohorts.cdm.schema import Schema
from qa.cohorts.errors import Declined, Rejected
from qa.cohorts.generation import prompts
from qa.cohorts.generation.coverage import shortfall
from qa.cohorts.generation.drafts import Attempt, Source
from qa.cohorts.generation.model import Model
from qa.cohorts.generation.terms import LinkedQuestion
from qa.cohorts.guard import checks
from qa.cohorts.linking.slots import SLOT, fill_query, slots_in

REPAIRS = 2


def write_query(
    question: LinkedQuestion,
    sources: Sequence[Source],
    schema: Schema,
    model: Model,
    check: Callable[[str], object],
    attempts: list[Attempt],
) -> str:
    """Adds each try to `attempts`."""
    reading = prompts.grounded(schema, sources, _meanings(question))
    failed: Attempt | None = None
    for _ in range(1 + REPAIRS):
        reply = model.write(reading, prompts.asking(question.masked, failed), prompts.MAX_TOKENS)
        written = re.sub(rf"(?<![\w:.])({SLOT})\b(?=\s*[,)])", r":\1", prompts.query_in(reply.text))
        if gap := re.match(rf"SELECT '{prompts.GAP}:?([^']*)", written):
            raise Declined(
                Message(
                    "The model found that the database cannot answer this: {reason}",
                    reason=gap[1].strip()[:200] or "no reason given",
                )
            )
        if failed and written == failed.sql:
            break
        sql = fill_query(written, {slot: link.sql for slot, link in question.slots.items()})
        stage, error = _try(question, written, sql, schema, check, whole=reply.finished or ";" in reply.text)
        if not stage and (ignored := _ignored(question, written, model)):
            stage, error = "coverage", Message("The query does not account for “{words}”.", words=ignored)
        attempts.append(Attempt("written", sql, stage, error))
        if not stage:
            return sql
        failed = Attempt("written", written, stage, error)
    assert failed
    raise Declined(
        Message(
            "The model wrote no query that passed its checks. The last failed at “{stage}”: {error}",
            stage=failed.stage,
            error=failed.error,
        )
    )


def _try(
    question: LinkedQuestion, written: str, sql: str, schema: Schema, check: Callable[[str], object], whole: bool
) -> tuple[str, str]:
    """The stage at which it fails, and why."""
    if not whole:
        return "parse", "The query does not end."
    try:
        bare = checks.parse(fill_query(written, dict.fromkeys(slots_in(written), "NULL")), schema.dialect)
        if missing := shortfall(question, written, checks.resolve(bare, schema)):
            return "coverage", missing
        check(sql)
    except Rejected as error:
        return error.stage, str(error)
    return "", ""


def _ignored(question: LinkedQuestion, written: str, model: Model) -> str:
    """Code cannot tell whether a query accounts for words that it cannot read, so the model must be sure of it."""
    for words in question.unread:
        options = [f"The query takes “{words}” into account.", f"The query ignores “{words}”."]
        if model.choose(question.masked, f"Query: {written}\nWhich is true?", options) != 0:
            return words
    return ""


def _meanings(question: LinkedQuestion) -> dict[str, str]:
    traits = [token for token in question.tokens if token.kind == "TRAIT"]
    meanings = {f'"{token.text}"': f"person.{token.value.column} = {token.value.values[0]}" for token in traits}
    for answer in question.answers:
        values = f" and value IN ({', '.join(map(repr, answer.values))})" if answer.values else ""
        meanings[answer.title] = f"question_set = {answer.sets[0]!r} and question_key = {answer.key!r}{values}"
    return meanings
