"""From a scan on the import page to its passage on the original page, with real OCR and a scripted model."""

import pytest
from playwright.sync_api import expect

from patients.importers.documents import ocr
from patients.imports.queue import work_once
from tests import factories
from tests.patients.originals.helpers import scan
from tests.signin.test_in_a_browser import browser, database_beside_playwright, page, tab, url  # noqa: F401
from tests.system.accessibility import serious_findings

pytestmark = pytest.mark.slow
FINDING = "The carcinoma measures 18 mm."


def test_from_an_uploaded_scan_to_its_passage_on_the_page(tab, url, browse, clinician, reader):  # noqa: F811
    if lacking := ocr.missing():
        pytest.skip(lacking)
    cookies = browse(clinician).cookies
    tab.context.add_cookies([{"name": name, "value": each.value, "url": url} for name, each in cookies.items()])
    tab.goto(f"{url}/import/")
    picture = scan("Seen in the clinic today.", FINDING, "She will return in spring.")
    tab.locator("input[type=file]").set_input_files({"name": "QA1002.png", "mimeType": "image/png", "buffer": picture})
    with tab.expect_navigation():
        tab.get_by_role("button", name="Import", exact=True).click()
    assert work_once()

    tab.goto(f"{url}/patients/")
    tab.get_by_role("link", name="QA1002").click()
    expect(tab.locator(".entry")).to_contain_text("OCR")
    tab.keyboard.press("/")
    tab.keyboard.type("How large is the carcinoma?")
    tab.keyboard.press("Enter")
    expect(tab.locator(".card")).to_be_visible()
    factories.drain()
    chart = tab.url
    tab.locator(".card").get_by_role("link", name="Original").click()

    expect(tab.locator("mark")).to_have_text(FINDING)
    expect(tab.locator("rect.marked")).to_have_count(len(FINDING.split()))
    sheet, box = tab.locator(".sheet img").bounding_box(), tab.locator("rect.marked").first.bounding_box()
    # Where `scan` drew the second line.
    assert (box["x"] - sheet["x"]) / sheet["width"] == pytest.approx(160 / 1654, abs=0.01)
    assert (box["y"] - sheet["y"]) / sheet["height"] == pytest.approx(405 / 2339, abs=0.01)
    assert serious_findings(tab) == []
    tab.get_by_role("link", name="Back").click()
    expect(tab).to_have_url(chart)
