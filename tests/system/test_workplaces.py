"""Review, annotation and judging by keyboard, through the demo's real server and worker and SmolLM2-135M."""

import pytest
from playwright.sync_api import expect

from tests.system.browsers import open_section

REPORTS = {
    "W-1": ("Wilma Example", "Wilma has an invasive carcinoma. Laterality: left breast. The margins are clear."),
    "W-2": ("Wanda Example", "Wanda has an invasive carcinoma. Laterality: right breast. The margins are clear."),
    "W-3": ("Wendy Example", "Wendy has an invasive carcinoma. Laterality: right breast. The margins are close."),
}


@pytest.fixture(scope="module", autouse=True)
def demo(site, model_file):
    site.start_demo(model_file)
    rows = "".join(f"{identifier},{name},{text}\n" for identifier, (name, text) in REPORTS.items())
    (site.folder / "reports.csv").write_text(f"patient_id,name,pathology_report\n{rows}")
    site.json("import_records", "reports.csv")


def switch_to(site, page, name):
    page.context.clear_cookies()
    site.sign_in(page, name)


def press_and_load(page, key):
    with page.expect_event("load"):
        page.keyboard.press(key)


def test_a_flag_is_corrected_and_the_clinician_is_told(site, page):
    site.sign_in(page, "clinician")
    page.get_by_label("Search patients").fill("wilma")
    expect(page.locator("#results tbody tr")).to_have_count(1)
    page.get_by_role("link", name="Wilma Example").click()
    page.get_by_role("button", name="Standard questions").click()
    page.get_by_role("option", name="Which breast has the cancer?").click()
    card = page.locator(".card")
    expect(card.locator(".value")).to_have_text("Left")
    card.get_by_role("button", name="Flag", exact=True).click()
    card.get_by_label("What is wrong").fill("The other side is affected too.")
    card.get_by_label("Urgent").check()
    card.get_by_role("button", name="Flag for review").click()
    expect(card).to_contain_text("Disputed by clinician")

    switch_to(site, page, "reviewer")
    expect(page.locator("tbody tr").first).to_contain_text("Urgent")
    expect(page.get_by_role("button", name="Take the next")).to_be_focused()
    press_and_load(page, "Enter")
    expect(page.get_by_role("button", name="Confirm “Left”")).to_be_visible()
    for key in ("3", "Alt+s", "Alt+ArrowUp"):
        page.keyboard.press(key)
    expect(page.locator("#marked")).to_have_text("Wilma has an invasive carcinoma.")
    press_and_load(page, "Enter")

    switch_to(site, page, "clinician")
    page.get_by_role("link", name="Notices 1").click()
    expect(page.locator("tbody")).to_contain_text("Corrected from Left to Bilateral by reviewer")
    page.get_by_role("link", name="Wilma Example").click()
    expect(card.locator(".value")).to_have_text("Bilateral")
    card.locator(".quote").click()
    expect(page.locator("#record mark")).to_have_text("Wilma has an invasive carcinoma.")


def test_two_annotators_lead_through_gold_and_judging_to_the_safety_table(site, page):
    site.sign_in(page, "curator")
    page.locator(".more summary").click()
    page.get_by_role("link", name="Projects").click()
    page.get_by_role("link", name="New project").click()
    page.get_by_label("Name").fill("Sides")
    page.get_by_label("Questions").fill("CQ3")
    page.get_by_label("Design").select_option("panel")
    page.get_by_label("Patients", exact=True).set_input_files(site.folder / "reports.csv")
    for name in ("annotator", "annotator2"):
        page.get_by_label(name, exact=True).check()
    page.get_by_role("button", name="Create the project").click()
    project = page.url

    # Both get the third patient wrong, and they differ on the second.
    for name, keys in (("annotator", "121"), ("annotator2", "111")):
        switch_to(site, page, name)
        expect(page.get_by_role("row", name="Demonstration")).to_contain_text("Label the next")
        with page.expect_event("load"):
            page.get_by_role("row", name="Sides").get_by_role("link").click()
        for key in keys:
            page.keyboard.press(key)
            press_and_load(page, "Enter")
        expect(page.get_by_role("row", name="Sides")).to_contain_text("Done")

    switch_to(site, page, "curator")
    page.goto(project)
    expect(page.get_by_role("row", name="CQ3 Side")).to_contain_text("66.7")
    with page.expect_event("load"):
        page.get_by_role("link", name="W-2").click()
    page.keyboard.press("2")
    press_and_load(page, "Enter")
    page.get_by_role("button", name="Publish as gold (3 new)").click()
    open_section(page, "Evaluation")
    page.get_by_role("link", name="New run").click()
    page.get_by_label("Patients", exact=True).set_input_files(site.folder / "reports.csv")
    page.get_by_role("button", name="Start the run").click()
    page.get_by_role("button", name="Send errors to be judged").click(timeout=120_000)  # once the model has answered
    expect(page.locator("#safety")).to_contain_text("still to be judged")
    report = page.url

    switch_to(site, page, "reviewer")
    page.get_by_role("link", name="Judging").click()
    with page.expect_event("load"):
        page.get_by_role("button", name="Judge the next").click()
    while page.locator("#work").count():
        text = page.locator("main").inner_text()
        assert not any(name.split()[0] in text for name, _ in REPORTS.values())
        page.keyboard.press("1" if f"{page.locator('.value').inner_text().lower()} breast" in text else "3")
        press_and_load(page, "Enter")

    switch_to(site, page, "curator")
    page.goto(report)
    graded_wrong = page.locator("#safety tbody tr").first
    expect(graded_wrong.locator("td")).to_contain_text(["1", "1", "0", "0", "0", "0", "of 3"])
    page.get_by_role("button", name="Mend the label").click()
    page.get_by_role("button", name="Grade with the new labels").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("with the new labels?")
    page.get_by_role("button", name="Grade with the new labels").click()
    expect(page.locator(".figures dd").first).to_contain_text("100.0")
