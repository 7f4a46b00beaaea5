"""What only a browser shows: the policy on content, cookies across sites, and the page's own clock."""

import re

import pytest
from django.core.management import call_command
from playwright.sync_api import expect

from ccqa_site.api.models import Token, digest_of
from tests.signin.people import let_pass
from tests.system.accessibility import serious_findings
from tests.system.conftest import browser, page  # noqa: F401


@pytest.fixture(scope="module", autouse=True)
def database_beside_playwright():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield


@pytest.fixture
def url(live_server):
    return live_server.url.replace("localhost", "127.0.0.1")


@pytest.fixture
def tab(url, page):  # noqa: F811
    page.set_default_timeout(120_000)
    return page


@pytest.fixture
def chart(url, patient):
    return f"{url}/patients/{patient.public_id}/"


def type_password(tab, person):
    tab.get_by_label("Username").fill(person.name)
    tab.get_by_label("Password").fill(person.password)
    tab.get_by_role("button", name="Sign in").click()


def stay_away(tab, minutes):
    let_pass(minutes=minutes)
    tab.clock.fast_forward(minutes * 60_000)


def test_single_sign_on_goes_to_another_site_and_back(tab, url, provider, settings):
    settings.CCQA_OIDC = provider.register(f"{url}/sign-in/sso/callback/", name="Hospital ID")
    provider.spoil.clear()
    provider.knows("s-9", preferred_username="jdoe")
    tab.goto(f"{url}/account/")
    tab.get_by_role("link", name="Continue with Hospital ID").click()
    tab.get_by_role("button", name="Deny").click()
    expect(tab.get_by_role("alert")).to_contain_text("did not let you in")
    tab.get_by_role("link", name="Try again").click()
    tab.get_by_label("Who").fill("s-9")
    tab.get_by_role("button", name="Allow").click()
    expect(tab).to_have_url(f"{url}/account/")
    expect(tab.locator("main")).to_contain_text("jdoe")


def test_a_first_sign_in_enrols_an_app_and_goes_on_to_the_chart(tab, chart, ann, settings):
    settings.CCQA_REQUIRE_SECOND_FACTOR = True
    tab.goto(chart)
    type_password(tab, ann)
    expect(tab.locator(".qr-code svg")).to_be_visible()
    assert serious_findings(tab) == []
    ann.scans(tab.content())
    tab.get_by_label("Code", exact=True).fill(ann.code(1))
    tab.keyboard.press("Enter")
    tab.get_by_role("link", name="I have kept them").click()
    expect(tab.locator("#record")).to_contain_text("penicillin")


def test_an_idle_page_warns_and_then_takes_the_record_off_the_screen(tab, chart, ann):
    tab.clock.install()
    tab.goto(chart)
    type_password(tab, ann)
    tab.wait_for_url(chart)
    stay_away(tab, 13)
    expect(tab.get_by_role("alertdialog")).to_contain_text(re.compile(r"Your session ends in [012]:\d\d"))
    with tab.expect_response(lambda response: response.request.method == "POST"):
        tab.get_by_role("button", name="Stay signed in").press("Enter")

    stay_away(tab, 10)
    with tab.expect_response(lambda response: response.request.method == "POST") as reading:
        tab.mouse.wheel(0, 50)
    assert reading.value.json()["seconds_left"] > 14 * 60

    stay_away(tab, 16)
    expect(tab.get_by_label("Username")).to_be_visible()
    expect(tab.get_by_text("Your session has ended")).to_be_visible()
    assert "penicillin" not in tab.content()
    type_password(tab, ann)
    tab.wait_for_url(chart)

    call_command("signin", "end-sessions", "ann")
    tab.clock.fast_forward(60_000)
    expect(tab.get_by_label("Username")).to_be_visible()


def test_the_record_leaves_the_screen_even_when_the_server_cannot_be_reached(tab, chart, ann):
    tab.clock.install()
    tab.goto(chart)
    type_password(tab, ann)
    tab.wait_for_url(chart)
    tab.context.set_offline(True)
    tab.clock.fast_forward(16 * 60_000)
    expect(tab.get_by_role("link", name="Your session has ended")).to_be_visible()
    assert "penicillin" not in tab.content()


def test_a_check_cut_short_by_sleep_is_made_again(tab, chart, ann):
    tab.clock.install()
    tab.goto(chart)
    type_password(tab, ann)
    tab.wait_for_url(chart)
    probe = "**" + tab.locator("#session").get_attribute("data-url")
    tab.route(probe, lambda _: tab.evaluate("window.unanswered = true"), times=1)
    tab.clock.fast_forward(61_000)
    tab.wait_for_function("window.unanswered")
    stay_away(tab, 16)
    expect(tab.get_by_label("Username")).to_be_visible(timeout=30_000)


def test_a_double_click_and_a_reload_make_one_token(tab, url, ann):
    tab.goto(f"{url}/tokens/new/")
    type_password(tab, ann)
    tab.get_by_label("Name").fill("Mine")
    tab.get_by_label("patients:read").check()
    # The second click comes while the first one's request is on its way.
    twice = "button => { button.click(); setTimeout(() => button.click(), 5) }"
    tab.get_by_role("button", name="Make the token").evaluate(twice)
    secret = tab.locator("#secret").inner_text()
    tab.reload()
    expect(tab.get_by_role("heading", level=1)).to_have_text("API tokens")
    assert Token.objects.get().digest == digest_of(secret)
