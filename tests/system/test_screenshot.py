"""Takes the README's picture from the demo, with the model that is named. See docs/development.md."""

import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.system.accessibility import serious_findings
from tests.system.installation import Installation, wait_until

ROOT = Path(__file__).parents[2]
MODEL = os.environ.get("CCQA_SCREENSHOT_MODEL", "")
LONGEST_SECONDS = 3 * 3600

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not MODEL, reason="Name a model in CCQA_SCREENSHOT_MODEL.")]


@pytest.fixture
def demo():
    """Its home is kept, so that the picture of a changed page needs no new reading."""
    (folder := ROOT / ".cache" / "screenshot" / Path(MODEL).name).mkdir(parents=True, exist_ok=True)
    site = Installation(folder)
    model = Path(MODEL).resolve() if Path(MODEL).is_file() else MODEL
    # To add a file again would repeat its check.
    choice = [] if (folder / "home" / "demo_passwords.json").exists() else ["--model", model]
    try:
        site.start("demo", *choice, "--no-calibration", seconds=LONGEST_SECONDS)
        yield site
    finally:
        site.stop()


def test_the_overview_of_the_demos_history_is_pictured(demo, page):
    said = demo.log.read_text()
    assert "cannot judge" not in said, "This model would give a picture of mere mentions."

    def outcome():
        (status,) = demo.rows("SELECT status FROM answers_job WHERE purpose = 'course' ORDER BY id")[-1]
        return status not in ("queued", "running") and status

    assert wait_until(outcome, LONGEST_SECONDS, "the course to be worked out") == "done"
    demo.sign_in(page, "clinician")
    page.set_viewport_size({"width": 1440, "height": 1000})
    page.goto(re.search(r"long history: (\S+)", said).group(1))
    expect(page.locator("#lines")).to_be_visible()
    page.locator(".standing dd a.cited").first.click()
    expect(page.locator("#record mark")).to_be_in_viewport()
    expect(page.locator(".identity")).to_be_in_viewport()
    assert serious_findings(page) == []
    page.screenshot(path=ROOT / "docs" / "patient-page.png")
