import json
import os
import subprocess
import sys
from ipaddress import ip_address, ip_network

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpResponse
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from ccqa_site import proxies
from ccqa_site.signin import provider_settings
from patients.roles import Role
from tests.conftest import ROOT
from tests.signin.people import logged

PRODUCTION = {"CCQA_HTTPS": "true", "CCQA_ALLOWED_HOSTS": "ccqa.hospital.test", "CCQA_TRUSTED_PROXIES": "127.0.0.1"}
OIDC = {"CCQA_OIDC_ISSUER": "https://id.hospital.test", "CCQA_OIDC_CLIENT_ID": "ccqa"}


def python(*arguments, **environment):
    inherited = {name: value for name, value in os.environ.items() if name == "CCQA_HOME" or "CCQA" not in name}
    environment = inherited | {"DJANGO_SETTINGS_MODULE": "ccqa_site.settings"} | environment
    return subprocess.run([sys.executable, *arguments], env=environment, cwd=ROOT, capture_output=True, text=True)


def setting(name, **environment):
    script = f"import json, ccqa_site.settings as s; print(json.dumps(getattr(s, {name!r}, None)))"
    return json.loads(python("-c", script, **environment).stdout)


def test_the_deployment_check_is_clean_with_the_documented_settings():
    result = python("manage.py", "check", "--deploy", "--fail-level", "WARNING", **PRODUCTION)
    assert (result.returncode, result.stdout) == (0, "System check identified no issues (0 silenced).\n"), result.stderr


def test_warnings_about_https_are_silenced_only_for_a_site_on_loopback():
    assert len(setting("SILENCED_SYSTEM_CHECKS")) == 4
    assert setting("SILENCED_SYSTEM_CHECKS", CCQA_ALLOWED_HOSTS="localhost,ccqa.hospital.test") is None


def test_https_brings_the_second_factor():
    assert [setting("CCQA_REQUIRE_SECOND_FACTOR", **each) for each in ({}, PRODUCTION)] == [False, True]


@pytest.mark.parametrize(
    "given",
    [
        {"CCQA_PASSWORD_SIGN_IN": "false"},
        {"CCQA_TRUSTED_PROXIES": "proxy"},
        {"CCQA_TIME_ZONE": "Helsinki"},
        {"DATABASE_URL": "postgresql://ccqa:se/cret@localhost/ccqa"},
    ],
)
def test_a_setting_that_cannot_be_meant_stops_the_start(given):
    result = python("manage.py", "check", **given)
    assert result.returncode == 1
    assert next(iter(given)) in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("ISSUER", "", "needs both"),
        ("ISSUER", "http://id.hospital.test", "https://"),
        ("ISSUER", "https://[", "https://"),
        ("CLIENT_SECRET_FILE", "no-such-file", "cannot be read"),
        ("CA_FILE", "no-such-file", "not a file"),
        ("GROUPS", "a=b", "not JSON"),
        ("GROUPS", '{"a": {"role": []}}', "nothing else"),
        ("GROUPS", '{"a": {"roles": "clinician"}}', "a list"),
        ("GROUPS", '{"a": {"roles": ["doctor"]}}', "unknown role 'doctor'"),
    ],
)
def test_a_mistake_about_the_provider_is_named(monkeypatch, name, value, message):
    for each in (OIDC | {f"CCQA_OIDC_{name}": value}).items():
        monkeypatch.setenv(*each)
    with pytest.raises(ImproperlyConfigured, match=message):
        provider_settings.provider_from_environment()


def test_the_providers_settings_are_read_from_variables_and_files(monkeypatch, tmp_path):
    (tmp_path / "secret").write_text("hush\n")
    more = {"CCQA_OIDC_CLIENT_SECRET_FILE": str(tmp_path / "secret"), "CCQA_OIDC_SCOPES": "profile,groups"}
    for each in (OIDC | more).items():
        monkeypatch.setenv(*each)
    provider = provider_settings.provider_from_environment()
    assert (provider.client_secret, provider.scopes) == ("hush", "openid profile groups")
    assert "hush" not in repr(provider)
    assert list(provider_settings.ROLES) == Role.values


@pytest.fixture
def behind_a_proxy(settings):
    settings.CCQA_TRUSTED_PROXIES = [ip_network("10.9.0.0/24")]
    settings.CCQA_HTTPS = True


@pytest.mark.parametrize(
    ("peer", "hops", "scheme", "seen"),
    [
        ("10.9.0.1", "10.1.1.1", "https", ("10.1.1.1", "https")),
        ("10.9.0.1", "10.1.1.1", "http", ("10.1.1.1", "http")),
        ("10.9.0.1", "10.6.6.6, 10.1.1.1:5000, 10.9.0.2", "", ("10.1.1.1", "https")),
        ("::ffff:10.9.0.1", "[fd00::1]:443", "http, HTTPS", ("fd00::1", "https")),
        ("10.9.0.1", "10.6.6.6, unknown", "https", ("10.9.0.1", "https")),
        ("10.1.1.1", "10.6.6.6", "https", ("10.1.1.1", "http")),
    ],
)
def test_forwarded_headers_count_only_from_a_trusted_proxy(behind_a_proxy, rf, peer, hops, scheme, seen):
    request = rf.get("/", REMOTE_ADDR=peer, headers={"X-Forwarded-For": hops, "X-Forwarded-Proto": scheme})
    proxies.forwarded(lambda _: HttpResponse())(request)
    assert (request.META["REMOTE_ADDR"], request.scheme) == seen


def test_nothing_that_a_client_puts_in_the_header_changes_its_address(behind_a_proxy):
    @examples(max_examples=50, derandomize=True, deadline=None)
    @given(st.text("0123456789af.:,[]% x") | st.ip_addresses().map(str))
    def check(claimed):
        proxy = ip_address("10.9.0.1")
        assert str(proxies.client_behind(proxy, f"{claimed}, 10.1.1.1")) == "10.1.1.1"
        assert len(str(proxies.client_behind(proxy, claimed))) <= 64

    check()


def test_the_audit_log_has_the_clients_address(behind_a_proxy, ann):
    ann.signed_in(REMOTE_ADDR="10.9.0.1", HTTP_X_FORWARDED_FOR="10.1.1.1")
    assert logged("sign_in", "address") == [("10.1.1.1",)]


def test_plain_http_is_redirected_except_for_probes(behind_a_proxy, settings, client, db):
    settings.SECURE_SSL_REDIRECT = True
    assert client.get("/sign-in/")["Location"] == "https://testserver/sign-in/"
    assert 301 not in [client.get(path).status_code for path in ("/healthz", "/readyz", "/metrics")]
    settings.CCQA_TRUSTED_PROXIES = []
    assert client.get("/sign-in/").status_code == 200
