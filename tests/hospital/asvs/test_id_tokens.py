"""What tests/signin leaves out of the talk with an identity provider."""

import json
import time
from base64 import urlsafe_b64encode
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.test import Client
from joserfc import jwt
from joserfc.jwk import OctKey, RSAKey

from tests.signin.people import is_in


@pytest.fixture
def arrive(provider, settings, db):
    provider.spoil.clear()
    settings.CCQA_OIDC = provider.register("http://testserver/sign-in/sso/callback/")

    def with_token(make):
        """`make` gets the true token and the whole reply, and gives the token to send."""
        provider.spoil["/token"] = lambda reply: (
            reply | {"id_token": make(jwt.decode(reply["id_token"], provider.store.key), reply)}
        )
        browser = Client()
        return browser.get(provider.answers(browser.get("/sign-in/sso/")["Location"], sub="s-1"), follow=True)

    yield with_token
    provider.spoil.clear()


def unsigned(claims):
    parts = (urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in ({"alg": "none"}, claims))
    return "{}.{}.".format(*parts)


def test_a_token_that_is_unsigned_or_signed_with_a_shared_secret_is_refused(arrive, provider):
    offered = {"id_token_signing_alg_values_supported": ["RS256", "HS256", "none"]}
    provider.spoil["/.well-known/openid-configuration"] = lambda reply: reply | offered
    secret = OctKey.import_key(provider.store.client.secret)
    assert arrive(lambda token, _: unsigned(token.claims)).status_code == 502
    assert arrive(lambda token, _: jwt.encode({"alg": "HS256"}, token.claims, secret)).status_code == 502
    assert is_in(arrive(lambda _, reply: reply["id_token"]).client)


def test_a_key_that_the_token_brings_along_does_not_count(arrive):
    key = RSAKey.generate_key(2048)
    header = {"alg": "RS256", "jwk": key.as_dict(private=False)}
    assert arrive(lambda token, _: jwt.encode(header, token.claims, key)).status_code == 502


@pytest.mark.parametrize(("claim", "seconds"), [("exp", -600), ("nbf", 600)])
def test_a_token_outside_its_time_is_refused(arrive, provider, claim, seconds):
    changes = {claim: int(time.time()) + seconds}
    assert arrive(lambda _, reply: provider.with_claims(reply, **changes)["id_token"]).status_code == 502


def test_the_providers_tokens_reach_no_browser_and_open_no_api(arrive, provider):
    given = []
    page = arrive(lambda _, reply: given.extend([reply["access_token"], reply["id_token"]]) or reply["id_token"])
    assert is_in(page.client)
    for token in given:
        assert token not in f"{page.text} {page.redirect_chain} {page.client.cookies}"
        assert Client().get("/api/v1/token", headers={"Authorization": f"Bearer {token}"}).status_code == 401
    assert arrive(lambda _, reply: reply["access_token"]).status_code == 502


def test_each_sign_in_has_its_own_state_nonce_and_challenge(arrive, client):
    asked = [dict(parse_qsl(urlsplit(client.get("/sign-in/sso/")["Location"]).query)) for _ in range(2)]
    assert {(each["response_type"], each["code_challenge_method"]) for each in asked} == {("code", "S256")}
    values = {each[name] for each in asked for name in ("state", "nonce", "code_challenge")}
    assert [len(value) >= 20 for value in values] == [True] * 6
