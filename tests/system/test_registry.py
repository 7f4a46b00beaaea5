"""A registry table from picking to export, and a clinic's list, through the real server and worker and SmolLM2-135M."""

import json
import re

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.registry.helpers import csv_rows
from tests.system.accessibility import serious_findings

REPORTS = {
    "R-1": ("Rita Example", "Laterality: left breast."),
    "R-2": ("Rosa Example", "=Laterality: right breast."),
    "R-3": ("Ruth Example", "Laterality: right breast."),
}


@pytest.fixture(scope="module", autouse=True)
def demo(site, model_file):
    site.start_demo(model_file)
    load(site, REPORTS)


def load(site, reports):
    rows = "".join(f"{identifier},{name},{text}\n" for identifier, (name, text) in reports.items())
    (site.folder / "reports.csv").write_text(f"patient_id,name,pathology_report\n{rows}")
    site.json("import_records", "reports.csv")


def download(page, button):
    with page.expect_download() as started:
        page.get_by_role("button", name=button, exact=True).click()
    return started.value.path()


def test_a_table_is_run_reviewed_signed_off_and_exported(site, page):
    site.sign_in(page, "clinician")
    page.goto(f"{site.url}/registry/")
    page.get_by_role("link", name="New table").click()
    page.get_by_label("Name of the table").fill("Sides")
    page.get_by_label("All questions").uncheck()
    page.get_by_label("CQ3 Side").check()
    for name in ("Rita", "Rosa"):
        page.get_by_label("Name, identifier or birth date").fill(f"{name} R-")
        expect(page.locator("#candidates tbody th")).to_have_text([f"{name} Example"])
        page.get_by_label(f"{name} Example").check()
    expect(page.locator("#ticked-count")).to_have_text("2")
    assert serious_findings(page) == []
    page.get_by_role("button", name="Run the table").click()
    expect(page.locator(".cell .answer")).to_have_text(["Left", "Right"])
    expect(page.get_by_role("progressbar")).to_have_count(0)
    assert serious_findings(page) == []
    table = page.url

    page.context.clear_cookies()
    site.sign_in(page, "reviewer")
    page.goto(table)
    page.get_by_role("link", name="Left Needs review").click()
    expect(page.locator("#record mark")).to_have_text("Laterality: left breast.")
    assert serious_findings(page) == []
    page.get_by_role("button", name="Review the doubtful answers").click()
    page.get_by_role("button", name="Confirm “Left”").click()
    page.get_by_role("button", name="Sign off this row").click()
    expect(page.locator(".signing")).to_contain_text("Signed off by reviewer")
    page.get_by_role("link", name="Sides").click()

    names = ("patient_id", "CQ3", "CQ3_confidence", "CQ3_evidence", "CQ3_verified_by", "signed_by")
    assert [[row[name] for name in names] for row in csv_rows(download(page, "CSV").read_bytes())] == [
        ["R-1", "Left", "", "Laterality: left breast.", "reviewer", "reviewer"],
        ["R-2", "Right", "", "'=Laterality: right breast.", "", ""],
    ]
    with download(page, "Excel").open("rb") as file:
        assert [row[-1] for row in openpyxl.load_workbook(file)["Table"].values] == ["CQ3 Side", "Left", "Right"]
    page.get_by_label("Signed-off rows only").check()
    _, signed = json.loads(download(page, "FHIR").read_bytes())["entry"]
    assert (signed["resource"]["subject"]["identifier"]["value"], signed["resource"]["status"]) == ("R-1", "completed")

    load(site, {"R-1": ("Rita Example", "A second specimen has come.")})
    page.reload()
    expect(page.get_by_role("row", name="Rita Example")).to_contain_text("Sign-off lapsed")


def test_a_pasted_clinic_list_is_cancelled_and_leads_to_the_summaries(site, page):
    site.sign_in(page, "clinician")
    page.goto(f"{site.url}/clinics/")
    page.get_by_role("link", name="New list").click()
    page.get_by_label("Paste identifiers").fill("R-3\nR-404\nR-2")
    page.get_by_role("button", name="Prepare the summaries").click()
    expect(page.get_by_role("alert")).to_contain_text("R-404")
    page.get_by_label("Go on without").check()
    page.get_by_role("button", name="Prepare the summaries").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("row", name="Rosa Example")).to_contain_text("Cancelled")
    assert serious_findings(page) == []
    page.get_by_role("link", name="Ruth Example").click()
    expect(page).to_have_url(re.compile("/summary/$"))
