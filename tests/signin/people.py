"""People at a browser, with or without a phone."""

import datetime as dt
import re
from base64 import b32decode

from django.db.models import F
from django.test import Client
from django_otp.oath import totp
from django_otp.plugins.otp_totp.models import TOTPDevice

from ccqa_site.signin.models import Identity, SignIn
from patients.access import accounts
from patients.audit import SYSTEM
from patients.models import AuditEvent, User


class Person:
    def __init__(self, name="ann", role="clinician"):
        self.name = name
        self.password = accounts.add_user(SYSTEM, name, [role], ["General"])

    def types_password(self, browser=None, password=None, **fields):
        browser = browser or Client()
        return browser.post("/sign-in/", {"username": self.name, "password": password or self.password, **fields})

    def signed_in(self, **defaults):
        browser = self.types_password(Client(**defaults)).client
        assert is_in(browser)
        return browser

    def scans(self, page):
        self.key = b32decode(re.search(r'<code id="key">(.*?)</code>', page)[1].replace(" ", ""))

    def code(self, steps_ahead=0):
        return f"{totp(self.key, drift=steps_ahead):06}"

    def enrolled(self):
        """A signed-in browser. The code of this half-minute is used up."""
        browser = self.signed_in()
        self.scans(browser.post("/account/", {"action": "enrol", "password": self.password}, follow=True).text)
        self.recovery_codes = recovery_codes_in(browser.post("/account/second-factor/", {"code": self.code()}).text)
        return browser

    def types_both(self, code):
        return self.types_password().client.post("/sign-in/code/", {"code": code})


def recovery_codes_in(page):
    return re.findall(r"<li><code>(.*?)</code>", page)


def is_in(browser):
    return browser.get("/session/").json()["user"] is not None


def at(address):
    return Client(REMOTE_ADDR=address)


def let_pass(**time):
    gone = dt.timedelta(**time)
    SignIn.objects.update(started_at=F("started_at") - gone, active_at=F("active_at") - gone)
    SignIn.objects.update(vouched_at=F("vouched_at") - gone, asked_at=F("asked_at") - gone)
    Identity.objects.update(vouched_at=F("vouched_at") - gone)
    TOTPDevice.objects.update(throttling_failure_timestamp=F("throttling_failure_timestamp") - gone)


def logged(action, *fields):
    rows = AuditEvent.objects.filter(action=action).order_by("pk")
    return list(rows.values_list(*fields or ("username", "allowed")))


def rights(name):
    user = User.objects.get(username=name)
    return user.roles, list(user.units.values_list("name", flat=True))
