"""Takes persons out of a DuckDB file. A deleted row's bytes would stay in it, so the rest is copied to a new one."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qa.cohorts.cdm.loading import SOURCE_TABLE
from qa.cohorts.cdm.values import quoted
from qa.cohorts.errors import CohortError

_AT_ONCE = 10_000
# By table: its domain's name and concept, by which `cost` and `fact_relationship` point to its rows.
_DOMAINS = {
    "condition_occurrence": ("condition", 19),
    "device_exposure": ("device", 17),
    "drug_exposure": ("drug", 13),
    "measurement": ("measurement", 21),
    "observation": ("observation", 27),
    "person": ("person", 56),
    "procedure_occurrence": ("procedure", 10),
    "specimen": ("specimen", 36),
    "visit_occurrence": ("visit", 8),
}

# Given the file's source of records: the test for an identifier, or None if there is no one to take out.
Chooser = Callable[[str], Callable[[str], bool] | None]


@dataclass(frozen=True)
class Removed:
    persons: int = 0
    # What is left in each table, if anything was taken out.
    rows: dict[str, int] = field(default_factory=dict)


def remove_persons(file: Path, chooser: Chooser) -> Removed:
    """The old file stays until the new one is whole. Only one at a time may work on a file."""
    import duckdb

    # A fixed name, so that what a killed attempt has left goes with the next.
    scratch = file.with_name(f".{file.name}.removing")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(mode=0o700)
    try:
        config: dict[str, Any] = {"autoinstall_known_extensions": False, "memory_limit": "1GB"}
        with duckdb.connect(draft := scratch / "draft.duckdb", config=config) as connection:
            connection.execute(f"ATTACH '{str(file).replace(chr(39), chr(39) * 2)}' AS whole (READ_ONLY)")
            removed = _copy_without(connection, chooser)
        if removed.persons:
            draft.chmod(0o600)
            draft.replace(file)
        return removed
    except duckdb.Error as error:  # its text can quote a row
        raise CohortError(f"{file} could not be written without its erased persons ({type(error).__name__}).") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _copy_without(connection: Any, chooser: Chooser) -> Removed:
    tables: dict[str, set[str]] = {}
    listing = "SELECT table_name, column_name FROM duckdb_columns() WHERE database_name = 'whole'"
    for table, column in connection.execute(listing).fetchall():
        tables.setdefault(table, set()).add(column)
    goes = chooser(connection.execute(f"SELECT name FROM whole.{SOURCE_TABLE}").fetchone()[0])
    if goes is None or "person_source_value" not in tables["person"]:
        return Removed()
    if not (identifiers := list(filter(goes, _identifiers(connection)))):
        return Removed()
    connection.execute("CREATE TEMPORARY TABLE gone AS SELECT unnest(?) AS identifier", [identifiers])
    theirs, rows = _Theirs(tables), {}
    connection.begin()
    for table in tables:
        copy = f"CREATE TABLE {quoted(table)} AS FROM whole.{quoted(table)} WHERE ({theirs.rows(table)}) IS NOT TRUE"
        rows[table] = connection.execute(copy).fetchone()[0]
    connection.commit()
    return Removed(len(identifiers), rows)


def _identifiers(connection: Any) -> Iterator[str]:
    connection.execute("SELECT DISTINCT person_source_value FROM whole.person WHERE person_source_value IS NOT NULL")
    while some := connection.fetchmany(_AT_ONCE):
        yield from (identifier for (identifier,) in some)


class _Theirs:
    """Conditions for the rows of those in the table `gone`. An extract may lack any column."""

    _NAMED = "person_source_value IN (FROM gone)"

    def __init__(self, tables: dict[str, set[str]]) -> None:
        self._tables = tables

    def rows(self, table: str) -> str:
        conditions = [self._by_person(table, "person_id"), self._by_person(table, "subject_id")]
        match table:
            case "person":
                conditions.append(self._NAMED)
            case "note_nlp":
                conditions.append(self._by_key(table, "note_id", "note"))
            case "episode_event":
                conditions.append(self._by_key(table, "episode_id", "episode"))
            case "location":
                conditions.append(self._homes())
            case "cost":
                conditions.append(self._by_key(table, "payer_plan_period_id", "payer_plan_period"))
                conditions += self._by_domain(table, "cost_event_id", "cost_domain_id", by_name=True)
            case "fact_relationship":
                for side in "12":
                    conditions += self._by_domain(table, f"fact_id_{side}", f"domain_concept_id_{side}", by_name=False)
        return " OR ".join(f"({each})" for each in conditions if each) or "false"

    def _has(self, table: str, *columns: str) -> bool:
        return set(columns) <= self._tables.get(table, set())

    def _by_person(self, table: str, column: str) -> str:
        if not (self._has(table, column) and self._has("person", "person_id")):
            return ""
        # As text, which is what a column that a site has added holds.
        return f"{column}::TEXT IN (SELECT person_id::TEXT FROM whole.person WHERE {self._NAMED})"

    def _by_key(self, table: str, column: str, owner: str) -> str:
        if not (self._has(table, column) and self._has(owner, f"{owner}_id", "person_id")):
            return ""
        return f"{column} IN (SELECT {owner}_id FROM whole.{owner} WHERE {self.rows(owner)})"

    def _by_domain(self, table: str, key: str, domain: str, by_name: bool) -> list[str]:
        """A row of a domain that is not known here goes if its key is that of any row of theirs."""
        names = {owner: f"'{name}'" if by_name else str(concept) for owner, (name, concept) in _DOMAINS.items()}
        stated = "NULL" if not self._has(table, domain) else f"lower({domain})" if by_name else domain
        unknown = f"({stated} IN ({', '.join(names.values())})) IS NOT TRUE"
        return [
            f"({stated} = {names.get(owner, 'NULL')} OR {unknown}) AND {keyed}"
            for owner in (*_DOMAINS, "visit_detail", "note", "episode")
            if (keyed := self._by_key(table, key, owner))
        ]

    def _homes(self) -> str:
        """An address that is also someone else's, or a care site's, stays."""
        if not (self._has("location", "location_id") and self._has("person", "location_id")):
            return ""
        theirs = self.rows("person")
        others = f"SELECT location_id FROM whole.person WHERE ({theirs}) IS NOT TRUE"
        if self._has("care_site", "location_id"):
            others += " UNION SELECT location_id FROM whole.care_site"
        return f"location_id IN (SELECT location_id FROM whole.person WHERE {theirs} EXCEPT ({others}))"
