"""An analyst's steps, in Chromium, through the demo's real web server, worker and OMOP database."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from patients import synthetic
from tests.system.accessibility import serious_findings

MARKER = "zebrafinch"


@pytest.fixture(scope="module", autouse=True)
def demo(site, model_file):
    site.environment["CCQA_COHORT_NOISE"] = "false"  # the counts are compared with the generator's
    site.start_demo(model_file)


def given(*drugs):
    """From the generator's facts, which the database was written from."""
    courses = (patient.history.therapies for patient in synthetic.generate(48))
    return sum(any(each.drug in drugs and not each.cancelled for each in therapies) for therapies in courses)


def ask(page, question):
    page.get_by_label("Question", exact=True).fill(question)
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(question)
    page.get_by_role("button", name="Flag", exact=True).wait_for(timeout=120_000)


def test_an_analyst_goes_from_a_question_to_a_chart_and_a_file(site, page):
    site.sign_in(page, "analyst")
    assert serious_findings(page) == []
    ask(page, "What are the most common drugs?")
    chart = page.get_by_role("img", name="patients by concept_name")
    expect(chart.locator("span").first).to_have_text("Docetaxel")
    expect(chart.locator(".number").first).to_have_text(str(given("docetaxel")))
    assert chart.locator("rect").first.bounding_box()["width"] > chart.locator("rect").last.bounding_box()["width"] > 0
    expect(page.locator("#result")).to_contain_text("rests on fewer than 5 patients, as a 0 does")
    expect(page.locator("#sources")).to_contain_text("drug_exposure")
    assert serious_findings(page) == []
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert f"Docetaxel,{given('docetaxel')}" in download.value.path().read_text()


def test_a_link_is_changed_and_the_sql_is_edited(site, page):
    site.sign_in(page, "analyst")
    ask(page, "How many patients were given letrozole?")
    expect(page.locator(".chart dd")).to_have_text(str(given("letrozole")))

    page.get_by_role("button", name="Change").click()
    page.get_by_label("Search the vocabulary").fill("tamoxifen")
    page.get_by_role("checkbox", name="Tamoxifen").check()
    assert serious_findings(page) == []
    page.get_by_role("button", name="Ask again with these").click()
    expect(page.locator(".chart dd")).to_have_text(str(given("letrozole", "tamoxifen")))

    page.get_by_label("SQL").fill(f"SELECT '{MARKER}', * FROM person")
    page.get_by_label("SQL").press("Control+Enter")
    expect(page.locator("#result")).to_contain_text("could tell of single patients")
    page.get_by_role("link", name="Ask and history").click()
    expect(page.get_by_role("link", name="given letrozole")).to_have_count(3)
    assert MARKER not in site.log.read_text()


def test_a_declined_question_goes_through_the_form_to_a_chart(site, page):
    site.sign_in(page, "analyst")
    ask(page, "What is the survival after breast cancer?")
    expect(page.locator("#planning")).to_contain_text("Check this plan")
    expect(page.locator(".chart")).to_have_count(0)
    expect(page.get_by_role("group", name="Row A").get_by_role("checkbox", name="Breast cancer")).to_be_checked()

    page.get_by_role("button", name="Remove B").click()
    expect(page.locator(".preview")).to_contain_text("needs an outcome")
    page.get_by_role("button", name="Add a row").click()
    outcome = page.get_by_role("group", name="Row B")
    outcome.get_by_label("Role").select_option("Outcome")
    outcome.get_by_label("Kind").select_option("Procedure")
    expect(page.locator(".preview")).to_contain_text("to a procedure")
    outcome.get_by_label("Find concepts").fill("radiotherapy")
    outcome.get_by_role("checkbox", name="Radiotherapy").check()
    page.get_by_label("Steps of the curve").select_option("1 month")
    expect(page.locator(".preview")).to_contain_text("steps of 1 month")
    expect(page.locator(".preview")).to_contain_text("to a procedure of Radiotherapy")
    assert serious_findings(page) == []
    page.get_by_label("Title of the result").fill("Time to radiotherapy")
    page.get_by_role("button", name="Run the plan").click()

    curve = page.get_by_role("img", name="Percent free of the outcome").locator("polyline")
    expect(curve).to_be_visible()
    assert curve.bounding_box()["height"] > 20 and serious_findings(page) == []
    page.get_by_role("button", name="Edit the plan").click()
    expect(page.get_by_role("group", name="Row A").get_by_label("Role")).to_be_focused()
    expect(outcome.get_by_role("checkbox", name="Radiotherapy")).to_be_checked()


def test_the_form_keeps_what_is_entered_while_it_changes_shape(site, page):
    site.sign_in(page, "analyst")
    page.goto(f"{site.url}{reverse('plan-new')}")
    held = []
    page.route(f"**{reverse('plan-edit')}", lambda route: held.append(route), times=1)
    page.get_by_label("Kind").select_option("Measurement")
    page.get_by_label("Title of the result").fill("Typed meanwhile")
    held[0].continue_()
    expect(page.get_by_label("Unit of the value")).to_be_visible()
    expect(page.get_by_label("Title of the result")).to_have_value("Typed meanwhile")

    page.get_by_role("button", name="Add a row").press("Enter")
    expect(page.get_by_role("group", name="Row B").get_by_label("Role")).to_be_focused()
    page.get_by_role("button", name="Remove A").dblclick(delay=300)
    expect(page.locator(".preview")).to_contain_text("who have a diagnosis.")
