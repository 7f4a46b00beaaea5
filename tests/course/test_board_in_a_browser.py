"""Printing tumour-board sheets from Chromium at 1024 px, with a scripted model."""

import pypdfium2
import pytest
from django.urls import reverse
from playwright.sync_api import expect

from qa.chart.board import preparing
from tests import factories
from tests.course.helpers import work_out
from tests.course.test_board import address, ask
from tests.course.test_in_a_browser import overview  # noqa: F401
from tests.registry.test_clinics import list_for
from tests.signin.test_in_a_browser import browser, database_beside_playwright, page, tab, url  # noqa: F401
from tests.system.accessibility import serious_findings

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("transactional_db")]

LATER_DRUGS = ("Eribulin", "Capecitabine", "Vinorelbine", "Gemcitabine", "Paclitaxel", "Carboplatin", "Everolimus")


def printed(window):
    return [each.get_textpage().get_text_range() for each in pypdfium2.PdfDocument(window.pdf(format="A4"))]


def test_a_sheet_is_prepared_and_printed_on_one_page(overview, history, clinician, reader):  # noqa: F811
    reader.favours = ["Ductal"]
    work_out(history)
    ask(clinician, history)
    window = overview()
    window.get_by_role("link", name="Questions").click()
    window.get_by_role("button", name="Pin", exact=True).click()
    expect(window.get_by_role("button", name="Unpin")).to_be_focused()
    window.get_by_role("link", name="Tumour board").click()
    window.get_by_label("Question to the board").fill("Can olaparib be resumed?")
    window.get_by_role("button", name="Save").click()
    expect(window.locator(".asked")).to_contain_text("Can olaparib be resumed?")
    window.get_by_title("BRCA2 is pathogenic.").click()
    expect(window.locator("#record mark")).to_have_text("BRCA2 is pathogenic.")
    assert serious_findings(window) == []
    (sheet,) = printed(window)
    assert all(words in sheet for words in ("Can olaparib be resumed?", "Line 2", "Ductal", "BRCA2 is pathogenic."))
    assert not any(words in sheet for words in ("Unpin", "Sign out", "Save"))
    window.get_by_role("button", name="Unpin").click()
    expect(window.get_by_text("Pinned answers")).to_be_hidden()


def test_a_list_prints_a_page_a_patient_and_shrinks_a_long_history(overview, url, history, clinician):  # noqa: F811
    more = ", after the scans and the choices had been gone through at length with her and her family at the clinic"
    notes = [
        {"patient_id": "P1", "date": f"{2025 + n // 4}-{1 + n % 4 * 3:02}-10", "text": text}
        for n, drug in enumerate(LATER_DRUGS)
        for text in (f"Progression in scan {n}{more}.", f"{drug} started today{more}.")
    ]
    factories.load(notes)
    work_out(history)
    for key in ("CQ3", "CQ5", "CQ7", "CQ9", "CQ13", "CQ16"):
        preparing.set_pinned(clinician, history.public_id, ask(clinician, history, key).public_id, True)
    preparing.set_question(clinician, history.public_id, "What should come next, and when? " * 15, "")
    clinic = list_for(clinician, [history, factories.patient("P2")])
    window = overview("fi")
    for place in (reverse("patients"), clinic.get_absolute_url(), address("board", history)):
        window.goto(url + place)
        assert serious_findings(window) == []
    window.goto(url + reverse("clinic-sheets", args=[clinic.public_id]))
    assert serious_findings(window) == []
    assert [(each.split()[0], "CCQA" in each) for each in printed(window)] == [("P1", True), ("P2", True)]
