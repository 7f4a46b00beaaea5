import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def launched_browser():
    names = (os.environ.get("CCQA_TEST_BROWSER", "chromium"), "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=next(filter(None, map(shutil.which, names)), None))
        yield chromium
        chromium.close()


def open_section(page, name):
    """The bar puts those that do not fit under More."""
    page.wait_for_load_state()
    bar = page.get_by_role("navigation", name="Sections")
    if not bar.get_by_role("link", name=name).is_visible():
        bar.get_by_text("More", exact=True).click()
    bar.get_by_role("link", name=name).click()
