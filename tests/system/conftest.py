import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.system.installation import Installation

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("site"))
    yield installation
    installation.stop()


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("CCQA_TEST_BROWSER", "chromium"), "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=next(filter(None, map(shutil.which, names)), None))
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a blocked resource or an alert."""
    context = browser.new_context(viewport={"width": 1360, "height": 820}, locale="en-GB")
    page, problems = context.new_page(), []
    page.on("pageerror", problems.append)
    page.on("dialog", problems.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and problems.append(message.text))
    yield page
    context.close()
    assert problems == []
