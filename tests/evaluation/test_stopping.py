"""Nothing is taken away on one click, and a calibrator that the judges have refuted does not stay in use."""

import pytest

from patients.audit import SYSTEM
from qa.answers.models import Answer, Calibrator, Job
from qa.evaluation import adjudication, question_runs
from qa.evaluation.calibration import calibrate_run
from qa.facts.resolver import fact_of
from qa.pipeline import submission
from tests import factories
from tests.evaluation.test_adjudication import identifier, judge_all

pytestmark = pytest.mark.slow


@pytest.fixture
def calibrator(study):
    """It has accepted an answer about each of twenty patients."""
    patients = study.patients("F", 40)
    calibrator = calibrate_run(SYSTEM, study.run(patients).pk, max_error=0.3)
    for patient_id in patients[:20]:
        submission.ask_standard(SYSTEM, patient_id, ["CQ3"])
    factories.drain()
    return calibrator


def status():
    return fact_of(Answer.objects.filter(job__purpose=Job.Purpose.CHART).latest("pk")).status


def test_stopping_a_calibrator_asks_first_and_can_be_undone(calibrator, browse, curator):
    client, page = browse(curator), f"/evaluation/calibrators/{calibrator.pk}/"
    asked = client.post(page).text
    assert ("your patients: 20." in asked, "No other calibrator" in asked, status()) == (True, True, "accepted")
    for _click in range(2):
        client.post(page, {"confirmed": "1"})
    assert ("accepted again" in client.post(page, {"use": ""}).text, status()) == (True, "needs_review")
    client.post(page, {"use": "1", "confirmed": "1"})
    assert status() == "accepted"


@pytest.mark.parametrize(("wrong", "in_use"), [(6, True), (17, False)])
def test_a_refuted_calibrator_stops(calibrator, browse, curator, reviewer, wrong, in_use):
    adjudication.sample_daily_use(curator, 50, 30)
    judge_all(reviewer, lambda each: "significant" if int(identifier(each)[1:]) < wrong else "correct")
    told = "It has been stopped" in browse(curator).get(f"/evaluation/calibrators/{calibrator.pk}/").text
    assert (Calibrator.objects.get().in_use, told) == (in_use, not in_use)


def test_grading_again_asks_first(study, browse, curator):
    run = study.run(study.patients("P", 2))
    study.label({"P0": "Right"})
    address = f"/evaluation/runs/{run.pk}/regrade/"
    assert ("cannot be undone" in browse(curator).post(address).text, study.report(run)["accuracy"]) == (True, 1)
    browse(curator).post(address, {"confirmed": "1"})
    assert study.report(run)["accuracy"] == 0.5


def test_cancelling_free_questions_asks_first(reader, patient, browse, curator):
    run = question_runs.start(SYSTEM, factories.jsonl([{"patient_id": "P1", "question": "Size?", "answer": "18 mm"}]))
    address = f"/evaluation/questions/{run.pk}/cancel/"
    assert ("cannot be resumed" in browse(curator).post(address).text, run.jobs.get().status) == (True, "queued")
    browse(curator).post(address, {"confirmed": "1"})
    assert run.jobs.get().status == "cancelled"
