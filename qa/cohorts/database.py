"""The site's OMOP database."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from django.conf import settings
from filelock import FileLock

from patients import audit
from patients.audit import Actor
from patients.privacy import erased, returning
from qa.cohorts.cdm.loading import SOURCE_TABLE, Loaded, load_folder
from qa.cohorts.cdm.removing import remove_persons
from qa.cohorts.errors import CohortError
from qa.cohorts.guard.session import Database, Limits, Session

LOCK_SECONDS = 60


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
    with tempfile.TemporaryDirectory(dir=settings.CCQA_HOME) as scratch:
        loaded = load_folder(folder, draft := Path(scratch) / "omop.duckdb", source)
        # Only now is it asked who is erased. A later erasure waits, and finds the new file.
        with _lock():
            removed = remove_persons(draft, returning.recogniser)
            draft.replace(duckdb_file())
    rows = {table: removed.rows.get(table, count) for table, count in loaded.rows.items()}
    return replace(loaded, rows=rows, erased=removed.persons)


def remove_erased() -> None:
    """Also from the copies that a restore has set aside."""
    if erased.barred().exists():
        with _lock(LOCK_SECONDS):
            for pattern in ("omop.duckdb", "omop.duckdb.before-restore-*"):
                for file in sorted(settings.CCQA_HOME.glob(pattern)):
                    remove_persons(file, returning.recogniser)


def _lock(seconds: float = -1) -> FileLock:
    return FileLock(settings.CCQA_HOME / "omop.lock", timeout=seconds)
