import pytest
from django.core.management import call_command

from ccqa_site.signin.models import RecoveryCode
from patients.access import accounts
from patients.audit import SYSTEM
from tests.signin.people import is_in, let_pass, logged, recovery_codes_in


def test_enrolling_takes_the_password_and_a_code_and_ends_other_sessions(ann):
    other = ann.signed_in()
    assert "not your password" in other.post("/account/", {"action": "enrol", "password": "wrong"}).text
    assert other.get("/account/second-factor/")["Location"] == "/account/"
    ann.scans(other.post("/account/", {"action": "enrol", "password": ann.password}, follow=True).text)
    assert "That code is wrong" in other.post("/account/second-factor/", {"code": ann.code(9)}).text
    assert [is_in(ann.enrolled()), is_in(other), is_in(ann.types_password().client)] == [True, False, False]


def test_a_code_is_accepted_once(ann):
    ann.enrolled()
    code = ann.code(1)
    assert is_in(ann.types_both(f"{code[:3]} {code[3:]}").client)
    assert not is_in(ann.types_both(code).client)
    assert logged("second_factor") == [("ann", False)]
    assert logged("sign_in", "subject")[-1] == ("second_factor",)


def test_each_wrong_code_doubles_the_wait_in_every_browser(ann):
    ann.enrolled()
    for wrong in ("x", "½", "-1", "9" * 60, "٠", "0x1", "1e9", "_", ann.code(9)):
        let_pass(minutes=5)
        assert "That code is wrong" in ann.types_both(wrong).text
    let_pass(minutes=2)
    assert [ann.types_both(right).status_code for right in (ann.code(1), ann.recovery_codes[0])] == [429, 429]
    let_pass(minutes=3)
    assert is_in(ann.types_both(ann.recovery_codes[0]).client)


def test_a_recovery_code_works_once_is_not_stored_and_can_be_replaced(ann):
    browser = ann.enrolled()
    first, second, *_ = ann.recovery_codes
    assert first.replace("-", "") not in str(list(RecoveryCode.objects.values())).replace("-", "")
    assert is_in(ann.types_both(first.upper()).client)
    assert "9 recovery codes left" in browser.get("/account/").text
    assert not is_in(ann.types_both(first).client)

    new = recovery_codes_in(browser.post("/account/", {"action": "renew", "password": ann.password}).text)
    for code, works in ((second, False), (new[0], True)):
        let_pass(minutes=1)
        assert is_in(ann.types_both(code).client) == works
    assert len(logged("use_recovery_code")) == 2


def test_a_password_alone_cannot_replace_the_app(ann):
    ann.enrolled()
    assert ann.types_password().client.get("/sign-in/enrol/")["Location"] == "/sign-in/"


def test_a_key_shown_earlier_is_not_the_one_enrolled(ann, settings):
    settings.CCQA_REQUIRE_SECOND_FACTOR = True
    early = ann.types_password().client
    ann.scans(early.get("/sign-in/enrol/").text)
    ann.types_password()
    early.post("/sign-in/enrol/", {"code": ann.code()})
    assert not is_in(early)


def test_the_old_phone_works_until_the_new_one_is_confirmed(ann):
    browser = ann.enrolled()
    page = browser.post("/account/", {"action": "enrol", "password": ann.password}, follow=True).text
    assert is_in(ann.types_both(ann.code(1)).client)
    ann.scans(page)
    browser.post("/account/second-factor/", {"code": ann.code()})
    assert is_in(ann.types_both(ann.code(1)).client)
    assert not is_in(ann.types_both(ann.recovery_codes[0]).client)


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda: let_pass(minutes=10),
        lambda: accounts.reset_password(SYSTEM, "ann"),
        lambda: [accounts.set_enabled(SYSTEM, "ann", enabled) for enabled in (False, True)],
    ],
)
def test_a_sign_in_left_halfway_does_not_last(ann, meanwhile):
    ann.enrolled()
    browser = ann.types_password().client
    meanwhile()
    assert browser.post("/sign-in/code/", {"code": ann.code(1)})["Location"] == "/sign-in/"
    assert not is_in(browser)


def test_a_reset_ends_sessions_and_the_user_enrols_again(ann, settings):
    browser = ann.enrolled()
    settings.CCQA_REQUIRE_SECOND_FACTOR = True
    call_command("users", "reset-second-factor", "ann")
    assert not is_in(browser)
    assert not RecoveryCode.objects.exists()
    assert ann.types_password()["Location"] == "/sign-in/enrol/"
    assert logged("reset_second_factor") == [("system", True)]


@pytest.mark.parametrize("required", [True, False])
def test_it_can_be_turned_off_only_where_it_is_not_required(ann, settings, required):
    browser = ann.enrolled()
    settings.CCQA_REQUIRE_SECOND_FACTOR = required
    browser.post("/account/", {"action": "remove", "password": ann.password})
    assert is_in(browser)
    assert ann.types_password()["Location"] == ("/sign-in/code/" if required else "/")
