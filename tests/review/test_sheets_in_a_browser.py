"""A tumour's form by keyboard alone, in Chromium at 1024 px."""

import pytest
from playwright.sync_api import expect

from qa.catalog.questions import NOT_APPLICABLE
from qa.review.models import ProjectItem, Task
from tests import factories
from tests.review.sheets import set_of_every_type
from tests.review.test_annotation import ann, bea, label, project_of  # noqa: F401
from tests.review.test_sheets import STORED, labels
from tests.signin.test_in_a_browser import browser, database_beside_playwright, page, tab, url  # noqa: F401
from tests.system.accessibility import serious_findings

pytestmark = pytest.mark.slow


def test_tumours_are_labelled_and_settled_by_keyboard_alone(tab, url, browse, ann, bea, curator):  # noqa: F811
    project = project_of([ann, bea], [factories.patient(name) for name in ("P1", "P2")], **set_of_every_type())
    tab.set_viewport_size({"width": 1024, "height": 768})

    def visit(actor, path):
        cookies = browse(actor).cookies
        tab.context.add_cookies([{"name": name, "value": each.value, "url": url} for name, each in cookies.items()])
        tab.goto(url + path)

    def load(key):
        # Not any navigation: following a link first notes the place in the record in the history.
        with tab.expect_event("load"):
            tab.keyboard.press(key)

    def row(key):
        return tab.locator(f"[data-row={key}]")

    visit(ann, "/annotation/")
    expect(tab.get_by_role("link", name="Label the next")).to_be_focused()
    load("Enter")
    tab.keyboard.type("1pt1c\n")
    expect(row("SIZE")).to_contain_text("By your label for KIND, this does not apply.")
    expect(row("NODES").get_by_role("combobox")).to_be_focused()
    expect(tab.locator("#guidance")).to_contain_text("Take the latest count of nodes.", use_inner_text=True)
    for key in ("Shift+Enter", "Shift+Enter", "2", "Enter", "/"):
        tab.keyboard.press(key)
    expect(row("SIZE").get_by_role("combobox")).to_have_value("/")
    for key in ("Backspace", "Alt+ArrowDown", "Alt+ArrowDown"):
        tab.keyboard.press(key)
    tab.keyboard.type("18 mm\n1/99\n")
    expect(row("SIZE")).to_contain_text("Invasive ductal carcinoma, 18 mm.")
    expect(row("NODES")).to_contain_text("The answer is not one that NODES takes")
    expect(tab.locator("#draft")).to_have_text("Draft kept")
    assert serious_findings(tab) == []

    # The session ends, and the next one finds the form as it was left.
    tab.context.clear_cookies()
    visit(ann, f"/annotation/{project.pk}/next/")
    expect(row("NODES").get_by_role("combobox")).to_be_focused()
    tab.keyboard.type("1/12\n4,25\n4.3.2021\n<b>Seen</b> twice\nletrozole; docetaxel\n")
    expect(tab.get_by_role("button", name="Save and next")).to_be_focused()
    load("Enter")
    assert labels() == STORED
    assert Task.objects.get(quote__isnull=False).quote["text"] == "Invasive ductal carcinoma, 18 mm."

    tab.go_back()
    expect(tab.locator(".answers")).to_contain_text("You have saved this form.")
    load("Alt+n")

    # A draft that does not get through is announced, and goes with the next change.
    tab.route("**/draft/", lambda route: route.abort())
    tab.keyboard.type("2")
    expect(tab.locator("#draft-lost")).to_contain_text("could not be kept")
    tab.unroute("**/draft/")
    tab.keyboard.type("?\n1\n")
    expect(row("NODES")).to_contain_text("By your label for SIZE")
    expect(row("PSA").get_by_role("combobox")).to_be_focused()
    tab.keyboard.type("7")
    load("Alt+p")
    expect(tab.locator(".answers")).to_contain_text("You have saved this form.")
    tab.keyboard.type("\nT2a")
    load("Control+Enter")
    expect(row("PSA").get_by_role("combobox")).to_have_value("7")
    tab.keyboard.type("?\n?\nn/a\n")
    load("Enter")
    expect(tab.get_by_role("row", name="Gold")).to_contain_text("2 of 2")
    assert list(labels(item__version__patient__identifier="P2").values()) == [
        *("Invasive", "Unknown", "1", NOT_APPLICABLE, "7.0", "Unknown", "Unknown", NOT_APPLICABLE)
    ]

    label(bea, *(STORED | {"KIND": "Unknown", "DAY": "2020"}).values())
    visit(curator, f"/projects/{project.pk}/items/{project.items.earliest('pk').pk}/")
    tab.keyboard.type("22x")
    assert serious_findings(tab) == []
    load("Enter")
    settled = ProjectItem.objects.exclude(settled_value="").values_list("key", "settled_value")
    assert dict(settled) == {"KIND": "Invasive", "T": "T1c"}
