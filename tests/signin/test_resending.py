"""A form that makes a secret makes one, however often the browser sends it."""

import re
import threading

from django.db import connection
from django.test import Client

from ccqa_site.api.models import Token
from patients.models import AuditEvent, User
from tests.signin.people import Person, is_in, recovery_codes_in

TOKEN = {"name": "Mine", "scopes": "patients:read", "days": 30}


def form_at(browser, address, **fields):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(address).text)[1]
    return fields | {"csrfmiddlewaretoken": token}


def password_in(page):
    return re.search(r'class="handed-over">(.+?)<', page.text)[1]


def test_a_token(ann):
    browser = ann.signed_in()
    form = form_at(browser, "/tokens/new/", **TOKEN)
    assert "lasts from 1 to" in browser.post("/tokens/new/", form | {"days": 999}).text
    assert ["sent before" in browser.post("/tokens/new/", form).text for _ in range(2)] == [False, True]
    assert Token.objects.count() == 1
    browser.post("/tokens/new/", form_at(browser, "/tokens/new/", **TOKEN))
    assert Token.objects.count() == 2


def test_a_token_sent_twice_at_once(transactional_db):
    browser, together = Person().signed_in(), threading.Barrier(2)
    form, pages = form_at(browser, "/tokens/new/", **TOKEN), []

    def click():
        tab = Client()
        tab.cookies = browser.cookies.copy()
        together.wait()
        pages.append(tab.post("/tokens/new/", form).text)
        connection.close()

    clicks = [threading.Thread(target=click) for _ in range(2)]
    [each.start() for each in clicks], [each.join() for each in clicks]
    assert (sorted("sent before" in page for page in pages), Token.objects.count()) == ([False, True], 1)


def test_a_password(ann):
    browser = Person("boss", "administrator").signed_in()
    for name, address, fields in (
        ("ann", f"/administration/users/{User.objects.get(username='ann').pk}/", {"do": "reset-password"}),
        ("bob", "/administration/users/new/", {"username": "bob"}),
    ):
        form = form_at(browser, address, **fields)
        shown = password_in(browser.post(address, form))
        assert "sent before" in browser.post(address, form).text
        assert User.objects.get(username=name).check_password(shown)


def test_recovery_codes(ann):
    browser = ann.enrolled()
    form = form_at(browser, "/account/", action="renew", password=ann.password)
    shown = recovery_codes_in(browser.post("/account/", form).text)
    assert "sent before" in browser.post("/account/", form).text
    assert is_in(ann.types_both(shown[0]).client)


def test_a_password_that_an_administrator_has_seen_opens_nothing_until_it_is_changed(ann):
    address = f"/administration/users/{User.objects.get().pk}/"
    ann.password = password_in(Person("boss", "administrator").signed_in().post(address, {"do": "reset-password"}))
    browser = ann.signed_in()
    for new, opens in ((ann.password, False), ("a password of her own", True)):
        assert browser.post("/tokens/new/", TOKEN)["Location"] == "/password/"
        browser.post("/password/", {"old_password": ann.password, "new_password1": new, "new_password2": new})
        assert (browser.get("/patients/").status_code == 200) == opens


def test_a_refused_form_stays_in_the_log_and_is_not_spent(db):
    browser = Person("boss", "administrator").signed_in()
    address = f"/administration/users/{User.objects.get().pk}/"
    form = form_at(browser, "/administration/users/new/", do="reset-password")
    assert all("your own account" in browser.post(address, form).text for _ in range(2))
    assert AuditEvent.objects.filter(action="reset_password", allowed=False).count() == 2
