import re

import pytest
from django.urls import reverse

from patients.audit import SYSTEM, Actor
from patients.models import Patient
from patients.privacy.erasure import erase_patient
from qa.answers.calibrators import stop_question
from qa.evaluation import calibration, computations
from qa.review.models import GoldLabel
from qa.validation import validations
from qa.validation.doubts import DoubtfulLabels, doubts_in
from qa.validation.report import ValidationReport
from tests import factories
from tests.validation.helpers import finish_look, standing, start, unlabelled

pytestmark = pytest.mark.usefixtures("study", "lenient")


@pytest.fixture
def validation(study, lenient, curator, team):
    """Of 40 patients, with one wrong label, and 10 more to draw."""
    unlabelled(50, name="Aino Zetterlund", date="2021-03-04")
    validation = start(curator, annotators=team, batch=40, looks=2)
    finish_look(validation, curator, wrong=1)
    return validation


def figures_of(calibrator):
    return computations.waited_for(ValidationReport(calibrator.pk)).figures


def report_of(client, calibrator):
    return re.sub(r"\s+", " ", client.get(reverse("validation-report", args=[calibrator.pk])).text)


def test_mending_keeps_the_first_figures_and_never_reaches_a_certificate(validation, curator, team, browse):
    calibrator, client = standing(validation).calibrator, browse(curator)
    (doubt,) = doubts_in(computations.waited_for(DoubtfulLabels(calibrator.pk)).figures["doubts"])
    page = reverse("doubtful-label", args=[calibrator.pk, doubt.item.pk])
    assert page in client.get(reverse("doubtful-labels", args=[calibrator.pk])).text
    assert f"{doubt.value.lower()} breast" in client.get(page).text
    assert figures_of(calibrator)["all"]["mended"] == 0

    for _click in range(2):
        assert client.post(page, {"value": doubt.value, "seen": doubt.now.pk}).status_code == 302
    assert GoldLabel.objects.get(origin="mended").value == doubt.value
    assert "changed meanwhile" in client.post(page, {"keep": "", "seen": doubt.now.pk}).text
    assert 'role="alert"' in client.post(page, {"value": "Sideways", "seen": doubt.now.pk}).text.split("</main>")[0]

    figures = figures_of(calibrator)
    counts = [
        figures["all"][name]["count"] for name in ("right", "right_mended", "wrong_accepted", "wrong_accepted_mended")
    ]
    assert (counts, figures["disputed"], figures["checked"]) == ([39, 40, 1, 0], 1, 1)
    assert "As first labelled" in report_of(client, calibrator)

    validations.draw_more(curator, validation, 2, team)
    later = finish_look(validation, curator).calibrator
    assert (later.certificate("CQ3").labels, later.certificate("CQ3").errors) == (50, 1)
    assert (figures_of(later)["all"]["mended"], figures_of(later)["earlier_tests"]) == (1, 0)


def test_the_report_has_its_parts_and_nothing_of_a_patient(validation, curator, browse):
    calibrator, client = standing(validation).calibrator, browse(curator)
    figures, text = figures_of(calibrator), report_of(client, calibrator)
    assert [(row["group"], row["n"], row["wrong_accepted"]) for row in figures["subgroups"]["year"]] == [
        ("2021", 40, 1)
    ]
    assert figures["subgroups"]["year"][0]["accepted"] == calibrator.certificate("CQ3").accepted
    for said in (
        "Questions certified: 1 of 1",
        "40 were drawn at random",
        "in these languages: en.",
        "This is test 1 of the 2",
        "Calibrator, no model",
        "Items labelled twice, blind: 8",
        "Nothing checked yet",
        calibrator.model_sha256,
    ):
        assert said in text
    assert not re.search("Zetterlund|U0[0-4][0-9]\\b|carcinoma is in", text)
    assert not any(word in str(figures) for word in ("Zetterlund", "carcinoma"))

    outsider = Actor(factories.user("outsider", "curator", "Elsewhere"))
    assert browse(outsider).get(reverse("validation-report", args=[calibrator.pk])).status_code in (403, 404)

    stop_question(calibrator, "CQ3", "Too many were wrong.")
    erase_patient(SYSTEM, Patient.objects.filter(calibrators=calibrator).first().public_id, "Request 1")
    text = report_of(browse(curator), calibrator)
    for said in ("No question is certified", "Too many were wrong.", "the patient has been erased", "a fit made today"):
        assert said in text


def test_the_report_tells_of_tests_outside_the_plan(study, curator, browse):
    unplanned = calibration.calibrate_run(SYSTEM, study.run(study.patients("L", 12)).pk)
    assert "was not planned by a validation" in report_of(browse(curator), unplanned)
    study.patients("M", 4)
    text = report_of(browse(curator), standing(start(labelled_first=True)).calibrator)
    assert "outside this plan: 1. Of these patients, those who were in them: 12." in text
    assert "may not be a random sample" in text
    assert "agreement between annotators is not known" in text

    unplanned.runs.clear()
    assert "there is no baseline" in report_of(browse(curator), unplanned)


def test_the_report_opens_where_a_stop_has_set_some_patients_aside(study, curator, browse):
    stop_question(calibration.calibrate_run(SYSTEM, study.run(study.patients("A", 12)).pk), "CQ3", "Too many.")
    study.patients("B", 4)
    report = report_of(browse(curator), calibration.calibrate_run(SYSTEM, study.run().pk))
    assert "one tumour of several are not covered" in report
