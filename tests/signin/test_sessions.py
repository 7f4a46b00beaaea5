import datetime as dt

import pytest
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from ccqa_site.signin.models import SignIn
from patients.access import accounts
from patients.audit import SYSTEM
from tests.signin.people import Person, is_in, let_pass, logged

CLICK = {"Sec-Fetch-Site": "same-origin", "Sec-Fetch-Mode": "navigate", "Sec-Fetch-User": "?1"}
RELOAD_BY_SCRIPT = {"Sec-Fetch-Site": "same-origin", "Sec-Fetch-Mode": "navigate"}


@pytest.mark.parametrize(
    ("method", "path", "headers", "extends"),
    [
        ("get", "/patients/", {}, True),
        ("get", "/patients/", CLICK, True),
        ("post", "/patients/", {"HX-Request": "true"}, True),
        ("post", "/session/", {}, True),
        ("get", "/patients/", RELOAD_BY_SCRIPT, False),
        ("get", "/session/", {}, False),
        ("get", "/favicon.ico", {}, False),
    ],
)
def test_only_what_a_person_does_extends_a_session(ann, method, path, headers, extends):
    browser = ann.signed_in()
    let_pass(minutes=10)
    getattr(browser, method)(path, headers=headers)
    let_pass(minutes=10)
    assert is_in(browser) == extends


def test_activity_neither_revives_a_session_nor_passes_its_time_limit(ann, settings):
    late = ann.signed_in()
    let_pass(minutes=15)
    assert late.post("/session/").json()["user"] is None

    settings.CCQA_IDLE_SECONDS = settings.SESSION_COOKIE_AGE
    busy = ann.signed_in()
    let_pass(hours=9, minutes=59)
    state = busy.post("/session/").json()
    assert (state["extendable"], 0 < state["seconds_left"] <= 60) == (False, True)
    let_pass(minutes=1)
    assert not is_in(busy)
    assert logged("session_lapsed", "subject") == [("idle",), ("time limit",)]


def test_the_next_sign_in_clears_expired_sessions(ann):
    ann.signed_in()
    let_pass(minutes=15)
    Session.objects.update(expire_date=timezone.now() - dt.timedelta(seconds=1))
    Person("bob").signed_in()
    assert (Session.objects.count(), SignIn.objects.get().user.username) == (1, "bob")
    assert logged("session_lapsed") == [("ann", True)]


def test_signing_in_changes_the_cookie_and_signing_out_makes_a_copy_useless(ann):
    browser, copy = ann.signed_in(), Client()
    first = browser.cookies["sessionid"].value
    ann.types_password(browser)
    assert browser.cookies["sessionid"].value != first
    assert browser.cookies["sessionid"]["samesite"] == "Lax"
    copy.cookies["sessionid"] = browser.cookies["sessionid"].value
    browser.post("/sign-out/")
    assert not is_in(copy)
    assert not SignIn.objects.exists()


@pytest.mark.parametrize(
    "end", [lambda: accounts.reset_password(SYSTEM, "ann"), lambda: call_command("signin", "end-sessions", "ann")]
)
def test_a_reset_or_the_command_ends_sessions(ann, end):
    browser = ann.signed_in()
    end()
    assert not SignIn.objects.exists()
    assert not is_in(browser)


def test_changing_ones_password_ends_the_other_sessions(ann):
    here, elsewhere, new = ann.signed_in(), ann.signed_in(), "a long and novel phrase"
    fields = {"old_password": ann.password, "new_password1": new, "new_password2": new}
    assert "Your password is changed" in here.post("/password/", fields, follow=True).text
    assert [is_in(here), is_in(elsewhere), is_in(ann.types_password().client)] == [True, False, False]
    assert is_in(ann.types_password(password=new).client)
    assert logged("change_password") == [("ann", True)]


@pytest.mark.parametrize("setting", [("CCQA_REQUIRE_SECOND_FACTOR", True), ("CCQA_PASSWORD_SIGN_IN", False)])
def test_a_stricter_setting_ends_the_sessions_that_it_would_not_have_let_in(ann, settings, setting):
    browser = ann.signed_in()
    setattr(settings, *setting)
    assert not is_in(browser)


@pytest.mark.parametrize("wanted", ["//localhost:1/", "http://localhost:1/", "/\\localhost:1", "sign-out", "/a\nb"])
def test_signing_in_leads_only_to_a_page_of_this_site(ann, wanted):
    assert ann.types_password(next=wanted)["Location"] == "/"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["unlock"], "Name the user"), (["unlock", "zed"], "no user named"), (["check-provider"], "not set up")],
)
def test_the_command_says_what_is_wrong(db, arguments, message):
    with pytest.raises(CommandError, match=message):
        call_command("signin", *arguments)
