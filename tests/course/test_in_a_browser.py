"""The overview in Chromium at 1024 px, with a scripted model."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from tests import factories
from tests.course.helpers import work_out
from tests.signin.test_in_a_browser import browser, database_beside_playwright, page, tab, url  # noqa: F401
from tests.system.accessibility import serious_findings

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("transactional_db")]


@pytest.fixture
def overview(tab, url, browse, clinician, history):  # noqa: F811
    def go(language="en-gb"):
        cookies = {name: each.value for name, each in browse(clinician).cookies.items()} | {"django_language": language}
        tab.context.add_cookies([{"name": name, "value": value, "url": url} for name, value in cookies.items()])
        tab.set_viewport_size({"width": 1024, "height": 768})
        tab.goto(url + reverse("overview", args=[history.public_id]))
        return tab

    return go


def test_it_is_worked_out_on_opening_and_a_mark_opens_its_passage(overview):
    window = overview()
    expect(window.locator("#search .waiting")).to_be_visible()
    factories.drain()
    expect(window.locator(".standing")).to_contain_text("On hold")
    window.locator(".mark.progression").focus()
    window.keyboard.press("Enter")
    expect(window.locator("#record mark")).to_have_text("Progression.")
    assert serious_findings(window) == []


def test_a_corrected_event_changes_its_line(overview, history):
    work_out(history)
    window = overview()
    window.get_by_role("button", name="Check: Olaparib").click()
    window.get_by_label("Start", exact=True).fill("2024-04")
    expect(window.get_by_role("button", name="Confirm", exact=True)).to_be_disabled()
    expect(window.get_by_role("button", name="Save as corrected")).to_be_in_viewport(ratio=1)
    assert serious_findings(window) == []
    window.get_by_role("button", name="Save as corrected").dblclick()
    expect(window.locator("#lines tr", has_text="Line 2")).to_contain_text("04/2024")
    expect(window.locator("#event")).to_be_hidden()
    expect(window.get_by_role("button", name="Check: Olaparib")).to_be_focused()


def test_a_plotted_result_is_corrected_in_finnish(overview, history):
    work_out(history)
    window = overview("fi")
    window.locator("#plotted summary").click()
    newest = window.locator("#plotted button").first
    newest.click()
    window.locator("#event-value").fill("14,5")
    assert serious_findings(window) == []
    window.keyboard.press("Enter")
    expect(window.locator("#plotted tr").first).to_contain_text("CA 15-3 14,5")
    expect(newest).to_be_focused()
    assert window.evaluate("document.documentElement.scrollWidth") <= 1024
