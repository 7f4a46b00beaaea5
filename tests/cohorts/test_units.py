"""Values with units, and everyday words of oncology, over the demo's database."""

from patients.audit import SYSTEM
from qa.cohorts import inquiries, inquiry_queue
from qa.cohorts.demo.vocabulary import concept_id
from tests.cohorts.test_cohort_pages import send
from tests.cohorts.test_rights import run


def test_a_value_is_compared_in_the_unit_that_it_is_recorded_in(omop_file, reader):
    for words, key, test in (
        ("Ki-67 above 20 %", "ki67", "> 20"),
        ("Ki-67 above 20 per cent", "ki67", "> 20"),
        ("weight over 70 kg", "weight", "> 70"),
        ("height of at least 165cm", "height", ">= 165"),
        ("height under 1.7 metres", "height", "< 170"),
        ("tumour size above 2 cm", "size", "> 20"),
    ):
        inquiry = inquiries.ask(SYSTEM, f"How many patients have a {words}?", patient_level=True)
        inquiry_queue.run_until_done(inquiry)
        where = f"measurement_concept_id = {concept_id(key)} AND value_as_number {test}"
        counted = run(SYSTEM, f"SELECT count(DISTINCT person_id) FROM measurement WHERE {where}", patient_level=True)
        assert inquiry.rows == counted.rows != [[0]], (words, inquiry.failure)


def test_everyday_words_of_oncology_are_linked(omop_file, browse, analyst, reader):
    _, page = send(browse(analyst), "cohort-ask", question="How many patients with bone mets were given Herceptin?")
    assert "Bone metastasis" in page and "Trastuzumab" in page and "Not answered" not in page


def test_a_reading_that_is_offered_can_be_run(omop_file, browse, analyst, reader):
    reader.favours = ["A"]
    declined, page = send(client := browse(analyst), "cohort-ask", question="How many patients had a visit twice?")
    assert page.count("Use this reading") == 2
    chosen = declined.working["readings"][1]
    assert "at least 2" in chosen["reading"]
    assert send(client, "cohort-sql", sql=chosen["sql"], question=chosen["reading"])[0].rows[0][0] > 5
