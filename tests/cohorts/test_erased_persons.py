"""An erased patient leaves the OMOP database that CCQA built, and stays out of the next."""

import io

import duckdb
import pytest
from django.core.management import CommandError, call_command

from patients.audit import SYSTEM
from patients.privacy.erasure import erase_patient
from patients.privacy.readmission import readmit_patient
from qa.cohorts import database
from tests import factories

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]

MARKER = "zqmarker"
# The first row of each is about the patient who is erased. She shares one of her keys with him, in another table.
FILES = {
    "person": f"person_id,location_id,person_source_value\n1,1, {MARKER}1\n2,2,P2\n,,P3",
    "location": f"location_id,address_1\n1,{MARKER} Street\n2,Other Street\n,No key",
    "note": f"note_id,person_id,note_text\n10,1,{MARKER} note\n20,2,His note\n30,,No one's",
    "note_nlp": f"note_nlp_id,note_id,snippet\n1,10,{MARKER}\n2,20,His",
    "drug_exposure": f"drug_exposure_id,person_id,sig\n7,1,{MARKER}\n8,2,Daily",
    "measurement": "measurement_id,person_id\n9,1\n7,2",
    "cost": f"cost_id,cost_event_id,cost_domain_id,drg_source_value\n1,7,Drug,{MARKER}\n2,7,Measurement,His",
    "fact_relationship": "domain_concept_id_1,fact_id_1,domain_concept_id_2,fact_id_2\n56,2,56,1\n21,7,13,8",
    "episode": "episode_id,person_id\n5,1\n6,2",
    "episode_event": "episode_id,event_id\n5,7\n6,8",
    "cohort": "cohort_definition_id,subject_id\n1,1\n1,2",
}


@pytest.fixture
def extract(settings, tmp_path):
    settings.CCQA_HOME = tmp_path / "it's home"
    settings.CCQA_HOME.mkdir()
    for table, content in FILES.items():
        (tmp_path / f"{table}.csv").write_text(content)
    database.load(SYSTEM, tmp_path, "hospital")
    return tmp_path


def contents():
    with duckdb.connect(database.duckdb_file(), read_only=True) as connection:
        names = [name for (name,) in connection.sql("SHOW TABLES").fetchall()]
        return {name: (connection.table(name).description, connection.table(name).fetchall()) for name in names}


def marked_files():
    home = database.duckdb_file().parent
    return [file.name for file in home.rglob("*") if file.is_file() and MARKER.encode() in file.read_bytes()]


def test_every_row_of_theirs_goes_and_no_other(extract):
    before, patient = contents(), factories.patient(f"{MARKER}1")
    database.duckdb_file().with_name("omop.duckdb.before-restore-1").write_bytes(database.duckdb_file().read_bytes())
    assert len(marked_files()) == 2
    assert erase_patient(SYSTEM, patient.public_id, "Case 12").wiped
    expected = {name: (columns, rows[1:] if name in FILES else rows) for name, (columns, rows) in before.items()}
    assert (contents(), marked_files(), database.duckdb_file().stat().st_mode & 0o777) == (expected, [], 0o600)
    with database.open_session() as session:
        assert session.run("SELECT count(*) FROM person").rows == [[2]]

    loaded = database.load(SYSTEM, extract, "hospital")
    assert (loaded.erased, loaded.rows["person"], contents(), marked_files()) == (1, 2, expected, [])
    assert database.load(SYSTEM, extract, "another source").erased == 0
    readmit_patient(SYSTEM, patient.public_id, "New care")
    assert (database.load(SYSTEM, extract, "hospital").erased, contents()) == (0, before)


def test_an_address_that_is_shared_stays(extract):
    (extract / "person.csv").write_text("person_id,location_id,person_source_value\n1,1,P1\n2,1,P2\n")
    database.load(SYSTEM, extract, "hospital")
    erase_patient(SYSTEM, factories.patient("P1").public_id, "Case 12")
    assert [len(contents()[table][1]) for table in ("person", "location")] == [1, 3]


def test_a_database_that_could_not_be_written_is_reported_and_cleared_later(extract, monkeypatch):
    monkeypatch.setattr(database, "LOCK_SECONDS", 0)
    with database._lock():
        assert not erase_patient(SYSTEM, factories.patient(f"{MARKER}1").public_id, "Case 12").wiped
        with pytest.raises(CommandError, match="cohort database"):
            call_command("wipe_erased")
    assert marked_files() == ["omop.duckdb"]
    call_command("wipe_erased", stdout=io.StringIO())
    assert marked_files() == []
