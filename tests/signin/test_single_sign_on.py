import socket
import ssl
import subprocess

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from joserfc.jwk import RSAKey

from ccqa_site.signin.models import Identity
from patients.access import accounts
from patients.audit import SYSTEM
from patients.models import User
from tests.signin.people import Person, is_in, logged, rights
from tests.signin.provider import GROUPS, running_provider

DISCOVERY = "/.well-known/openid-configuration"
pytestmark = pytest.mark.usefixtures("configure")


def test_a_newcomer_gets_in_where_they_were_going_with_no_roles_and_no_code_to_type(arrive, settings):
    settings.CCQA_REQUIRE_SECOND_FACTOR = True
    response = arrive(
        start="/sign-in/sso/?next=/account/", preferred_username="jdoe", groups=["administrator"], amr=["mfa"]
    )
    assert response["Location"] == "/account/"
    assert "You use single sign-on" in response.client.get("/account/").text
    assert response.client.get("/patients/").status_code == 403
    assert rights("jdoe") == ([], [])
    assert logged("sign_in", "username", "subject") == [("jdoe", "single_sign_on")]


def test_an_account_follows_issuer_and_subject_and_never_a_name_or_an_address(arrive, ann):
    User.objects.update(email="ann@hospital.test")
    arrive("s-1", preferred_username="Ann", email="ann@hospital.test")
    arrive("s-2", preferred_username="ann")
    arrive("s-1", preferred_username="renamed")
    Identity.objects.update(issuer="https://earlier.test")
    arrive("s-1", preferred_username="System")
    assert [name for name, _ in logged("sign_in")] == ["Ann-2", "ann-3", "Ann-2", "System-2"]


@pytest.mark.parametrize("name", ["<b>Äijälä, A</b>", "x" * 400, "a\0b", 7, ""])
def test_any_name_becomes_a_valid_username(arrive, name):
    assert is_in(arrive(preferred_username=name).client)
    User.objects.get().full_clean()


def test_mapped_groups_give_and_take_roles_and_units(arrive, configure):
    configure(groups=GROUPS)
    arrive(groups=["breast", "review", "canteen"])
    assert rights("s-1") == (["clinician", "reviewer"], ["Breast unit"])
    arrive(groups="review")
    assert rights("s-1") == (["reviewer"], [])
    arrive(groups=["review"])
    arrive(groups=[])
    assert rights("s-1") == ([], [])
    assert len(logged("sync_user")) == 3
    assert logged("take_role", "subject") == [("s-1: clinician",), ("s-1: reviewer",)]


def test_groups_may_be_nested_and_given_only_as_user_info(arrive, configure, provider):
    configure(groups=GROUPS, groups_claim="realm_access.roles")
    provider.spoil["/token"] = lambda reply: provider.with_claims(reply, realm_access=None)
    arrive(realm_access={"roles": ["review"]})
    assert rights("s-1") == (["reviewer"], [])
    provider.spoil["/userinfo"] = lambda reply: reply | {"sub": "another"}
    assert arrive().status_code == 502


def test_a_disabled_user_stays_out(arrive):
    before = arrive().client
    accounts.set_enabled(SYSTEM, "s-1", False)
    refused = arrive()
    assert (refused.status_code, is_in(refused.client), is_in(before)) == (403, False, False)
    assert "disabled" in refused.text
    assert User.objects.count() == 1


@pytest.mark.parametrize(
    "changes",
    [
        {"iss": "https://another.test"},
        {"aud": "another"},
        {"nonce": "another"},
        {"nonce": None},
        {"exp": 1},
        {"sub": "x" * 256},
        {"key": "another"},
    ],
    ids=str,
)
def test_a_token_that_is_not_for_this_sign_in_is_refused(arrive, provider, changes, caplog):
    if "key" in changes:
        changes = {"key": RSAKey.generate_key(2048)}
    provider.spoil["/token"] = lambda reply: provider.with_claims(reply, **changes)
    response = arrive()
    assert (response.status_code, is_in(response.client), User.objects.count()) == (502, False, 0)
    assert "Single sign-on failed" in caplog.text
    assert logged("sign_in", "allowed", "subject") == [(False, "invalid reply")]


@pytest.mark.parametrize(
    ("spoil", "status"),
    [
        (lambda _: {"access_token": "x", "token_type": "Bearer", "userinfo": {"sub": "s-1"}}, 502),
        (lambda reply: reply | {"id_token": "not a token"}, 502),
        (lambda _: "<html>", 502),
        (lambda _: [], 502),
        (lambda _: 500, 503),
    ],
)
def test_a_broken_reply_gets_a_clear_page(arrive, provider, spoil, status):
    provider.spoil["/token"] = spoil
    response = arrive()
    assert (response.status_code, is_in(response.client)) == (status, False)
    assert "Try again" in response.text


def test_a_wrong_client_secret_is_named_in_the_log(arrive, configure, caplog):
    configure(client_secret="mistyped")
    assert arrive().status_code == 502
    assert "invalid_client" in caplog.text
    assert "mistyped" not in caplog.text


def test_a_callback_works_once_and_only_in_the_browser_that_began_it(provider, client):
    back = provider.answers(client.get("/sign-in/sso/")["Location"], sub="s-1")
    other = Client()
    other.get("/sign-in/sso/")
    assert [each.get(back).status_code for each in (other, client, client)] == [400, 302, 400]
    assert not is_in(other)


def test_a_refusal_by_the_provider_gets_a_clear_page_and_is_logged(provider, client, caplog):
    response = client.get(provider.answers(client.get("/sign-in/sso/")["Location"], deny="1"))
    assert (response.status_code, "did not let you in" in response.text) == (403, True)
    assert "The provider refused: 'access_denied'" in caplog.text
    assert logged("sign_in", "allowed", "subject") == [(False, "provider refused")]


def test_a_provider_that_is_down_gets_a_clear_page(client, configure):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        configure(issuer=f"http://127.0.0.1:{silent.getsockname()[1]}")
        response = client.get("/sign-in/sso/")
        with pytest.raises(CommandError, match="cannot be reached"):
            call_command("signin", "check-provider")
    assert (response.status_code, "cannot be reached" in response.text) == (503, True)
    assert "Use a local account" in response.text


@pytest.mark.parametrize("changes", [{"issuer": "https://another.test"}, {"authorization_endpoint": "ftp://localhost"}])
def test_a_discovery_document_of_another_issuer_or_without_tls_is_refused(client, provider, changes):
    provider.spoil[DISCOVERY] = lambda reply: reply | changes
    assert client.get("/sign-in/sso/").status_code == 502


def test_a_hospitals_own_authority_is_trusted_only_when_named(client, configure, tmp_path, monkeypatch, caplog):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    options = "-x509 -newkey rsa:2048 -nodes -keyout key -out ca -subj /CN=test -addext subjectAltName=DNS:localhost"
    subprocess.run(["openssl", "req", *options.split()], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca", tmp_path / "key")
    with running_provider(tls) as secured:
        configure(issuer=secured.url)
        assert client.get("/sign-in/sso/").status_code == 503
        assert "CCQA_OIDC_CA_FILE" in caplog.text
        configure(ca_file=str(tmp_path / "ca"))
        assert client.get("/sign-in/sso/")["Location"].startswith(f"{secured.url}/authorize?")


def test_after_signing_out_the_provider_is_told_to_ask_again(arrive, client):
    assert "prompt=" not in client.get("/sign-in/sso/")["Location"]
    arrive(browser=client)
    client.post("/sign-out/")
    assert "prompt=login&max_age=" in client.get("/sign-in/sso/")["Location"]
    assert client.cookies["ccqa_sso"]["max-age"]  # closing the browser does not undo it


def test_with_passwords_off_only_the_fallback_accounts_use_one(settings, ann, client):
    settings.CCQA_PASSWORD_SIGN_IN, settings.CCQA_FALLBACK_ACCOUNTS = False, ["rescue"]
    assert ['type="password"' in client.get(path).text for path in ("/sign-in/", "/sign-in/?local=1")] == [False, True]
    assert not is_in(ann.types_password().client)
    Person("rescue", "administrator").signed_in()


def test_a_local_account_is_moved_to_single_sign_on_and_back_by_command(arrive, ann, capsys):
    before = ann.signed_in()
    call_command("signin", "bind", "ann", subject="s-1")
    assert (is_in(before), is_in(ann.types_password().client)) == (False, False)
    through_provider = arrive().client
    assert through_provider.get("/patients/").status_code == 200
    with pytest.raises(CommandError, match="belongs to ann"):
        call_command("signin", "bind", Person("bob").name, subject="s-1")

    call_command("signin", "unbind", "ann")
    assert not is_in(through_provider)
    assert is_in(ann.types_password(password=capsys.readouterr().out.split()[-1]).client)
