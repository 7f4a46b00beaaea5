"""No default accounts, throttling, a second factor, an idle time-out, and disabling. tests/signin has the details."""

import pytest
from django.test import Client

from patients.access import accounts
from patients.audit import SYSTEM
from patients.models import User
from qa.pipeline import submission
from tests.signin.people import Person, at, is_in, let_pass, logged, recovery_codes_in

pytestmark = pytest.mark.django_db


def test_a_new_installation_has_no_account_and_no_two_passwords_are_alike():
    assert not User.objects.exists()
    assert Person("ann").password != Person("bob").password


def test_after_five_wrong_passwords_the_right_one_waits_too_but_a_colleague_does_not():
    ann, bob = Person("ann"), Person("bob")
    assert [ann.types_password(at("10.0.0.1"), "wrong").status_code for _ in range(5)] == [200] * 5
    refused = ann.types_password(at("10.0.0.1"))
    assert (refused.status_code, is_in(refused.client)) == (429, False)
    assert "Try again in 15 minutes" in refused.text
    assert is_in(bob.types_password(at("10.0.0.1")).client)
    assert logged("sign_in") == [("ann", False)] * 5 + [("bob", True)]
    assert logged("sign_in_throttled") == [("ann", False)]


def test_where_a_second_factor_is_required_a_password_alone_opens_nothing(settings, patient):
    settings.CCQA_REQUIRE_SECOND_FACTOR = True
    ann, browser, chart = Person(), Client(), f"/patients/{patient.public_id}/"
    enrolment = ann.types_password(browser, next=chart)["Location"]
    for path in (chart, "/patients/", "/account/", "/account/second-factor/", "/password/"):
        assert browser.get(path)["Location"].startswith("/sign-in/?")

    ann.scans(browser.get(enrolment).text)
    done = browser.post(enrolment, {"code": ann.code()}).text
    assert len(set(recovery_codes_in(done))) == 10
    assert f'href="{chart}"' in done
    assert browser.get(chart).status_code == 200

    browser.post("/sign-out/")
    asked = ann.types_password(browser, next=chart)["Location"]
    assert browser.get(chart).status_code == 302
    assert browser.post(asked, {"code": ann.code(1)})["Location"] == chart
    assert browser.get(chart).status_code == 200


def test_polling_does_not_put_off_the_idle_time_out(clinician, browse, patient, model):
    browser, chart = browse(clinician), f"/patients/{patient.public_id}/"
    poll = f"{chart}questions/{submission.ask_free(clinician, patient.public_id, 'How large is it?').public_id}/"
    htmx = {"HX-Request": "true", "HX-Current-URL": f"http://localhost{chart}"}
    for _ in range(2):
        let_pass(minutes=5)
        assert "HX-Redirect" not in browser.get(poll, headers=htmx)
        assert is_in(browser)
    let_pass(minutes=5)
    assert browser.get(poll, headers=htmx)["HX-Redirect"] == f"/sign-in/?next={chart}&ended=1"
    assert logged("session_lapsed", "username", "subject") == [("clinician", "idle")]


def test_disabling_ends_every_session_and_enabling_revives_none():
    ann, bob = Person("ann"), Person("bob").signed_in()
    desk, tablet = ann.signed_in(), ann.signed_in()
    accounts.set_enabled(SYSTEM, "ann", False)
    assert desk.get("/patients/").status_code == 302
    assert not is_in(ann.types_password().client)
    accounts.set_enabled(SYSTEM, "ann", True)
    assert [is_in(each) for each in (desk, tablet, bob)] == [False, False, True]
    assert is_in(ann.types_password().client)
