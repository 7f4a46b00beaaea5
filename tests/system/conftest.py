import pytest
from playwright.sync_api import expect

from tests.system.browsers import launched_browser
from tests.system.installation import Installation

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("site"))
    yield installation
    installation.stop()


@pytest.fixture(scope="module")
def browser():
    with launched_browser() as chromium:
        yield chromium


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
