"""The overview shows nothing as surer than it is."""

import datetime as dt
import runpy

import pytest
from bs4 import BeautifulSoup
from django.core.exceptions import ImproperlyConfigured
from django.urls import reverse
from django.utils import timezone

from ccqa_site.settings import folders
from patients.models import EmergencyAccess
from qa.answers.models import LanguageModel
from qa.chart.board.sheets import sheets_of
from qa.chart.overview.words import one_line
from qa.facts.course import course_of
from tests import factories
from tests.course.deciding import added, decided
from tests.course.helpers import work_out
from tests.course.test_board import sentences
from tests.course.test_decisions import LIVER, STARTED


@pytest.fixture
def page(browse, clinician):
    def get(patient, actor=clinician):
        return BeautifulSoup(browse(actor).get(reverse("overview", args=[patient.public_id])).text, "lxml")

    return get


def standing(soup, title):
    return " ".join(soup.find("dt", string=title).find_next("dd").text.split())


def test_a_suspicion_is_not_silence(note, page, clinician):
    patient = note("Liver metastases?")
    assert standing(page(patient), "Distant metastases").startswith("Not settled: ")
    assert any(
        "not settled:" in each and "liver metastasis (suspected)" in each for each in sentences(clinician, patient)
    )


def test_a_model_that_cannot_judge_says_so_and_a_better_one_is_offered(note, model, reader, page):
    LanguageModel.objects.update(facts={"check": {"judges_passages": False}})
    patient = note(STARTED)
    assert standing(soup := page(patient), "Current therapy") == "Not settled: Olaparib (Unsure)"
    assert "cannot judge" in soup.text and "Work it out" not in soup.text
    LanguageModel.objects.update(in_use=False)
    factories.model("better")
    LanguageModel.objects.filter(name="better").update(in_use=True)
    assert "Work it out" in page(patient).text


def test_an_allergy_that_was_ruled_out_says_so(note, page, clinician):
    patient = note("Allergy: penicillin.")
    decided(clinician, patient, "correct", "allergy: penicillin", status="absent")
    assert "Said to be absent" in standing(page(patient), "Allergies")
    assert any("penicillin (said to be absent)" in each for each in sentences(clinician, patient))


def test_a_confirmed_denial_gives_way_to_the_next(note, clinician):
    patient = note("No distant metastases.", "2023-01-01")
    decided(clinician, patient, "confirm", "distant metastasis")
    note("The scan shows no metastases.")
    assert [each.start for each in course_of(patient).spread.events] == ["2024-09-01"]


def test_a_list_leaves_out_metastases_that_have_been_denied_since(note):
    assert one_line(course_of(note(LIVER, "2023-01-01")), {}) == "Liver metastasis"
    assert one_line(course_of(note("No distant metastases.")), {}) == ""


def test_a_line_says_what_is_only_prescribed_or_inferred(note, page, clinician):
    patient = note("Letrozole started.")
    added(clinician, patient, "treatment", "tamoxifen", "endocrine", "prescribed", start="2020")
    lines = page(patient).select_one("#lines").text
    assert "about 09/2024" in lines and "Prescribed" in lines


def test_a_line_on_the_sheet_is_confirmed_only_with_what_gives_its_number(note, clinician):
    def is_confirmed():
        (sheet,) = sheets_of(clinician, [patient])
        return [each.sentence.confirmed for each in sheet.parts[1][1] if each.sentence.text.startswith("Line 1")]

    patient = note(f"{LIVER} {STARTED}")
    decided(clinician, patient, "confirm", "olaparib")
    assert is_confirmed() == [False]
    decided(clinician, patient, "confirm", "liver metastasis")
    assert is_confirmed() == [True]


def test_bars_stay_on_the_timeline_with_an_undated_note_and_a_drug_that_goes_on_today(note, page, clinician):
    patient = note("Letrozole started in March 2021.", "")
    added(clinician, patient, "treatment", "denosumab", "bone", "given", start="2022", ongoing=True)
    bars = [(float(each["x"][:-1]), float(each["width"][:-1])) for each in page(patient).select(".mark rect")]
    assert len(bars) == 2 and all(0 <= x < x + width <= 100 for x, width in bars)


def test_the_export_is_offered_once_worked_out_and_not_in_an_emergency(history, page, stranger):
    link = f'a[href="{reverse("export-course", args=[history.public_id])}"]'
    assert not page(history).select(link)
    work_out(history)
    assert page(history).select(link)
    later = timezone.now() + dt.timedelta(hours=1)
    EmergencyAccess.objects.create(
        user=stranger.user, patient=history, patient_public_id=history.public_id, ends_at=later
    )
    soup = page(history, stranger)
    assert soup.select(".standing") and not soup.select(f"{link}, #add-treatment")


@pytest.mark.parametrize(("folder", "message"), [("missing", "no folder"), (".", "drugs.toml cannot be read")])
def test_a_faulty_vocabulary_stops_the_start(monkeypatch, tmp_path, folder, message):
    (tmp_path / "drugs.toml").write_text("XY-12 = {")
    monkeypatch.setenv("CCQA_VOCABULARY", str(tmp_path / folder))
    with pytest.raises(ImproperlyConfigured, match=message):
        runpy.run_path(folders.__file__)
