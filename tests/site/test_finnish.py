import re

import pytest
from django import forms
from django.urls import reverse
from django.utils import translation
from hypothesis import given, settings
from hypothesis import strategies as st

from ccqa_core.errors import Refusal
from ccqa_core.messages import Message, joined
from ccqa_core.stored_messages import localised
from patients.importers.files import InputFile
from patients.importers.rows import at_line
from patients.imports.runs import import_files
from patients.models import CareUnit
from qa.chart import formats
from qa.cohorts.cdm.schema import Schema
from qa.cohorts.errors import Rejected
from qa.cohorts.guard import checks
from qa.evaluation import adjudication
from qa.facts.models import Flag
from qa.pipeline import submission
from qa.review import claims, flags, review_queue
from tests import factories

FINNISH = {"headers": {"Accept-Language": "fi"}}


@pytest.fixture
def in_finnish():
    with translation.override("fi"):
        yield


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("The file is empty.", "Tiedosto on tyhjä."),
        ("the label is about one tumour of several", "annotaatio koskee yhtä kasvainta useista"),
        (
            Message("The confidence is below the review threshold of {share:.0f} %.", share=90.2),
            "Varmuus on alle tarkistusrajan (90\u00a0%).",
        ),
        (
            Message("This question is not certified: no threshold holds its error to {share:g} %.", share=2.5),
            "Tätä kysymystä ei ole sertifioitu: millään rajalla sen virhe ei pysy enintään 2,5\u00a0%:ssa.",
        ),
        (Message("The file has more than {most:,} columns.", most=1000), "Tiedostossa on yli 1\u00a0000 saraketta."),
        # What a record or a file says is quoted as it is, even where it looks like a number or a placeholder.
        (Message("Not in its passage: {figures}.", figures="1,500, 2.5"), "Ei löydy tekstikohdasta: 1,500, 2.5."),
        (Message("The identifier in column {column} is empty.", column="{id}"), "Sarakkeen {id} tunniste on tyhjä."),
        (Message("{file} item {number}", file=at_line("notes.json", 3), number=2), "notes.json, rivi 3, alkio 2"),
        (joined("The file is empty.", "", "Nobody wrote this."), "Tiedosto on tyhjä. Nobody wrote this."),
        (Refusal(joined(at_line("a", 1), "The file is empty.", separator=": ")), "a, rivi 1: Tiedosto on tyhjä."),
        # As an earlier release stored it.
        ("The file has more than 1,000 columns.", "The file has more than 1,000 columns."),
    ],
)
def test_a_stored_message_is_shown_in_finnish(in_finnish, stored, shown):
    assert localised(stored) == shown
    with translation.override("en-gb"):
        assert localised(stored) == str(stored)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text("aä1,. \n{}%"))
def test_text_that_is_in_no_catalog_is_left_as_it_is(text):
    with translation.override("fi"):
        assert localised(text) == text


def test_figures_and_dates_read_as_finnish(in_finnish):
    assert formats.percent(0.897, 1) == "89,7\u00a0%"
    assert formats.interval([0.5, 0.755]) == "50,0–75,5"
    assert formats.p_value(0.0001) == "<\u00a00,001"
    assert formats.day("2021-03-04") == "4.3.2021"


def test_the_switch_is_remembered(browse, clinician):
    client = browse(clinician)
    page = client.post(reverse("language"), {"language": "fi", "next": reverse("patients")}, follow=True).text
    assert "Kirjaudu ulos" in page
    assert "Sign out" not in client.get(reverse("notices")).text


def test_a_chart_translates_our_words_and_not_a_persons(browse, clinician, patient, reader):
    (job,) = submission.ask_standard(clinician, patient.public_id, ["CQ3"])
    note = factories.answered(job).calibration_note
    flags.flag_answer(clinician, patient.public_id, job.public_id, "The document is damaged.")
    page = browse(clinician).get(reverse("chart", args=[patient.public_id]), **FINNISH).text
    assert note == "This model has not been calibrated for this question here."
    assert "Kalibroimaton pistemäärä ei kerro" in page
    assert "The document is damaged." in page and "4.3.2021" in page


def test_a_reviewer_reads_finnish_options_and_sends_the_sets_own(browse, clinician, reviewer, patient, reader):
    factories.answered(*submission.ask_standard(clinician, patient.public_id, ["CQ3"]))
    case = claims.claim_first(reviewer, review_queue.queue_for(reviewer))
    page = browse(reviewer).get(reverse("case", args=[case.public_id]), **FINNISH).text
    assert 'value="Left" data-label="Vasen"' in page and "Varmuutta ei ole kalibroitu." in page


def test_what_a_finnish_page_stores_is_english(browse, clinician, curator, reviewer, patient, reader):
    factories.answered(*submission.ask_standard(clinician, patient.public_id, ["CQ3"]))
    adjudication.sample_daily_use(curator, 1, 1)
    judgement = claims.claim_first(reviewer, adjudication.queue_for(reviewer))
    browse(reviewer).post(reverse("judgement", args=[judgement.public_id]), {"verdict": "significant"}, **FINNISH)
    assert Flag.objects.get(cause="judged_wrong").reason == "Judged a clinically significant error."


def test_an_import_report_is_read_in_finnish(browse, curator):
    rows = b"patient_id,date,text\n,2021-03-04,A note.\nP2,soon,A note.\nP3,2021-03-04,A note.,more\n"
    files = [InputFile("a\u0308.csv", len(rows), lambda: rows), InputFile("P400.pdf", 8, lambda: b"%PDF-1.4")]
    run = import_files(curator, files, "hospital", CareUnit.objects.get(name="General"))
    page = browse(curator).get(reverse("import-result", args=[run.public_id]), **FINNISH).text
    assert "ä.csv, rivi 2" in page and "Sarakkeen patient_id tunniste on tyhjä." in page
    assert "Sarakkeen date arvo ei ole täydellinen päivämäärä." in page
    assert not re.search("Write it|The row|Put quotes|The PDF|The patient", page)


def test_a_forms_error_keeps_its_code(in_finnish):
    form = forms.Form({})
    form.add_error(None, str(Refusal(at_line("notes.csv", 3))))
    assert formats.all_localised(form.non_field_errors()) == "notes.csv, rivi 3"


def test_the_guards_refusal_of_an_unknown_column_is_read_in_finnish(in_finnish):
    schema = Schema("duckdb", "main", {"person": {"person_id": "BIGINT"}})
    with pytest.raises(Rejected) as refused:
        checks.resolve(checks.parse("SELECT nope FROM person", "duckdb"), schema)
    assert "nope" in localised(refused.value) != str(refused.value)


def test_a_report_is_drawn_and_exported_the_same_in_either_language(browse, curator, study):
    run, client = study.run(study.patients("P", 3)), browse(curator)
    english, finnish = (client.get(reverse("run", args=[run.pk]), **options).text for options in ({}, FINNISH))
    geometry = re.compile(r' (?:d|x|y|cx|cy|r|points|transform|viewBox|min|max|step)="[^"]*"')
    assert geometry.findall(english) == geometry.findall(finnish) != []
    assert "100.0\u00a0%" in english and "100,0\u00a0%" in finnish
    for kind in ("csv", "json", "html"):
        address = reverse("export-run", args=[run.pk, kind])
        assert client.get(address, **FINNISH).content == client.get(address).content
