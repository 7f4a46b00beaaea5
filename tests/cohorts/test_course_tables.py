"""Events and lines of therapy, under the rules of the other tables."""

import pytest

from patients.audit import SYSTEM
from patients.privacy.erasure import erase_patient
from qa.cohorts import inquiries, presenters
from tests import factories
from tests.cohorts.test_rights import audited, run
from tests.course.deciding import decided
from tests.course.helpers import scripted, work_out

BY_LINE = "SELECT drugs, count(DISTINCT person_id) FROM abstracted_line WHERE line_number = 1 GROUP BY 1"


@pytest.fixture
def treated(members, reader):
    """The first five, of whom three are the researcher's."""
    scripted(reader)
    text = "New liver metastases. Letrozole started today."
    rows = [{"patient_id": each.identifier, "date": "2022-06-07", "text": text} for each in members[:5]]
    factories.load(rows[:3])
    factories.load(rows[3:], unit="Elsewhere")
    for patient in members[:5]:
        work_out(patient)
    return members[:5]


def test_an_analyst_gets_counts_of_enough_patients_and_an_erased_one_is_gone(omop_file, treated, analyst, researcher):
    counted = run(analyst, BY_LINE)
    assert counted.rows == [["letrozole", 5]] and "a model found" in " ".join(presenters.cautions(counted))
    for sql in ("SELECT name FROM abstracted_event", "SELECT min(start_earliest) FROM abstracted_line"):
        assert run(analyst, sql).failed_stage == "privacy"
    listed = run(researcher, "SELECT person_id, name FROM abstracted_event", patient_level=True)
    erase_patient(SYSTEM, treated[0].public_id, "Request 1")
    listed.refresh_from_db()
    counted = run(analyst, BY_LINE)
    assert (listed.rows, counted.rows, counted.hidden) == (None, [], True)


def test_rows_are_of_ones_own_patients_with_their_review_state(either_database, treated, researcher, clinician):
    decided(clinician, treated[0], "confirm", "liver metastasis")
    for patient in treated[:2]:
        decided(clinician, patient, "correct", "letrozole", start="2022")
    decided(clinician, treated[2], "reject", "letrozole")
    sql = """SELECT e.person_id, e.start_earliest, e.start_latest, e.review_state, l.review_state AS of_line
    FROM abstracted_event e JOIN abstracted_line l ON l.person_id = e.person_id AND l.line_order = e.line_order
    ORDER BY 1"""
    assert inquiries.open_result(researcher, run(researcher, sql, patient_level=True), "view") == [
        [1, "2022-01-01", "2022-12-31", "verified", "verified"],
        [2, "2022-01-01", "2022-12-31", "verified", "needs_review"],
    ]
    assert audited(researcher, "view") == {patient.public_id for patient in treated[:2]}
    factories.patient(treated[0].identifier, "Letrozole is stopped.", "2023-01-10")
    assert run(researcher, sql, patient_level=True).rows[0][3:] == ["needs_review", "needs_review"]
