"""The proxy that is shipped, and the files that hold secrets."""

import socket
import ssl
import subprocess
from urllib.parse import urlsplit

import pytest
import requests

from ccqa_site import home
from tests.operations.test_docker import folder, proxy  # noqa: F401


@pytest.fixture
def addresses(folder):  # noqa: F811
    with socket.socket() as no_application:
        no_application.bind(("127.0.0.1", 0))
        with proxy(folder, no_application.getsockname()[1]) as both:
            yield both


def test_the_proxy_speaks_only_current_tls_with_strong_ciphers(addresses, folder):  # noqa: F811
    def agreed(newest, ciphers):
        context = ssl.create_default_context(cafile=folder / "secrets" / "tls_certificate")
        context.minimum_version, context.maximum_version = ssl.TLSVersion.MINIMUM_SUPPORTED, newest
        context.set_ciphers(f"{ciphers}:@SECLEVEL=0")
        with socket.create_connection(("127.0.0.1", urlsplit(addresses[0]).port)) as plain:
            try:
                with context.wrap_socket(plain, server_hostname="localhost") as secured:
                    return secured.version()
            except ssl.SSLError as error:
                return error.reason

    assert agreed(ssl.TLSVersion.MAXIMUM_SUPPORTED, "ALL") == "TLSv1.3"
    assert agreed(ssl.TLSVersion.TLSv1_2, "ALL") == "TLSv1.2"
    assert "HANDSHAKE_FAILURE" in agreed(ssl.TLSVersion.TLSv1_2, "ALL:!AESGCM:!CHACHA20")
    with pytest.warns(DeprecationWarning):
        assert "PROTOCOL_VERSION" in agreed(ssl.TLSVersion.TLSv1_1, "ALL")


def test_the_proxy_does_not_redirect_a_program_from_plain_http(addresses):
    with requests.Session() as client:
        client.trust_env = False
        replies = [client.get(addresses[1] + path, allow_redirects=False) for path in ("/api/v1/", "/api/v1/token")]
    assert [each.status_code for each in replies] == [308, 403]


def test_the_services_passwords_are_made_anew_for_each_site(folder):  # noqa: F811
    files = [folder / "secrets" / f"{name}_password" for name in ("postgres", "database", "redis")]
    earlier = [each.read_text() for each in files]
    for each in files:
        each.unlink()
    subprocess.run([folder / "prepare", "localhost"], check=True, capture_output=True)
    assert [len(each.strip()) for each in {*earlier, *(each.read_text() for each in files)}] == [48] * 6


def test_only_their_owner_can_read_the_home_and_the_key(db, settings, tmp_path, monkeypatch):
    monkeypatch.delenv("CCQA_SECRET_KEY", raising=False)
    monkeypatch.setattr(home, "call_command", lambda *_, **__: None)
    settings.CCQA_HOME, settings.SECRET_KEY = tmp_path / "home", settings.SECRET_KEY
    settings.SECRET_KEY_FILE = settings.CCQA_HOME / "secret_key"
    home.create_or_upgrade()
    assert [each.stat().st_mode & 0o077 for each in (settings.CCQA_HOME, settings.SECRET_KEY_FILE)] == [0, 0]
