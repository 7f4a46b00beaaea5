"""A research nurse's steps in Chromium at 1024 px, with a scripted model."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from qa.registry.models import Decision
from tests.registry.helpers import work, writing_sizes
from tests.screening.helpers import BIOPSY, BRAIN, CLEAR_BRAIN, CRITERIA, person
from tests.signin.test_in_a_browser import browser, database_beside_playwright, page, tab, url  # noqa: F401
from tests.system.accessibility import serious_findings

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("transactional_db", "judge")]


@pytest.fixture
def window(tab, url, browse, clinician):  # noqa: F811
    cookies = browse(clinician).cookies
    tab.context.add_cookies([{"name": name, "value": each.value, "url": url} for name, each in cookies.items()])
    tab.set_viewport_size({"width": 1024, "height": 768})
    tab.goto(url + reverse("screening"))
    return tab


def press(window, name, role="button"):
    window.get_by_role(role, name=name, exact=True).click()


def check(window):
    window.wait_for_load_state()
    assert serious_findings(window) == []


def test_from_pasted_criteria_to_a_recorded_decision(window, clinician):
    person("A-1", BIOPSY, haemoglobin="80", name="Ann Anaemic")
    person("B-2", BIOPSY, BRAIN, haemoglobin="120", name="Bea Brain")
    fit = person("C-3", BIOPSY, CLEAR_BRAIN, haemoglobin="120", name="Cora Clear")
    press(window, "New screen", "link")
    window.get_by_label("Name of the trial").fill("TRIAL-1")
    window.get_by_label("Criteria").fill(CRITERIA + "3. Left ventricular ejection fraction < 50 % on an echocardiogram")
    press(window, "Split into criteria")
    expect(window.get_by_label("Computation I3")).to_have_value("haemoglobin ≥ 9 g/dL")
    expect(window.get_by_role("group", name="E3")).to_contain_text("leaves out: on an echocardiogram")
    check(window)
    press(window, "Remove E3")
    window.get_by_label("Criterion I1").fill("Age 40 years or older")
    press(window, "Save, and pick the patients")
    expect(window.get_by_label("Computation I1")).to_have_value("age ≥ 40 years")
    press(window, "Save, and pick the patients")
    press(window, "Screen these patients")
    expect(window.locator("#progress")).to_be_visible()
    work()

    rows = window.locator(".ranking tbody tr")
    expect(rows.first).to_contain_text("Likely", timeout=60_000)
    expect(rows).to_contain_text(
        ["Not documented: E2 Chemotherapy within 4 weeks", "Against, unconfirmed", "Ruled out"]
    )
    check(window)
    press(window, "Cora Clear", "link")
    window.locator("#criterion-E1 .quote").click()
    expect(window.locator("#record mark")).to_have_text(CLEAR_BRAIN)
    window.locator("#criterion-E2").get_by_role("button", name="Not met").click()
    expect(window.locator("#criterion-E2")).to_be_focused()
    expect(window.locator("#criterion-E2 .verdict")).to_contain_text("clinician")
    press(window, "Decide")
    window.get_by_label("Eligible", exact=True).check()
    window.get_by_label("Reason").fill("No chemotherapy, by the pharmacy.")
    check(window)
    press(window, "Record the decision")
    expect(window.get_by_role("status").first).to_contain_text("Eligible. clinician")
    decision = Decision.objects.get()
    assert (decision.row.patient, decision.user, decision.outcome) == (fit, clinician.user, "eligible")
    press(window, "Next patient", "link")
    expect(window.get_by_role("heading", level=1)).to_have_text("Bea Brain")


def test_a_question_is_tried_adjusted_run_sorted_and_checked(window, judge):
    for n, size in enumerate([18, 9, 120, 25, 40, 7]):
        person(f"P{n}", f"The tumour measures {size} mm.")
    writing_sizes(judge)
    press(window, "Registry", "link")
    press(window, "Ask your own question", "link")
    window.get_by_label("Name of the table").fill("Sizes")
    window.get_by_label("All who match filters").check()
    press(window, "Go on to the question")
    window.get_by_label("Question", exact=True).fill("How large is the tumour?")
    press(window, "Try on five patients")
    expect(window.locator("#trial tbody tr")).to_have_count(5)
    window.get_by_label("Type of answer").select_option("A number")
    window.get_by_label("Unit").fill("cm")
    press(window, "Try again")
    expect(window.get_by_label("Unit")).to_have_value("cm")
    window.wait_for_load_state("networkidle")
    work()
    expect(window.locator("#trial")).to_contain_text("1.8 cm", timeout=60_000)
    check(window)
    press(window, "Run on all 6 patients")
    expect(window.locator("#progress")).to_be_visible()
    work()
    expect(window.locator("#progress")).to_be_hidden(timeout=60_000)
    window.locator("#sort-Q1").click()
    expect(window.locator(".cell .answer")).to_have_text(["0.7 cm", "0.9 cm", "1.8 cm", "2.5 cm", "4 cm", "12 cm"])
    window.locator("#column-Q1").click()
    window.get_by_label("Lowest").fill("2")
    press(window, "Filter")
    expect(window.locator(".cell .answer")).to_have_text(["2.5 cm", "4 cm", "12 cm"])
    check(window)
    window.locator("#column-Q1").click()
    press(window, "Draw up to 30 at random")
    press(window, "Check the sample: 6 left", "link")
    press(window, "Change")
    window.get_by_label("The right answer").fill("33 mm")
    check(window)
    press(window, "Save")
    press(window, "Confirm")
    for _ in range(4):
        press(window, "Skip", "link")
    expect(window.locator("#accuracy")).to_contain_text("1 of 2 answers")
    check(window)
