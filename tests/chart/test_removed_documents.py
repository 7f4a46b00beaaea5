import pytest
from django.urls import reverse

from patients.records import documents
from qa.answers.models import Job
from qa.facts.models import Verification
from qa.pipeline import submission
from tests import factories
from tests.chart.test_summary import address, cells, computed
from tests.registry.helpers import run_table

STRAY = "Carcinoma of the right breast in somebody else."


@pytest.fixture
def patient(db, reader):
    reader.favours = ["Right"]
    factories.patient(text="She is well.")
    return factories.patient(text=STRAY, date="2022-01-01")


@pytest.fixture
def page(browse, clinician):
    return browse(clinician)


@pytest.fixture(params=[0, 2], ids=["once", "after restores"])
def withdraw(request, clinician, patient):
    def take_out():
        document = patient.documents.get(text=STRAY)
        for _ in range(request.param):
            documents.withdraw(clinician, patient.public_id, document.pk, "Wrong patient")
            document = documents.restore(clinician, patient.public_id, document.pk, "Hers after all")
        return documents.withdraw(clinician, patient.public_id, document.pk, "Wrong patient")

    return take_out


def test_a_restore_brings_the_quote_back(page, clinician, patient, withdraw):
    factories.answered(*submission.ask_standard(clinician, patient.public_id, ["CQ3"]))
    documents.restore(clinician, patient.public_id, withdraw().pk, "Hers after all")
    assert f"<q>{STRAY}</q>" in page.get(f"/patients/{patient.public_id}/").text


@pytest.mark.parametrize("verified", [False, True])
def test_a_card_and_the_record_that_it_read_lose_the_text(page, clinician, reviewer, patient, withdraw, verified):
    answer = factories.answered(*submission.ask_standard(clinician, patient.public_id, ["CQ3"]))
    if verified:
        Verification.objects.create(answer=answer, reviewer=reviewer.user, value="Right", quote=answer.quotes[0])
    chart = f"/patients/{patient.public_id}/"
    assert f"<q>{STRAY}</q>" in page.get(chart).text
    withdraw()
    card, record = page.get(chart).text, page.get(f"{chart}questions/{answer.job.public_id}/quotes/0/").text
    assert STRAY not in card + record
    assert "rests on a document that has since been" in card
    assert "She is well." in record and "has since been superseded or withdrawn" in record


def test_a_summary_says_which_answers_rested_on_it(page, patient, withdraw):
    computed(page, patient)
    withdraw()
    response = page.get(address(patient))
    assert STRAY not in response.text
    assert "Side: Right (its document was removed)" in response.context["text"]
    assert "record version 2." in response.context["text"]
    assert cells(computed(page, patient), "CQ3")[0].review[0] == "Needs review"


def test_a_tables_row_does_not_show_it(page, clinician, patient, withdraw):
    table = run_table(clinician, [patient])
    row = reverse("table-row", args=[table.public_id, patient.public_id])
    assert STRAY in page.get(row).text
    withdraw()
    assert STRAY not in page.get(row).text


def test_a_follow_up_does_not_carry_its_facts_into_todays_record(clinician, patient, withdraw):
    first = factories.answered(*submission.ask_standard(clinician, patient.public_id, ["CQ3"])).job
    withdraw()
    job = submission.ask_free(clinician, patient.public_id, "How large was it?", follows=first.public_id)
    factories.drain()
    assert "has left the record" in Job.objects.get(pk=job.pk).failure


def test_a_reviewer_is_not_shown_it_either(browse, clinician, reviewer, patient, withdraw):
    answer = factories.answered(submission.ask_standard(clinician, patient.public_id, ["CQ3"])[0])
    case = reverse("case", args=[answer.cases.get().public_id])
    assert STRAY in browse(reviewer).get(case).text
    withdraw()
    text = browse(reviewer).get(case).text
    assert (STRAY in text, "has since been superseded or withdrawn" in text) == (False, True)
