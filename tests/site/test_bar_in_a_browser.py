import pytest
from django.contrib.auth.models import Group
from playwright.sync_api import expect

from patients.audit import Actor
from tests import factories
from tests.signin.test_in_a_browser import browser, database_beside_playwright, page, tab, url  # noqa: F401


@pytest.mark.parametrize("language", ["en-gb", "fi"])
def test_the_bar_is_one_line_at_1024_px_and_loses_no_section(tab, url, browse, settings, language):  # noqa: F811
    user = factories.user("maria.jarvenpaa-lindqvist", "curator")
    for role in ("clinician", "reviewer", "annotator", "analyst"):
        factories.user(role)
    user.groups.set(Group.objects.filter(user__isnull=False).distinct())
    cookies = {name: each.value for name, each in browse(Actor(user)).cookies.items()}
    cookies[settings.LANGUAGE_COOKIE_NAME] = language
    tab.context.add_cookies([{"name": name, "value": value, "url": url} for name, value in cookies.items()])
    tab.goto(f"{url}/validation/")
    links, wide = tab.locator(".bar nav a").all_text_contents(), tab.locator(".bar nav > a").count()

    tab.set_viewport_size({"width": 1024, "height": 768})
    expect(tab.locator(".bar nav a")).to_have_text(links)
    tab.reload()
    assert tab.locator(".bar").bounding_box()["height"] < 50
    expect(tab.locator(".bar nav a")).to_have_text(links)
    tab.set_viewport_size({"width": 1360, "height": 768})
    expect(tab.locator(".bar nav > a")).to_have_count(wide)
