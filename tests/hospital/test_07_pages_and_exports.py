"""Nothing is cached, nothing foreign runs, and what people and the model write stays text."""

import csv
import io
import re

import openpyxl
import pytest
from bs4 import BeautifulSoup
from django.urls import reverse

from patients.access import accounts
from patients.audit import SYSTEM, Actor
from patients.models import User
from qa.pipeline import submission
from qa.review import flags, review_queue
from tests import factories
from tests.conftest import ROOT
from tests.registry.helpers import run_table

PLACES = ("id", "name", "note", "question", "reply", "flag")
# Each also closes whatever it may have been put in, and begins as a formula does.
TEXTS = {place: f"""=1+1 {place}-text "'></textarea><script>planted()</script><x-planted>""" for place in PLACES}


@pytest.fixture
def everyone(db):
    accounts.add_user(SYSTEM, "everyone", ["clinician", "reviewer", "curator", "privacy_officer"], ["General"])
    return Actor(User.objects.get(username="everyone"))


@pytest.fixture
def planted(everyone, clinician, study):
    """A patient with those texts everywhere, in a chart, a review, a registry table and an evaluation."""
    patient = factories.patient(TEXTS["id"], f"{TEXTS['note']} in the left breast.", name=TEXTS["name"])
    study.label({TEXTS["id"]: "Left"})
    study.reader.reply = TEXTS["reply"]
    job = submission.ask_free(clinician, patient.public_id, TEXTS["question"])
    table, run = run_table(everyone, [patient], ["CQ3"]), study.run([patient.public_id])
    flags.flag_answer(clinician, patient.public_id, job.public_id, TEXTS["flag"])
    case = job.answer.cases.get()
    review_queue.take_case(everyone, case.public_id)
    return {"patient": patient.public_id, "job": job.public_id, "table": table, "run": run.pk, "case": case.public_id}


def linked_pages(browser, start):
    """Every page that links lead to, one for each route."""
    waiting, seen = list(start), set()
    while waiting:
        response = browser.get(waiting.pop(), follow=True)
        yield response
        if response["Content-Type"].startswith("text/html") and not response.streaming:
            for link in re.findall(r'(?:<a [^>]*href|hx-get)="(/[^"#?]*)', response.text):
                if (shape := re.sub(r"[\da-f-]{36}|\d+|(?<=/questions/)\w+/$", "", link)) not in seen:
                    seen.add(shape)
                    waiting.append(link)


@pytest.mark.slow
def test_every_page_is_private_and_shows_planted_markup_as_text(browse, everyone, planted):
    browser, shown = browse(everyone), ""
    pages = [
        *linked_pages(browser, ["/", reverse("case", args=[planted["case"]]), "/no-such-page/", "/sign-in/"]),
        browser.post(reverse("patients"), {"search": TEXTS["name"]}),
        browser.post(reverse("search"), {"search": "breast"}),
        browser.post(reverse("filter-record", args=[planted["patient"]]), {"search": TEXTS["note"]}),
        browser.get(reverse("card", args=[planted["patient"], planted["job"]])),
    ]
    for page in pages:
        where = page.request["PATH_INFO"]
        assert page["Cache-Control"] == "no-store", where
        assert page["X-Content-Type-Options"] == "nosniff", where
        sources = {word for part in page["Content-Security-Policy"].split(";") for word in part.split()[1:]}
        assert page["Content-Security-Policy"].startswith("default-src 'self';"), where
        assert sources == {"'self'", "'none'"}, where
        if page["Content-Type"].startswith("text/html") and not page.streaming:
            document = BeautifulSoup(page.text, "lxml")
            assert document.select("x-planted, script:not([src])") == [], where
            shown += document.get_text()
    assert len(pages) > 25
    assert [place for place, text in TEXTS.items() if text not in shown] == []


def test_no_template_turns_escaping_off_but_for_the_reports_own_style():
    unescaped = re.compile(r"\|\s*safe\w*|autoescape off")
    found = [each.name for each in (ROOT / "templates").rglob("*.html") if unescaped.search(each.read_text())]
    assert found == ["standalone.html"]


def test_no_export_has_a_cell_that_a_spreadsheet_would_run(browse, everyone, planted):
    browser, table = browse(everyone), reverse("export-table", args=[planted["table"].public_id])
    for address in (f"{table}?format=csv", reverse("export-run", args=[planted["run"], "csv"])):
        cells = [cell for row in csv.reader(io.StringIO(browser.get(address).getvalue().decode())) for cell in row]
        assert f"'{TEXTS['id']}" in cells
        assert [cell for cell in cells if cell.startswith(("=", "+", "@"))] == []

    book = openpyxl.load_workbook(io.BytesIO(browser.get(f"{table}?format=xlsx").getvalue()))
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert TEXTS["id"] in [cell.value for cell in cells]
    assert "f" not in {cell.data_type for cell in cells}
