"""The site's OMOP database."""

from collections.abc import Callable
from pathlib import Path

from django.conf import settings

from patients import audit
from patients.audit import Actor
from qa.cohorts.cdm.loading import SOURCE_TABLE, Loaded, load_folder
from qa.cohorts.errors import CohortError
from qa.cohorts.guard.session import Database, Limits, Session


def duckdb_file() -> Path:
    return settings.CCQA_HOME / "omop.duckdb"


def is_set_up() -> bool:
    return bool(settings.CCQA_OMOP_URL) or duckdb_file().exists()


def site_database() -> Database:
    if not is_set_up():
        raise CohortError("There is no OMOP database yet. Run `ccqa cohorts load DIR`, or set CCQA_OMOP_URL.")
    if settings.CCQA_OMOP_URL:
        return Database("postgres", settings.CCQA_OMOP_URL, settings.CCQA_OMOP_SCHEMA)
    return Database("duckdb", str(duckdb_file()))


def open_session(checkpoint: Callable[[], None] = lambda: None) -> Session:
    limits = Limits(settings.CCQA_QUERY_SECONDS, settings.CCQA_QUERY_MB, settings.CCQA_QUERY_ROWS)
    return Session(site_database(), limits, checkpoint)


def source_of(session: Session) -> str:
    """The source of records whose identifiers stand in person_source_value."""
    if session.database.dialect == "postgres":
        return settings.CCQA_OMOP_SOURCE
    return session.run(f"SELECT name FROM {SOURCE_TABLE}").rows[0][0]


def load(actor: Actor, folder: Path, source: str) -> Loaded:
    if settings.CCQA_OMOP_URL:
        raise CohortError("CCQA_OMOP_URL names a PostgreSQL database, which CCQA only reads. Unset it to load files.")
    audit.record(actor, "load_omop", subject=source[:100])
    return load_folder(folder, duckdb_file(), source)
