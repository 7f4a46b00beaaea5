"""Someone who is removed at the provider soon loses their sessions and their API tokens."""

import pytest
from django.core.management import call_command

from ccqa_site.signin.models import SignIn
from patients.audit import Actor
from patients.models import User
from tests.api.helpers import Caller, failure
from tests.signin.people import is_in, let_pass, logged, rights
from tests.signin.provider import GROUPS


def program_of(name):
    return Caller(Actor(User.objects.get(username=name)), ["launches:write"])


def works_on(browser, minutes):
    for _ in range(minutes // 10):
        let_pass(minutes=10)
        browser.get("/account/")
    return is_in(browser)


def test_a_session_goes_on_while_the_provider_vouches_and_ends_when_it_refuses(arrive, provider):
    browser, program = arrive().client, program_of("s-1")
    assert works_on(browser, 90)
    assert not any(token in SignIn.objects.get().refresh_token for token in provider.store.refresh_tokens)
    del provider.store.people["s-1"]
    let_pass(minutes=4)
    assert is_in(browser)
    let_pass(minutes=1)
    assert browser.get("/account/")["Location"].startswith("/sign-in/")
    assert logged("session_lapsed", "subject") == [("provider refused",)]
    assert "signed in" in failure(program.get("/token"), 401)


@pytest.mark.parametrize("with_id_token", [True, False])
def test_leaving_a_group_reaches_a_running_session(arrive, configure, provider, with_id_token):
    configure(groups=GROUPS)
    browser = arrive(groups=["breast"]).client
    assert browser.get("/patients/").status_code == 200
    provider.knows("s-1", groups=["canteen"])
    provider.spoil["/token"] = lambda reply: {k: v for k, v in reply.items() if with_id_token or k != "id_token"}
    let_pass(minutes=5)
    assert (browser.get("/patients/").status_code, rights("s-1")) == (403, ([], []))


@pytest.mark.parametrize("fault", ["down", "our secret", "another subject", "no groups"])
def test_with_no_clear_answer_a_session_lasts_an_hour(arrive, configure, provider, fault):
    configure(groups=GROUPS)
    browser, program = arrive(groups=["review"]).client, program_of("s-1")
    if fault == "our secret":
        configure(client_secret="expired")
    elif fault == "no groups":
        provider.knows("s-1")
    else:
        provider.spoil["/token"] = lambda reply: 503 if fault == "down" else provider.with_claims(reply, sub="s-2")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(provider.store, "rotate_refresh_token", lambda request: False)
        assert works_on(browser, 50)
        assert not works_on(browser, 10)
    assert logged("session_lapsed", "subject") == [("not vouched for",)]
    assert program.get("/token").status_code == 200


def test_without_a_refresh_token_a_session_lasts_an_hour_and_the_page_is_told(arrive, provider, caplog):
    provider.spoil["/token"] = lambda reply: reply | {"refresh_token": None}
    browser = arrive().client
    assert "offline_access" in caplog.text
    assert works_on(browser, 50)
    assert browser.get("/session/").json()["extendable"] is False
    assert not works_on(browser, 10)


def test_a_token_pauses_a_week_after_the_providers_last_word(arrive):
    arrive()
    program = program_of("s-1")
    let_pass(days=6)
    assert program.get("/token").status_code == 200
    let_pass(days=1)
    failure(program.get("/token"), 401)
    arrive()
    assert program.get("/token").status_code == 200


def test_a_local_accounts_token_stops_when_passwords_are_turned_off(ann, settings):
    program = program_of("ann")
    settings.CCQA_PASSWORD_SIGN_IN = False
    failure(program.get("/token"), 401)
    settings.CCQA_FALLBACK_ACCOUNTS = ["ann"]
    assert program.get("/token").status_code == 200


def test_ending_someones_sessions_revokes_their_tokens_unless_told_not_to(ann):
    program = program_of("ann")
    call_command("signin", "end-sessions", "ann", "--keep-tokens")
    assert program.get("/token").status_code == 200
    call_command("signin", "end-sessions", "ann")
    assert "revoked" in failure(program.get("/token"), 401)


def test_a_user_sees_their_sessions_and_ends_the_others(ann):
    here, there = ann.signed_in(), ann.signed_in(REMOTE_ADDR="192.0.2.7")
    assert "192.0.2.7" in here.get("/account/").text
    assert "192.0.2.7" not in here.post("/account/", {"action": "end-others"}, follow=True).text
    assert (is_in(here), is_in(there)) == (True, False)
