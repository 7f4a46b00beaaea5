import shutil

import pytest

from patients import accounts, synthetic
from patients.audit import SYSTEM, Actor
from patients.models import Patient, User
from qa.cohorts import database
from tests import factories, omop


@pytest.fixture
def omop_file(db):
    shutil.copy(omop.database("duckdb").location, database.duckdb_file())
    yield
    database.duckdb_file().unlink(missing_ok=True)


@pytest.fixture(params=omop.DIALECTS)
def either_database(request, settings):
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
