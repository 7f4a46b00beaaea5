import datetime as dt
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.models import F
from django.test import Client

from ccqa_site.signin import throttle
from ccqa_site.signin.models import Attempt
from patients.access import accounts
from patients.audit import SYSTEM
from patients.models import AuditEvent
from tests.signin.people import Person, at, is_in, logged


def mistype(name, times=1, address="127.0.0.1"):
    return [at(address).post("/sign-in/", {"username": name, "password": "wrong"}) for _ in range(times)]


def shown(responses):
    return [(each.status_code, re.findall(r'role="alert">(.*?)<', each.text)) for each in responses]


def test_an_unknown_name_gets_the_same_answers_and_is_stored_nowhere(ann):
    known, unknown = shown(mistype("ann", 6)), shown(mistype("my-secret-password", 6))
    assert known == unknown
    assert all(message for _, message in known)
    assert "secret" not in str([*Attempt.objects.values(), *AuditEvent.objects.values()])
    assert ("", False) in logged("sign_in")


def test_a_lock_lifts_by_itself_however_often_it_was_tried_meanwhile(ann):
    mistype("ann", 5)
    Attempt.objects.update(at=F("at") - dt.timedelta(minutes=14))
    assert {each.status_code for each in mistype("ann", 6)} == {429}
    assert len(logged("sign_in_throttled")) == 1
    Attempt.objects.update(at=F("at") - dt.timedelta(minutes=1))
    ann.signed_in()


def test_the_command_and_a_new_password_each_lift_a_lock(ann):
    mistype("ann", 5)
    call_command("signin", "unlock", "ann")
    ann.signed_in()
    mistype("ann", 5)
    ann.password = accounts.reset_password(SYSTEM, "ann")
    ann.signed_in()


def test_signing_in_forgets_ones_own_slips(ann):
    for _ in range(2):
        mistype("ann", 4)
        ann.signed_in()


def test_an_account_is_limited_across_addresses_but_its_owners_browser_is_not(ann):
    own = ann.signed_in()
    own.post("/sign-out/")
    mistype("ann", 5)
    assert is_in(ann.types_password(at("10.0.0.9")).client)
    for number in range(3):
        mistype("ann", 5, f"10.0.0.{number}")
    assert ann.types_password(at("10.0.0.8")).status_code == 429
    assert is_in(ann.types_password(own).client)


def test_a_known_browser_has_a_limit_too_and_is_no_help_with_another_account(ann):
    bob, browser = Person("bob"), ann.signed_in()
    assert [ann.types_password(browser, "wrong").status_code for _ in range(6)][-2:] == [200, 429]
    mistype("bob", 5)
    assert bob.types_password(browser).status_code == 429


def test_a_crowded_address_admits_only_those_who_have_come_from_it_before(ann, monkeypatch):
    monkeypatch.setattr(throttle, "PER_ADDRESS", 3)
    newcomer = Person("bob")
    ann.signed_in()
    assert [mistype(f"name{number}")[0].status_code for number in range(4)] == [200, 200, 200, 429]
    assert shown(mistype("ann")) == shown(mistype("nobody")) == shown([newcomer.types_password()])
    ann.signed_in()
    newcomer.signed_in(REMOTE_ADDR="10.0.0.2")


def test_the_addresses_of_one_ipv6_machine_count_as_one(ann):
    assert [mistype("ann", 1, f"fd00::{n}")[0].status_code for n in range(1, 7)][-1] == 429


def test_an_open_session_cannot_go_on_guessing_its_password(ann):
    browser = ann.signed_in()
    assert [browser.post("/password/", {"old_password": "wrong"}).status_code for _ in range(6)][-2:] == [200, 429]
    assert browser.post("/account/", {"action": "enrol", "password": ann.password}).status_code == 429


@pytest.mark.django_db(transaction=True)
def test_attempts_made_together_on_many_connections_share_the_limit():
    def attempt(_):
        try:
            return mistype("ann")[0].status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        statuses = list(pool.map(attempt, range(12)))
    assert set(statuses) <= {200, 429}
    assert statuses.count(200) <= 5


@pytest.mark.parametrize("name", ["", "a\0b", "x" * 5000, "ä😀 '"])
def test_odd_names_get_the_form_again(db, name):
    assert Client().post("/sign-in/", {"username": name, "password": "x"}).status_code == 200
