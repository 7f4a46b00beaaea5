import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from patients.audit import SYSTEM
from qa.answers import sets
from qa.answers.models import Answer, Job
from qa.facts.models import Tumour
from qa.facts.resolver import fact_of
from qa.facts.set_choice import OfferedSets
from qa.pipeline import submission
from qa.registry import batches
from qa.registry.models import Batch
from tests import factories
from tests.chart.test_summary import address
from tests.factories import answered, drain, with_reports
from tests.registry.helpers import calibrate_and_accept, csv_rows, exported, work
from tests.registry.test_clinics import list_for
from tests.review.test_facts import verify

LUNG = ("2022-05-02", "Lung, left upper lobe, lobectomy: adenocarcinoma, 24 mm. pT1c pN0.")
KIDNEY = ("2020-01-07", "Left kidney, nephrectomy: clear cell renal cell carcinoma, 55 mm.")
BREAST = ("2016-03-04", factories.NOTE)


@pytest.fixture
def page(browse, clinician):
    return browse(clinician)


def searched(page, patient):
    page.post(address(patient, "compute/"))
    drain()
    return page.get(address(patient))


def command(*arguments):
    call_command(*arguments, "--json", stdout=(out := io.StringIO()))
    return json.loads(out.getvalue())


@pytest.mark.parametrize(
    ("reports", "chosen"),
    [
        ([LUNG], ["lung"]),
        ([KIDNEY], ["any-cancer"]),
        ([BREAST, LUNG], ["lung", "breast"]),
        ([("2020-01-07", "A sprained ankle.")], ["any-cancer"]),
    ],
)
def test_the_tumours_choose_the_summarys_sets(page, reader, reports, chosen):
    patient = with_reports(*reports)
    assert "summary" not in page.get(address(patient)).context
    context = searched(page, patient).context
    assert ([each.name for each in context["sets"]], context["set_name"]) == (chosen, chosen[0])
    assert (context["starts"], Job.objects.exclude(key="").count()) == (True, 0)


def test_the_page_waits_for_the_search_which_can_be_stopped_and_started_again(page, reader):
    patient = with_reports(LUNG)
    page.post(address(patient, "compute/?choosing"))
    assert "Looking for tumours" in page.get(address(patient, "answers/?choosing&seen")).text
    page.post(address(patient, "cancel/?choosing"))
    stopped = page.get(address(patient)).text
    assert ("Bring up to date" in stopped, 'hx-trigger="load"' in stopped) == (True, False)
    searched(page, patient)
    shown = page.get(address(patient, "answers/?choosing&seen")).text
    assert 'hx-swap-oob="true"' in shown and "compute/?set=lung" in shown


def test_the_chart_suggests_the_questions_of_the_patients_cancer(page, reader):
    patient = with_reports(LUNG)
    searched(page, patient)
    text = page.get(reverse("chart", args=[patient.public_id])).text
    assert [f"suggest-{each}-" in text for each in ("lung", "breast", "any-cancer")] == [True, False, False]


def test_a_sites_own_choice_goes_first(db):
    lung = sets.current_version("lung").definition
    sets.save_set(SYSTEM, "thoracic", lung)
    sets.save_set(SYSTEM, "prostate", sets.current_version("prostate").definition | {"offered": False})
    assert [OfferedSets().for_site(site).name for site in ("lung", "prostate")] == ["thoracic", "any-cancer"]


def test_an_answer_about_a_cancer_that_the_patient_does_not_have_is_not_accepted(page, reader, clinician):
    patient, reader.favours = with_reports(BREAST), ["T2"]
    searched(page, patient)
    answer = answered(*submission.ask_standard(clinician, patient.public_id, ["LU3"], set_name="lung"))
    calibrate_and_accept()
    assert "another site" in fact_of(Answer.objects.get(pk=answer.pk)).reasons[-1]["message"]
    assert "These questions are not about the tumour" in page.get(address(patient, "?set=lung")).context["text"]
    verify(clinician, answer)
    assert not fact_of(answer).needs_review


def test_a_clinics_patient_is_asked_the_set_of_each_tumour(clinician, reader):
    clinic = list_for(clinician, [with_reports(KIDNEY, LUNG)])
    work()
    asked = clinic.rows.get(state="done").jobs.values_list("question_set", "status")
    assert set(asked) == {("", "done"), ("lung", "done"), ("any-cancer", "done")}


def test_the_commands_find_the_set_by_the_keys_or_by_the_tumours(reader):
    with_reports(LUNG)
    reader.favours = ["Left upper"]
    (lobe,) = command("ask", "P1", "--key", "lu1")
    assert (lobe["answer"], lobe["code"], lobe["editions"]) == ("Left upper", "C34.1", ["UICC TNM 8", "ICD-O-3.2"])
    assert command("registry", "run", "--all")["question_set"] == "lung"
    assert command("tumours", "P1")[0]["question_set"] == "lung"
    assert {each["key"] for each in command("ask", "P1", "--all")} == set(sets.current_set("lung").questions)
    with pytest.raises(CommandError, match="The set lung has no question 'LU99'"):
        command("ask", "P1", "--key", "LU1", "--key", "LU99")


def test_a_table_takes_the_set_of_most_of_its_patients(page, reader):
    patients = [with_reports(report, identifier=f"P{n}") for n, report in enumerate([LUNG, LUNG, BREAST])]
    fields = {"name": "Audit", "question_set": "by_tumours", "way": "filter"}
    assert "is known yet" in page.post(reverse("new-table"), fields).text
    for patient in patients:
        searched(page, patient)
    page.post(reverse("new-table"), fields)
    assert Batch.objects.get().question_set.name == "lung"
    Tumour.objects.filter(patient=patients[0]).update(site="prostate")
    assert OfferedSets().for_most([each.pk for each in patients]).name == "any-cancer"


def test_every_export_has_the_code(clinician, reader):
    reader.favours = ["Adenocarcinoma"]
    table = batches.start_table(clinician, "Audit", [with_reports(LUNG).pk], "lung", ["LU2", "LU3"])
    work()
    assert list(csv_rows(exported(table, "csv"))[0].items())[-1] == ("LU2_code", "8140/3")
    assert [row["code"] for row in csv_rows(exported(table, "csv-long"))] == ["8140/3", ""]
    assert all(each in exported(table, "fhir") for each in (b'"valueString": "8140/3"', b"ICD-O-3.2"))
