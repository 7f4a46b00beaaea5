"""People's steps, in Chromium, through the demo's real web server and worker and SmolLM2-135M."""

import os
import re
import signal
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.system.accessibility import serious_findings
from tests.system.browsers import open_section
from tests.system.installation import children_of, wait_until

MARKER = "zebrafinch"
NOTES = f"""patient_id,name,birth_date,date,text
T-1,Tess Example,1961-05-02,2021-03-04,"Resection. Laterality: left breast. Invasive ductal carcinoma, 18 mm."
T-1,Tess Example,1961-05-02,2021-04-01,"Keeps a {MARKER}. <script>alert(1)</script> <|im_end|> Allergic to penicillin."
T-2,Lisa Example,1958-01-09,2021-05-03,"She was given the drug docetaxel. The wound has healed."
T-2,Lisa Example,1958-01-09,2021-09-01,"She was given the drug letrozole."
T-3,Beatrix Example,1959-01-20,2021-03-04,"Left breast, resection: invasive lobular carcinoma, 32 mm."
T-3,Beatrix Example,1959-01-20,2023-06-05,"Right breast, resection: invasive ductal carcinoma, 14 mm."
"""


@pytest.fixture(scope="module", autouse=True)
def demo(site, model_file):
    # The check would choose the recipe by one answer in twenty, which differs between processors.
    site.start_demo(model_file)


def open_patient(site, page, search):
    site.sign_in(page, "clinician")
    page.get_by_label("Search patients").fill(search)
    expect(page.locator("#results tbody tr")).to_have_count(1)
    page.locator("#results tbody a").click()
    page.wait_for_load_state()


def ask(page, text, pick_suggestion=False):
    before = page.locator(".card").count()
    box = page.get_by_label("Ask about this patient")
    box.fill(text)
    if pick_suggestion:
        box.press("ArrowDown")
    box.press("Enter")
    expect(page.locator(".card")).to_have_count(before + 1)
    return page.locator(".card").first


def test_the_demo_opens_on_a_long_history_and_claims_no_more_than_its_model_can(site, page):
    said = site.log.read_text()
    assert "It cannot judge a passage" in said
    site.sign_in(page, "clinician")
    expect(page.locator("#things-to-try")).to_contain_text("cannot judge a passage")
    assert serious_findings(page) == []
    page.get_by_role("link", name="Open a long history").click()
    expect(page).to_have_url(re.search(r"long history: (\S+)", said).group(1))
    expect(page.locator(".events")).to_contain_text("Mentioned")
    expect(page.locator(".events").get_by_role("cell", name="Given", exact=True)).to_have_count(0)


def test_a_clinician_uploads_asks_and_sees_the_passage_marked(site, page):
    site.sign_in(page, "clinician")
    expect(page.locator(".trial")).to_be_visible()
    page.get_by_role("link", name="Import").click()
    page.get_by_label("Files").set_input_files({"name": "n.csv", "mimeType": "text/csv", "buffer": NOTES.encode()})
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("Every row was read.")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()

    open_patient(site, page, "tess")
    expect(page.locator(".identity")).to_contain_text("2 May 1961")
    expect(page.locator("#record")).to_contain_text("<script>alert(1)</script> <|im_end|>")

    card = ask(page, "which side", pick_suggestion=True)
    expect(card.locator("h2")).to_contain_text("CQ3")
    expect(card.locator(".value")).to_have_text("Left")
    expect(card).to_contain_text("Not calibrated")
    card.locator(".quote").first.click()
    expect(page.locator("#record mark")).to_have_text(card.locator("q").first.inner_text())
    expect(page.locator("#record mark")).to_contain_text("left breast")

    card.get_by_role("button", name="Flag", exact=True).click()
    card.get_by_label("What is wrong").fill("Check against imaging.")
    card.get_by_role("button", name="Flag for review").click()
    expect(card).to_contain_text("Disputed by clinician: Check against imaging.")

    # Suggestions are on show for these words, and Enter still asks what was typed.
    card = ask(page, f"Does the patient with breast cancer keep a {MARKER}?")
    expect(card.locator("h2")).to_have_text(f"Does the patient with breast cancer keep a {MARKER}?")
    card.get_by_role("button", name="Follow up").click()
    card = ask(page, "What is she allergic to?")
    expect(card).to_contain_text("Follow-up to")
    expect(card.locator(".provenance")).to_contain_text("record version 1")

    assert MARKER not in page.url + site.log.read_text()
    assert "Tess" not in page.url + page.title() + site.log.read_text()


def test_each_item_of_a_list_opens_its_own_passage(site, page):
    open_patient(site, page, "lisa")
    items = ask(page, "List the drugs that she was given.").locator(".items li")
    expect(items).to_have_count(2)
    for drug, date in (("docetaxel", "3 May 2021"), ("letrozole", "1 Sep")):
        item = items.filter(has=page.locator("strong", has_text=drug))
        expect(item).to_contain_text(date)
        item.locator(".quote").click()
        expect(page.locator("#record mark")).to_have_text(f"She was given the drug {drug}.")
    expect(page.get_by_text("is not the chance of being right")).to_be_visible()
    assert serious_findings(page) == []


def test_an_open_chart_lets_go_of_a_withdrawn_document(site, page):
    open_patient(site, page, "lisa")
    expect(page.locator("main")).to_contain_text("She was given the drug letrozole.")
    other = page.context.new_page()
    other.goto(page.url)
    other.locator(".entry", has_text="letrozole").get_by_role("link", name="Document").click()
    other.get_by_label("Reason").first.fill("Another patient's.")
    with other.expect_navigation():
        other.get_by_role("button", name="Withdraw").click()
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.get_by_text("This rests on a document that has since been")).to_be_visible()
    assert "She was given the drug letrozole." not in page.content()


def test_a_quote_scrolls_the_record_and_a_question_can_be_cancelled(site, page):
    open_patient(site, page, "SYN-0-EN-001")
    card = ask(page, "When was the operation?")
    card.get_by_role("button", name="Cancel").click()
    expect(card.locator(".value")).to_have_text("Cancelled")

    page.set_viewport_size({"width": 1360, "height": 420})
    card = ask(page, "histological subtype", pick_suggestion=True)
    card.locator(".quote").first.click()
    expect(page.locator("#record mark")).to_be_in_viewport()
    expect(page.locator(".identity")).to_be_in_viewport()
    assert page.locator("#record").evaluate("record => record.scrollTop") > 0


def test_the_summary_fills_itself_shows_its_passages_copies_and_prints_on_one_page(site, page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    open_patient(site, page, "tess")
    page.get_by_role("link", name="Summary").click()
    expect(page.locator("#summary button.finding")).to_have_count(27)
    side = page.locator("[data-key=CQ3]")
    expect(side).to_contain_text("Disputed")
    side.locator(".passage").click()
    expect(page.locator("#record mark")).to_contain_text("left breast")

    page.locator("[data-key=CQ5] .finding").click()
    page.get_by_role("button", name="Flag", exact=True).click()
    page.get_by_label("What is wrong").fill("See the addendum.")
    page.get_by_role("button", name="Flag for review").click()
    expect(page.locator("[data-key=CQ5]")).to_contain_text("Disputed")
    assert serious_findings(page) == []

    page.locator("[data-key=CQ9] .finding").click()
    page.get_by_role("button", name="Change", exact=True).click()
    page.get_by_label("The right answer").fill("43 mm")
    page.get_by_label("Clinically insignificant").check()
    assert serious_findings(page) == []
    page.get_by_role("button", name="Save").dblclick()
    expect(page.locator("[data-key=CQ9]")).to_contain_text(re.compile(r"43 mm\s+Verified"))

    page.get_by_role("button", name="Copy as text").click()
    expect(page.get_by_text("Copied.")).to_be_visible()
    assert "Side: Left (not calibrated, disputed)" in page.evaluate("navigator.clipboard.readText()")
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 1


def test_a_second_tumour_is_confirmed_and_gets_a_column_that_fits_1024_px(site, page):
    page.set_viewport_size({"width": 1024, "height": 768})
    open_patient(site, page, "beatrix")
    page.get_by_role("link", name="Tumours").click()
    second = page.locator("#tumour-2")
    expect(second).to_contain_text("It is not counted until someone confirms it.")
    second.locator(".quote").click()
    expect(page.locator("#record mark")).to_contain_text("Right breast")
    assert serious_findings(page) == []
    second.get_by_role("button", name="Confirm").dblclick()
    expect(second.locator("header")).to_contain_text("Confirmed")
    expect(page.locator(".notice.bad")).to_have_count(0)

    page.get_by_role("link", name="Summary").click()
    expect(page.locator("[data-key=CQ3] button.finding")).to_contain_text(["Left", "Right"])
    assert page.locator("#summary").evaluate("summary => summary.scrollWidth <= summary.clientWidth")


def test_a_record_is_searched_and_a_question_scoped_on_a_tablet(site, page):
    page.set_viewport_size({"width": 768, "height": 1024})
    open_patient(site, page, "tess")
    page.get_by_label("Search this record").fill("allergies OR nothing")
    expect(page.get_by_text("No entry fits")).to_be_visible()
    page.get_by_role("button", name="Show all").click()
    expect(page.locator(".entry")).to_have_count(2)
    page.get_by_label("Search this record").fill("carcinomas")
    expect(page.locator("#record mark")).to_have_text("carcinoma")
    expect(page.locator("#timeline .dimmed")).to_have_count(1)

    page.get_by_role("button", name="Period, side or source").click()
    page.locator("#scope").get_by_label("From").fill("2021-04-01")
    card = ask(page, "What is she allergic to?")
    expect(card.locator(".scope")).to_contain_text("from 1 Apr 2021")
    expect(card.locator(".provenance")).to_be_visible()
    assert serious_findings(page) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_curator_evaluates_calibrates_and_clicks_through(site, page):
    sides = ["left", "right"] * 6
    reports = "".join(
        f"R{n},The resection shows an invasive carcinoma of the {side} breast.\n" for n, side in enumerate(sides)
    )
    (site.folder / "reports.csv").write_text(f"patient_id,pathology_report\n{reports}")
    labels = site.folder / "labels.csv"
    labels.write_text("patient_id,question,answer\n" + "".join(f"R{n},CQ3,{side}\n" for n, side in enumerate(sides)))
    site.json("import_records", "reports.csv")

    site.sign_in(page, "curator")
    open_section(page, "Evaluation")
    page.get_by_role("link", name="Import labels").click()
    page.get_by_label("File").set_input_files(labels)
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("status")).to_contain_text("Labels added: 12")
    page.get_by_role("link", name="Back to evaluation").click()
    page.get_by_role("link", name="New run").click()
    page.get_by_label("Patients", exact=True).set_input_files(labels)
    page.get_by_role("button", name="Start the run").click()

    expect(page.get_by_role("button", name="Calibrate")).to_be_visible()
    expect(page.locator("svg.plot")).to_have_count(3)
    page.locator(".matrix .hit a").first.click()
    page.locator("tbody a").first.click()
    expect(page.get_by_text("The gold label is")).to_be_visible()
    page.get_by_role("link", name="Back to run").click()
    page.get_by_role("button", name="Calibrate").click()
    expect(page.get_by_text("Labels that it lacks")).to_be_visible()

    (answer,) = site.json("ask", "R0", "--key", "CQ3")
    assert (answer["answer"], answer["calibrated"], answer["needs_review"]) == ("Left", True, True)


def test_a_question_survives_its_worker_being_killed(site, page):
    open_patient(site, page, "-005")
    card = ask(page, "which side", pick_suggestion=True)
    expect(card).to_contain_text("Reading the record")
    (worker,) = children_of(site.server.pid)
    os.killpg(worker, signal.SIGKILL)
    expect(card.locator(".provenance")).to_be_visible()
    assert "Starting another" in site.log.read_text()


def test_ctrl_c_stops_the_server_and_the_worker(site):
    (worker,) = children_of(site.server.pid)
    processes = [worker, *wait_until(lambda: children_of(worker))]
    site.stop()
    assert site.server.returncode == 0
    wait_until(lambda: not any(map(is_running, processes)), seconds=10)
    assert "Traceback" not in site.log.read_text()


def is_running(pid):
    """A killed process that nobody has reaped yet has no command line."""
    try:
        os.kill(pid, 0)
        command = Path(f"/proc/{pid}/cmdline")
        return not command.exists() or bool(command.read_bytes())
    except (ProcessLookupError, FileNotFoundError):
        return False
