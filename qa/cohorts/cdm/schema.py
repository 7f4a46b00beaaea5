"""What the specification says of each table, and what one database really has."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

VERSIONS = ("5.3", "5.4")
SQL_TYPES = {"integer": "BIGINT", "float": "DOUBLE PRECISION", "date": "DATE", "datetime": "TIMESTAMP", "text": "TEXT"}

ANSWERS = "abstracted_answer"
_ANSWER_COLUMNS = {
    "person_id": "BIGINT",
    "question_set": "TEXT",
    "question_key": "TEXT",
    "question_title": "TEXT",
    "value": "TEXT",
    "value_as_number": "DOUBLE PRECISION",
    "confidence": "DOUBLE PRECISION",
    "review_state": "TEXT",
    "tumour": "BIGINT",
}
_ABOUT_ANSWERS = (
    "Answers abstracted from the patients' records: one row for each patient and question, "
    "or for each tumour where tumour is not null. "
    "value is the answer as its question set spells it, such as 'Yes', 'Left' or 'Grade 2'. "
    "review_state is 'verified' by a person, 'accepted' on the model's confidence, or 'needs_review'."
)

EVENTS, LINES = "abstracted_event", "abstracted_line"
# A month or a year is no day, so a date is given by its bounds.
_BOUNDS = dict.fromkeys(("start_earliest", "start_latest", "end_earliest", "end_latest"), "DATE")
_EVENT_COLUMNS = {
    **dict.fromkeys(("person_id", "event_number", "tumour"), "BIGINT"),
    **dict.fromkeys(("kind", "category", "name", "status", "ongoing"), "TEXT"),
    **_BOUNDS,
    "start_inferred": "TEXT",
    "last_told": "DATE",
    "value": "TEXT",
    "value_as_number": "DOUBLE PRECISION",
    "unit": "TEXT",
    "line_order": "BIGINT",
    "score": "DOUBLE PRECISION",
    "review_state": "TEXT",
    "last_entry": "DATE",
}
_LINE_COLUMNS = {
    **dict.fromkeys(("person_id", "line_order", "line_number"), "BIGINT"),
    **dict.fromkeys(("intent", "drugs", "status"), "TEXT"),
    **_BOUNDS,
    **dict.fromkeys(("end_inferred", "reason", "incomplete", "review_state"), "TEXT"),
}
_ABOUT_EVENTS = (
    "Events found in the records whose course has been worked out. kind is 'treatment', 'disease', 'result' or "
    "'toxicity'. Filter by status: what happened is 'given', 'held', 'stopped' or 'present', and not 'prescribed', "
    "'planned', 'refused', 'suspected' or 'absent'. review_state is 'verified' by a person, or 'needs_review'."
)
_ABOUT_LINES = (
    "Lines of therapy, derived from abstracted_event. line_number counts those for metastatic disease. "
    "drugs is as in 'letrozole + ribociclib'. status is 'ongoing', 'held' or 'ended'. "
    "review_state is 'verified' once its events and the earlier lines are, or 'needs_review'."
)
# They come from CCQA's own records, and with each query.
ABSTRACTED = {ANSWERS: _ANSWER_COLUMNS, EVENTS: _EVENT_COLUMNS, LINES: _LINE_COLUMNS}
_ABOUT = {ANSWERS: _ABOUT_ANSWERS, EVENTS: _ABOUT_EVENTS, LINES: _ABOUT_LINES}

# These say nothing about any patient.
PUBLIC_TABLES = frozenset({
    "attribute_definition", "care_site", "cdm_source", "cohort_definition", "concept", "concept_ancestor",
    "concept_class", "concept_relationship", "concept_synonym", "domain", "drug_strength", "metadata", "relationship",
    "source_to_concept_map", "vocabulary",
})  # fmt: skip
_FREE_TEXT = frozenset({
    "person_source_value", "family_source_value", "note_text", "note_title", "note_source_value", "sig", "lot_number",
    "value_as_string", "value_source_value", "visit_source_value", "visit_detail_source_value", "stop_reason",
    "contract_source_value", "specimen_source_value",
})  # fmt: skip


@dataclass(frozen=True)
class SpecifiedTable:
    about: str
    # By name: the SQL type, and the versions that have the field.
    fields: dict[str, tuple[str, tuple[str, ...]]]

    def columns(self, version: str | None = None) -> dict[str, str]:
        return {name: kind for name, (kind, versions) in self.fields.items() if version in (None, *versions)}


@cache
def specification() -> dict[str, SpecifiedTable]:
    tables = tomllib.loads((Path(__file__).parent / "tables.toml").read_text(encoding="utf-8"))
    specified = {}
    for name, table in tables.items():
        fields = (field.split(":") for field in table["fields"].split())
        by_name = {field: (SQL_TYPES[kind], tuple(only) or VERSIONS) for field, kind, *only in fields}
        specified[name] = SpecifiedTable(table["about"], by_name)
    return specified


def version_of(tables: Mapping[str, Iterable[str]]) -> str:
    """The version whose own fields these tables have more of."""
    votes = dict.fromkeys(reversed(VERSIONS), 0)
    for name, columns in tables.items():
        fields = specification()[name].fields if name in specification() else {}
        for version in (v for column in columns if column in fields for v in fields[column][1]):
            votes[version] += 1
    return max(votes, key=votes.__getitem__)


@dataclass(frozen=True)
class Schema:
    """The listed tables: those of the CDM that the database has, with its own columns, and the abstracted ones."""

    dialect: str
    namespace: str
    tables: dict[str, dict[str, str]]
    # Without it, DuckDB would take a temporary view for the table of that name.
    catalog: str = ""

    @classmethod
    def of(cls, dialect: str, namespace: str, columns: Iterable[Iterable[str]], catalog: str = "") -> "Schema":
        tables: dict[str, dict[str, str]] = {}
        for table, column, kind in columns:
            if table in specification():
                tables.setdefault(table, {})[column] = kind.upper()
        return cls(dialect, namespace, tables | ABSTRACTED, catalog)

    @property
    def version(self) -> str:
        return version_of(self.tables)

    def person_column(self, table: str) -> str | None:
        return next((name for name in ("person_id", "subject_id") if name in self.tables[table]), None)

    def about(self, table: str) -> str:
        return _ABOUT[table] if table in ABSTRACTED else specification()[table].about

    def document(self, table: str) -> str:
        columns = ", ".join(f"{name} {kind.split()[0].lower()}" for name, kind in self.tables[table].items())
        return f"{table}({columns})\n{self.about(table)}"


def identifies(table: str, column: str) -> bool:
    """Whether a column of a patient's table can name the patient. One that a site has added might."""
    if table in ABSTRACTED:
        return False
    if column not in specification()[table].fields or column in _FREE_TEXT:
        return True
    return column.endswith("_id") and not column.endswith(("concept_id", "care_site_id", "cohort_definition_id"))
