"""What a model is told when it writes SQL itself."""

import re
from collections.abc import Mapping, Sequence

from qa.cohorts.cdm.schema import ANSWERS, Schema
from qa.cohorts.generation.drafts import Attempt, Source
from qa.engine.requests import Prompt, Reading

MAX_TOKENS = 300
GAP = "CANNOT"

_DIALECTS = {"duckdb": "DuckDB", "postgres": "PostgreSQL"}
_CORE_TABLES = (
    "person", "condition_occurrence", "drug_exposure", "procedure_occurrence", "measurement", "observation",
    "visit_occurrence", "observation_period", "death", "concept", "concept_ancestor", ANSWERS,
)  # fmt: skip
_RULES = (
    " Use only the tables and columns given. A word such as drug_1 stands for a set of concepts: test it with "
    "IN (:drug_1), and never write a concept id for it. Join patients' tables on person_id. The query must account "
    f"for every part of the question. If the tables cannot answer it, reply SELECT '{GAP}: what is missing'."
)


def zero_shot(schema: Schema) -> Reading:
    """The baseline: the main tables, with no examples, no links, and no restriction on names."""
    tables = "\n".join(f"{name}({', '.join(schema.tables[name])})" for name in _CORE_TABLES if name in schema.tables)
    hint = "Names of conditions, drugs and procedures are in concept.concept_name."
    return Reading(_role(schema), f"Tables:\n{tables}\n{hint}")


def grounded(schema: Schema, sources: Sequence[Source], terms: Mapping[str, str]) -> Reading:
    """The best example comes first, since that is the one that a small model follows."""
    parts = [source.text for source in sources if source.kind != "example"]
    parts += [f"{slot} is {meaning}." for slot, meaning in terms.items()]
    parts += [f"Question: {source.title}\nSQL: {source.text};" for source in sources if source.kind == "example"]
    return Reading(_role(schema) + _RULES, "\n\n".join(parts))


def asking(question: str, failed: Attempt | None = None) -> Prompt:
    repair = f"\nThis query failed: {failed.sql}\nThe error: {failed.error}\nCorrect it." if failed else ""
    return Prompt(f"\n\nQuestion: {question}{repair}", "SQL: SELECT")


def query_in(reply: str) -> str:
    """The reply goes on from the prompt's SELECT, and may run on past the query."""
    return "SELECT " + re.split(r"```|;|\nQuestion:", reply)[0].strip()


def _role(schema: Schema) -> str:
    return (
        f"You write one {_DIALECTS[schema.dialect]} query that answers a question over an OMOP CDM "
        f"{schema.version} database. Reply with the SQL only."
    )
