import pytest
from django.urls import reverse

from patients.audit import SYSTEM
from patients.models import AuditEvent
from qa.cohorts import examples, inquiry_queue, urls
from qa.cohorts.models import Example, Inquiry
from qa.facts.models import ShownAnswer
from qa.pipeline import submission
from tests import factories

COUNT = "SELECT count(*) AS patients FROM person"


@pytest.fixture(autouse=True)
def _database(omop_file):
    pass


def send(client, route, *arguments, **fields):
    """Posts a form, lets the worker work, and gives the newest inquiry with the page that the user lands on."""
    response = client.post(reverse(route, args=arguments), fields)
    assert response.status_code == 200, response.text
    inquiry_queue.work_once()
    return Inquiry.objects.last(), client.get(response["HX-Redirect"]).text


def test_every_address_is_closed_to_someone_who_is_no_analyst(browse, analyst, clinician):
    inquiry, _ = send(browse(analyst), "cohort-sql", sql=COUNT)
    client = browse(clinician)
    for pattern in urls.urlpatterns:
        kinds = pattern.pattern.converters
        arguments = {
            name: 0 if type(kind).__name__ == "IntConverter" else inquiry.public_id for name, kind in kinds.items()
        }
        url = reverse(pattern.name, kwargs=arguments)
        assert {client.get(url).status_code, client.post(url).status_code} == {403, 405}, pattern.name


def test_a_waiting_inquiry_shows_its_place_and_can_be_cancelled(browse, analyst):
    client = browse(analyst)
    url = client.post(reverse("cohort-sql"), {"sql": COUNT})["HX-Redirect"]
    assert "Next in the queue" in client.get(url).text and "HX-Redirect" not in client.get(url + "progress/")
    client.post(url + "cancel/")
    assert client.get(url + "progress/")["HX-Redirect"] == url and "Cancelled" in client.get(url).text
    assert send(client, "inquiry-repeat", Inquiry.objects.get().public_id)[0].rows == [[48]]


def test_text_stays_text_on_the_page_and_in_the_export(browse, analyst):
    client = browse(analyst)
    sql = "SELECT '=1+1' AS \"@name\", '</textarea><script>' AS b, -2 AS n"
    inquiry, page = send(client, "cohort-sql", sql=sql, question="<img src=x>")
    assert "</textarea><script>" not in page and "<img src=x>" not in page + client.get(reverse("cohorts")).text
    export = client.get(reverse("inquiry-export", args=[inquiry.public_id]))
    assert export.content.decode("utf-8-sig").splitlines() == ["'@name,b,n", "'=1+1,</textarea><script>,-2"]
    assert AuditEvent.objects.filter(action="export_cohort_result", subject=inquiry.public_id).exists()


def test_a_refusal_on_privacy_offers_ones_own_patients(browse, researcher, analyst, members):
    assert "over my patients" not in send(browse(analyst), "cohort-sql", sql="SELECT * FROM person")[1]
    inquiry, page = send(client := browse(researcher), "cohort-sql", sql="SELECT * FROM person")
    assert "could tell of single patients" in page and "over my patients" in page
    _, page = send(client, "inquiry-repeat", inquiry.public_id, over="own")
    assert "Over the 3 patients" in page and members[2].identifier in page and members[3].identifier not in page


def test_a_hidden_count_says_how_to_get_one(browse, researcher, analyst, members, reader):
    question = "How many women over 80 were given tamoxifen?"
    _, page = send(browse(analyst), "cohort-ask", question=question)
    assert "fewer conditions" in page and "over my patients" not in page
    inquiry, page = send(client := browse(researcher), "cohort-ask", question=question)
    assert inquiry.hidden and "over my patients" in page
    assert send(client, "inquiry-repeat", inquiry.public_id, over="own")[0].rows == [[0]]


def test_hidden_rows_are_said_on_the_page_and_in_the_name_of_the_file(browse, analyst):
    sql = "SELECT drug_concept_id, count(*) FROM drug_exposure GROUP BY 1"
    inquiry, page = send(client := browse(analyst), "cohort-sql", sql=sql)
    assert "rests on fewer than 5 patients, as a 0 does" in page
    assert "incomplete.csv" in client.get(reverse("inquiry-export", args=[inquiry.public_id]))["Content-Disposition"]


def test_a_count_leads_to_ones_own_patients_and_their_passages(browse, researcher, members, reader):
    reader.favours = ["Left"]
    jobs = [submission.ask_standard(SYSTEM, patient.public_id, ["CQ3"])[0] for patient in members[1:7]]
    factories.drain()
    sql = "SELECT count(*) FROM abstracted_answer WHERE question_key = 'CQ3' AND value = 'Left'"
    inquiry, page = send(client := browse(researcher), "cohort-sql", sql=sql)
    assert "Your patients behind it (2)" in page and "6 of the 6 abstracted answers" in page

    page = client.get(reverse("inquiry-patients", args=[inquiry.public_id])).text
    assert [patient for patient in members if patient.identifier in page] == members[1:3]
    assert AuditEvent.objects.filter(action="view_cohort_patients").count() == ShownAnswer.objects.count() == 2
    own, other = (
        reverse("inquiry-passage", args=[inquiry.public_id, members[n + 1].public_id, jobs[n].public_id])
        for n in (0, 5)
    )
    assert own in page and "Resection of the left breast.</mark>" in client.get(own).text
    dated = '<span class="hint">4 Mar 2021</span>'
    assert f"</q></a> {dated}" in page and f"</q>{dated}" in client.get(own).text
    assert client.get(other).status_code == 404


def test_an_example_is_used_until_it_is_flagged_and_goes_when_found_wrong(browse, analyst, researcher):
    inquiry, _ = send(client := browse(analyst), "cohort-sql", sql=COUNT)
    assert client.post(reverse("inquiry-example", args=[inquiry.public_id])).status_code == 422
    send(client, "inquiry-example", inquiry.public_id, question="How large is the register?")
    assert [(each.question, each.sql) for each in examples.in_dialect("duckdb")] == [
        ("How large is the register?", COUNT)
    ]
    assert examples.in_dialect("postgres") == [] and "How large" in client.get(reverse("cohort-examples")).text

    send(client, "inquiry-flag", inquiry.public_id, reason="It counts the dead too")
    assert examples.in_dialect("duckdb") == []
    arguments = (inquiry.public_id, inquiry.doubts.get().pk)
    assert "Someone else" in client.post(reverse("inquiry-settle", args=arguments)).text
    assert "counts the dead" in browse(researcher).get(reverse("cohorts")).text
    assert "Found wrong by researcher" in send(client, "inquiry-settle", *arguments, verdict="wrong")[1]
    assert not Example.objects.exists()
    assert "Found wrong" in browse(analyst).get(reverse("cohorts")).text


def test_a_query_over_ones_own_patients_cannot_be_an_example(browse, researcher):
    inquiry, _ = send(client := browse(researcher), "cohort-sql", sql=COUNT, over="own")
    response = client.post(reverse("inquiry-example", args=[inquiry.public_id]), {"question": "How many?"})
    assert response.status_code == 422 and not Example.objects.exists()


def test_the_tables_page_lists_what_may_be_read(browse, analyst):
    page = browse(analyst).get(reverse("cohort-tables")).text
    assert "abstracted_answer" in page and "year_of_birth" in page and "ccqa_source" not in page
