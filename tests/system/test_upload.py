"""Uploading and withdrawing in Chromium, through the real web server."""

import pytest
from playwright.sync_api import expect

from tests.patients import samples
from tests.system.accessibility import serious_findings

TABLE = (
    "Poiminta 2024\n\nTunnus;Asiakas;Käynti;Havainto;Laskutus\n"
    "1;A-77;03/04/2021;Vasemman rinnan <b>resektio</b> tehty;billing\n"
    "2;A-77;05/06/2021;Sädehoito alkaa ensi viikolla;billing\n"
)
IMPORTED_MS = 60_000


@pytest.fixture(scope="module")
def password(site):
    site.json("init")
    added = site.json("users", "add", "ann", "--role", "clinician", "--unit", "General")
    site.start("serve")
    return added["password"]


@pytest.fixture
def upload(site, page, password, tmp_path):
    page.goto(f"{site.url}/import/")
    page.get_by_label("Username").fill("ann")
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()

    def choose(name, data):
        (tmp_path / name).write_bytes(data)
        page.get_by_label("Files").set_input_files(tmp_path / name)

    return choose


def correct(page, label, option):
    with page.expect_response("**/preview/"):
        page.get_by_label(label, exact=True).select_option(label=option)
    expect(page.locator("#preview")).to_have_attribute("aria-busy", "false")


def test_a_clinician_corrects_the_columns_before_importing(site, page, upload):
    upload("poiminta.csv", TABLE.encode("cp1252"))
    expect(page.get_by_label("tunnus")).to_have_value("patient_id")
    expect(page.get_by_label("havainto")).to_have_value("text")

    correct(page, "asiakas", "Patient's identifier")
    expect(page.get_by_label("tunnus")).to_have_value("detail")
    correct(page, "tunnus", "Leave out")
    correct(page, "laskutus", "Leave out")
    correct(page, "käynti", "Date")
    expect(page.locator("#preview")).to_contain_text("would be rejected: 2 of the first 2")
    correct(page, "A date such as 01/02/2024", "Is 1 February: the day comes first")
    stored = ["A-77", "3 Apr 2021", "Vasemman rinnan <b>resektio</b> tehty"]
    expect(page.locator(".as-read tbody tr").first.locator("td")).to_have_text(stored)
    assert serious_findings(page) == []
    assert site.json("list_patients") == []

    page.goto(f"{site.url}/patients/")
    page.go_back()
    expect(page.locator(".as-read tbody tr").first.locator("td")).to_have_text(stored)

    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("Every row was read.")).to_be_visible(timeout=IMPORTED_MS)
    record = site.json("show_record", "A-77")["text"]
    assert "[2021-04-03 | Note | havainto]\nVasemman rinnan <b>resektio</b> tehty\n" in record
    assert "billing" not in record


def test_a_zip_with_a_scan_is_imported_and_a_document_withdrawn(site, page, upload):
    members = {
        "B-12/2021-03-04 pathology.docx": samples.docx(samples.paragraph("Invasive ductal carcinoma.")),
        "B-12/referral.pdf": samples.pdf(samples.SCAN),
        "B-12/results.hl7": samples.hl7(samples.obr(), samples.obx("Benign."), patient="C-13456"),
        "stray.txt": "Nobody's note.",
    }
    upload("records.zip", samples.archive(members))
    expect(page.locator("#preview")).to_contain_text("nothing says whose document it is")
    expect(page.locator("#preview")).to_contain_text("1 file is HL7")
    assert serious_findings(page) == []
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("Not readable")).to_be_visible(timeout=IMPORTED_MS)
    assert serious_findings(page) == []

    page.get_by_role("link", name="Go to patients").click()
    chart = page.get_by_role("link", name="B-12").get_attribute("href")
    page.goto(f"{site.url}{chart}documents/{site.json('documents', 'list', 'B-12')[0]['document']}/")
    expect(page.get_by_text("2021-03-04 pathology.docx")).to_be_visible()
    assert serious_findings(page) == []
    page.get_by_label("Reason").fill("Wrong patient")
    page.get_by_role("button", name="Withdraw").click()
    expect(page.get_by_text("This document is not in the record")).to_be_visible()
    page.get_by_role("link", name="Removed documents").click()
    expect(page.get_by_role("row", name="Wrong patient")).to_contain_text("Invasive ductal carcinoma.")
    assert serious_findings(page) == []
    assert "carcinoma" not in site.json("show_record", "B-12")["text"]
