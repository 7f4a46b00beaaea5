"""Passwords, codes and session keys."""

import datetime as dt
import re

import pytest
from bs4 import BeautifulSoup
from django.conf import global_settings
from django.contrib.auth.hashers import make_password
from django.test import Client
from django.utils import timezone

from patients.access import accounts
from patients.audit import SYSTEM
from tests.signin.people import Person, is_in, let_pass, logged
from tests.signin.test_settings import setting


def change(person, new, old=None):
    fields = {"old_password": person.password if old is None else old, "new_password1": new, "new_password2": new}
    if changed := person.signed_in().post("/password/", fields).status_code == 302:
        person.password = new
    return changed


@pytest.mark.parametrize("new", ["vq7-zr2-kx9", "passwordpassword", "1qaz2wsx3edc"])
def test_a_short_or_common_password_is_refused(ann, new):
    assert not change(ann, new)


@pytest.mark.parametrize("new", ["CCQA-Hospital-2027", "Sairaala12345!", "General.Ann.1961", "clinician-1234"])
def test_a_password_made_of_the_sites_own_words_is_refused(ann, new):
    assert not change(ann, new)
    assert change(ann, f"{new} under a quiet birch")


@pytest.mark.parametrize("new", ["vqzrkxwmhtjb", "739104628513", "<>'\"\\ ;%&€ä😀", "long " * 100])
def test_a_password_may_be_of_any_characters_and_length(ann, new):
    assert change(ann, new)
    ann.signed_in()


def test_a_password_is_checked_exactly_as_typed(ann):
    assert change(ann, " Birch " * 20)
    near = (ann.password.strip(), ann.password.lower(), ann.password[:72], ann.password[:-1])
    assert [is_in(ann.types_password(password=each).client) for each in near] == [False] * 4
    ann.signed_in()


def test_changing_a_password_takes_the_old_one(ann):
    assert [change(ann, "a long and novel phrase", old) for old in ("", "wrong", None)] == [False, False, True]


def test_a_chosen_password_does_not_expire(ann, monkeypatch):
    assert change(ann, "a long and novel phrase")

    class Later(dt.datetime):
        @classmethod
        def now(cls, tz):
            return dt.datetime.now(tz) + dt.timedelta(days=1000)

    monkeypatch.setattr(timezone, "datetime", Later)
    assert ann.signed_in().get("/patients/").status_code == 200


def test_password_fields_are_masked_open_to_password_managers_and_ask_nothing_else(ann):
    expected = {
        "/sign-in/": [("username", "text", "username"), ("password", "password", "current-password")],
        "/account/": [("password", "password", "current-password")],
        "/password/": [
            ("old_password", "password", "current-password"),
            ("new_password1", "password", "new-password"),
            ("new_password2", "password", "new-password"),
        ],
    }
    browser = ann.signed_in()
    for path, wanted in expected.items():
        fields = BeautifulSoup(browser.get(path).text, "lxml").select("main input:not([type=hidden])")
        assert [(each["name"], each["type"], each["autocomplete"]) for each in fields] == wanted


def test_passwords_are_stored_salted_and_stretched(settings):
    settings.PASSWORD_HASHERS = setting("PASSWORD_HASHERS") or global_settings.PASSWORD_HASHERS
    algorithm, rounds, salt, _ = make_password("a long and novel phrase").split("$")
    assert (algorithm, int(rounds) >= 600_000, len(salt) >= 22) == ("pbkdf2_sha256", True, True)


def test_a_new_password_does_not_get_round_the_second_factor(ann):
    ann.enrolled()
    ann.password = accounts.reset_password(SYSTEM, "ann")
    asked = ann.types_password()
    assert (asked["Location"], is_in(asked.client)) == ("/sign-in/code/", False)


def test_recovery_codes_and_app_keys_are_long_and_never_alike(ann):
    people = [ann, Person("bob")]
    for each in people:
        each.enrolled()
    codes = {code.replace("-", "") for each in people for code in each.recovery_codes}
    assert len(codes) == 20
    assert all(re.fullmatch("[0-9a-f]{28}", code) for code in codes)  # 112 bits
    assert [len(key) for key in {each.key for each in people}] == [20, 20]


def test_a_session_key_is_long_new_each_time_and_known_to_the_server(ann):
    keys = {ann.signed_in().cookies["sessionid"].value for _ in range(3)}
    assert [bool(re.fullmatch("[a-z0-9]{32}", key)) for key in keys] == [True] * 3  # 165 bits
    for key, known in ((keys.pop(), True), ("a" * 32, False)):
        (browser := Client()).cookies["sessionid"] = key
        assert is_in(browser) == known


def test_signing_in_again_ends_the_earlier_key(ann):
    browser, copy = ann.signed_in(), Client()
    copy.cookies["sessionid"] = browser.cookies["sessionid"].value
    ann.types_password(browser)
    assert (is_in(browser), is_in(copy)) == (True, False)


def test_an_account_may_have_any_number_of_sessions(ann):
    assert all(map(is_in, [ann.signed_in() for _ in range(12)]))


def test_each_step_of_signing_in_and_out_is_logged(ann):
    ann.enrolled().post("/sign-out/")
    ann.types_password(password="wrong")
    ann.types_both(ann.code(9))
    let_pass(minutes=1)
    ann.types_both(ann.code(1))
    outcomes = logged("sign_in", "allowed", "subject")
    assert outcomes == [(True, "password"), (False, ""), (True, "second_factor")]
    assert (logged("second_factor"), logged("sign_out")) == ([("ann", False)], [("ann", True)])
