import re
from string import Formatter

import polib
import pytest
from django.urls import reverse
from django.utils import translation
from hypothesis import given, settings
from hypothesis import strategies as st

from ccqa_core.stored_messages import localised
from qa.chart import formats
from qa.evaluation import adjudication
from qa.facts.models import Flag
from qa.pipeline import submission
from qa.review import claims, flags, review_queue
from tests import factories
from tests.site.catalogs import FOLDER

FINNISH = {"headers": {"Accept-Language": "fi"}}


@pytest.fixture
def in_finnish():
    with translation.override("fi"):
        yield


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("The confidence is below the review threshold of 90 %.", "Varmuus on alle tarkistusrajan (90\u00a0%)."),
        (
            "No answer is accepted without review: no threshold holds the error to 2.5 %.",
            "Mitään vastausta ei hyväksytä ilman tarkistusta: millään rajalla virhe ei pysy enintään 2,5\u00a0%:ssa.",
        ),
        ("The file has more than 1,000 columns.", "Tiedostossa on yli 1\u00a0000 saraketta."),
        # What a record or a file says is quoted as it is, even where it looks like a number or a placeholder.
        ("Not in its passage: 1,500, 2.5.", "Ei löydy tekstikohdasta: 1,500, 2.5."),
        ("The identifier in column {id} is empty.", "Sarakkeen {id} tunniste on tyhjä."),
        ("notes.json line 3 item 2", "notes.json, rivi 3, alkio 2"),
        ("The file is empty. Nobody wrote this.", "Tiedosto on tyhjä. Nobody wrote this."),
    ],
)
def test_a_stored_message_is_shown_in_finnish(in_finnish, stored, shown):
    assert localised(stored) == shown
    with translation.override("en-gb"):
        assert localised(stored) == stored


def test_no_stored_message_is_taken_for_another(in_finnish):
    for entry in polib.pofile(str(FOLDER / "stored.po")):
        names = [name for _, name, _, _ in Formatter().parse(entry.msgid) if name]
        parts = {name: number for number, name in enumerate(names, 11)}
        assert localised(entry.msgid.format_map(parts)) == entry.msgstr.format_map(parts)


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


def test_a_report_is_drawn_and_exported_the_same_in_either_language(browse, curator, study):
    run, client = study.run(study.patients("P", 3)), browse(curator)
    english, finnish = (client.get(reverse("run", args=[run.pk]), **options).text for options in ({}, FINNISH))
    geometry = re.compile(r' (?:d|x|y|cx|cy|r|points|transform|viewBox|min|max|step)="[^"]*"')
    assert geometry.findall(english) == geometry.findall(finnish) != []
    assert "100.0\u00a0%" in english and "100,0\u00a0%" in finnish
    for kind in ("csv", "json", "html"):
        address = reverse("export-run", args=[run.pk, kind])
        assert client.get(address, **FINNISH).content == client.get(address).content
