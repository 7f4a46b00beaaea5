import pytest
from django.conf import settings
from playwright.sync_api import expect

from qa.validation.models import Validation
from tests.signin.test_in_a_browser import database_beside_playwright, tab, url  # noqa: F401
from tests.system.accessibility import serious_findings
from tests.system.conftest import browser, page  # noqa: F401
from tests.validation.helpers import label_all, unlabelled, work


@pytest.mark.usefixtures("study", "lenient", "team")
def test_a_curator_goes_from_a_sample_to_a_printed_report(tab, url, curator, browse):  # noqa: F811
    unlabelled(32)
    session = browse(curator).session.session_key
    tab.context.add_cookies([{"name": settings.SESSION_COOKIE_NAME, "value": session, "url": url}])
    tab.goto(url)
    tab.get_by_role("link", name="Validation").click()
    tab.get_by_role("link", name="New validation").click()
    tab.get_by_role("button", name="Tick none").click()
    tab.get_by_role("checkbox", name="CQ3").check()
    for name in ("first", "second"):
        tab.get_by_label(name, exact=True).check()
    tab.get_by_role("button", name="Draw the sample").click()
    expect(tab.locator("#next-step")).to_contain_text("Sample 1 is with the annotators")
    expect(tab.locator("#meters")).to_contain_text("At least 14 more labels")

    label_all(Validation.objects.get().latest_look, wrong=1)
    tab.reload()
    tab.get_by_role("button", name="Test the questions").click()
    expect(tab.locator("#next-step")).to_contain_text("Answered by the model: 0 of 32")
    work()
    expect(tab.locator("#next-step")).to_contain_text("Questions certified: 1 of 1")
    assert serious_findings(tab) == []

    tab.get_by_role("link", name="Labels to check (1)").click()
    tab.get_by_role("link", name="Check the next").click()
    tab.get_by_role("button", name="Keep the label").click()
    expect(tab.locator("tbody")).to_contain_text("Kept")
    tab.get_by_role("link", name="Validation report").click()
    expect(tab.locator("#labels")).to_contain_text("Checked again by a curator: 1")
    assert serious_findings(tab) == []
    tab.emulate_media(media="print")
    expect(tab.locator("#conclusion")).to_be_visible()
    expect(tab.locator(".top")).to_be_hidden()
    expect(tab.locator("[data-prints]")).to_be_hidden()
