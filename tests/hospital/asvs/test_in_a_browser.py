"""The page's own script must find the cookie under the name that it has with HTTPS."""

from playwright.sync_api import expect

from tests.signin.test_in_a_browser import database_beside_playwright, type_password  # noqa: F401
from tests.system.conftest import browser, page  # noqa: F401


def test_a_session_is_kept_alive_with_host_only_cookies(live_server, page, ann, settings):  # noqa: F811
    settings.CCQA_COOKIE_PREFIX = "__Host-"  # Chromium takes such cookies from localhost without TLS
    page.context.add_cookies([{"name": "csrftoken", "value": "a" * 32, "url": live_server.url}])  # from before
    page.goto(f"{live_server.url}/account/")
    type_password(page, ann)
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.wait_for_load_state()
    with page.expect_response(lambda response: response.request.method == "POST") as reported:
        page.keyboard.press("Shift")
    assert reported.value.json()["user"]
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Username")).to_be_visible()
    assert "__Host-sessionid" not in [each["name"] for each in page.context.cookies()]
