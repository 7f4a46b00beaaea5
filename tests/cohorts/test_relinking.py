from django.urls import reverse

from qa.cohorts.demo.vocabulary import concept_id
from tests import factories
from tests.cohorts.test_cohort_pages import send


def test_the_analyst_changes_a_link_and_the_count_follows(omop_file, browse, analyst, reader):
    inquiry, page = send(client := browse(analyst), "cohort-ask", question="How many patients were given letrozole?")
    assert "Letrozole" in page and inquiry.rows
    found = client.post(reverse("inquiry-search", args=[inquiry.public_id, 0]), {"search": "hormonal therapy"})
    assert f'value="{concept_id("endocrine")}"' in found.text
    mixed = {"concept": [concept_id("endocrine"), concept_id("asthma")]}
    assert "one domain" in client.post(reverse("inquiry-relink", args=[inquiry.public_id, 0]), mixed).text

    wider, page = send(
        client, "inquiry-relink", inquiry.public_id, 0, concept=concept_id("endocrine"), descendants="on"
    )
    assert "Chosen by hand" in page and wider.rows[0][0] > inquiry.rows[0][0]


def test_a_misspelt_term_gets_no_number_until_the_analyst_links_it(omop_file, browse, analyst, reader):
    inquiry, page = send(client := browse(analyst), "cohort-ask", question="How many patients took tamoxyfen?")
    assert (inquiry.status, inquiry.rows) == ("declined", None) and f'value="{concept_id("tamoxifen")}"' in page
    linked, _ = send(client, "inquiry-relink", inquiry.public_id, 0, concept=concept_id("tamoxifen"))
    sql = f"SELECT count(DISTINCT person_id) FROM drug_exposure WHERE drug_concept_id = {concept_id('tamoxifen')}"
    assert linked.rows == send(client, "cohort-sql", sql=sql)[0].rows != []


def test_a_saved_example_answers_the_next_question(omop_file, browse, analyst):
    factories.model(trial=True)
    question = "How large is the register?"
    inquiry, _ = send(client := browse(analyst), "cohort-sql", sql="SELECT count(*) FROM person")
    assert send(client, "cohort-ask", question=question)[0].status == "declined"
    send(client, "inquiry-example", inquiry.public_id, question=question)
    assert send(client, "cohort-ask", question=question)[0].rows == [[48]]
