import pytest
from playwright.sync_api import expect

from tests.hospital.working_day import WorkingDay
from tests.system.browsers import launched_browser

expect.set_options(timeout=120_000)


@pytest.fixture(scope="session")
def working_day(tmp_path_factory, model_file):
    day = WorkingDay(tmp_path_factory.mktemp("day"))
    try:
        with launched_browser() as chromium:
            page = chromium.new_page(locale="en-GB")
            page.set_default_timeout(180_000)
            day.spend(page, model_file)
    finally:
        day.site.stop()
    return day
