import shutil
from contextlib import contextmanager

import pytest

from patients import synthetic
from patients.access import accounts
from patients.audit import SYSTEM, Actor
from patients.models import Patient, User
from qa.cohorts import database
from qa.cohorts.guard.session import Limits, Session
from tests import factories, omop


@pytest.fixture(autouse=True)
def _exact(settings):
    """So that a figure can be compared with the data. The tests of the noise turn it on."""
    settings.CCQA_COHORT_NOISE = False


@pytest.fixture(scope="session")
def _sessions():
    sessions = {}
    yield sessions
    for session in sessions.values():
        session.close()


@pytest.fixture
def _one_process(_sessions, monkeypatch):
    """Every inquiry would start a process, which takes longer than its query. test_process.py covers that."""

    @contextmanager
    def reopened(checkpoint=lambda: None):
        dialect = database.site_database().dialect
        session = _sessions.setdefault(dialect, Session(omop.database(dialect), Limits()))
        session.checkpoint = checkpoint
        yield session

    monkeypatch.setattr(database, "open_session", reopened)


@pytest.fixture
def omop_file(db, _one_process):
    shutil.copy(omop.database("duckdb").location, database.duckdb_file())
    yield
    database.duckdb_file().unlink(missing_ok=True)


@pytest.fixture(params=omop.DIALECTS)
def either_database(request, settings, _one_process):
    if request.param == "duckdb":
        request.getfixturevalue("omop_file")
    else:
        settings.CCQA_OMOP_URL, settings.CCQA_OMOP_SCHEMA = omop.database("postgres").location, "cdm"


@pytest.fixture
def analyst(db):
    return Actor(factories.user("analyst"))


@pytest.fixture
def researcher(db):
    accounts.add_user(SYSTEM, "researcher", ["analyst", "clinician"], ["General"])
    return Actor(User.objects.get(username="researcher"))


@pytest.fixture
def members(db):
    """Persons 1 to 12 of the database. The first three are in the researcher's care unit."""
    rows = [{"patient_id": p.identifier, "date": "2021-03-04", "text": factories.NOTE} for p in synthetic.generate(12)]
    factories.load(rows[:3])
    factories.load(rows[3:], unit="Elsewhere")
    return [Patient.objects.get(identifier=row["patient_id"]) for row in rows]
