"""What can be checked of docker/ with no container engine."""

import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from ipaddress import ip_network
from urllib.parse import urlsplit

import pytest
import requests
import yaml
from django.core.management import get_commands, load_command_class

from patients.models import AuditEvent
from tests.conftest import ROOT
from tests.system.installation import wait_until


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    copy = tmp_path_factory.mktemp("docker")
    for file in (ROOT / "docker").iterdir():
        if file.is_file() and file.name not in (".env", "site.env"):
            shutil.copy(file, copy)
    subprocess.run([copy / "prepare", "localhost"], check=True, capture_output=True)
    return copy


@pytest.fixture(scope="module")
def compose(folder):
    return yaml.safe_load((folder / "compose.yaml").read_text())


def program(name):
    return shutil.which(name, path=f"{ROOT}/.cache/docker-tools/bin:{os.environ['PATH']}:/usr/sbin") or pytest.skip(
        f"{name} is not installed. Run: make docker-tools"
    )


def test_prepare_makes_every_secret_once(folder, compose):
    before = {name: (folder / secret["file"]).read_text() for name, secret in compose["secrets"].items()}
    subprocess.run([folder / "prepare", "localhost"], check=True, capture_output=True)
    assert before == {name: (folder / "secrets" / name).read_text() for name in before}
    assert urlsplit(before["database_url"]).password == before["database_password"].strip()
    assert f"requirepass {urlsplit(before['broker_url']).password}\n" in before["redis_conf"]
    assert (folder / "secrets").stat().st_mode & 0o077 == 0


def test_only_the_proxy_is_reachable_and_nothing_runs_as_root(folder, compose):
    services, networks = compose["services"], compose["networks"]
    outward = {
        name for name, each in services.items() if not all(networks[n].get("internal") for n in each["networks"])
    }
    assert outward == {"proxy", "ccqa"}
    assert [name for name, each in services.items() if "ports" in each] == ["proxy"]
    assert "\nUSER 10001" in (folder / "Dockerfile").read_text()
    for name, service in services.items():
        assert service["image"].startswith("ccqa:") or service["user"] not in ("root", "0"), name
        assert service["restart"] == "no" or "healthcheck" in service, name
        assert set(re.findall(r"/run/secrets/(\w+)", str(service))) <= set(service["secrets"]), name


def test_the_services_run_commands_that_exist(compose):
    ours = [each["command"] for each in compose["services"].values() if each["image"].startswith("ccqa:")]
    for name, *arguments in [*ours, compose["services"]["worker"]["healthcheck"]["test"][2:]]:
        load_command_class(get_commands()[name], name).create_parser("ccqa", name).parse_args(arguments)


def test_compose_accepts_the_files(folder):
    (folder / "secrets" / "oidc_client_secret").write_text("secret")
    files = [f"--file=compose{part}.yaml" for part in ("", ".gpu", ".sso")]
    command = [program("docker-compose"), *files, "--profile=commands", "config", "--format", "json"]
    services = json.loads(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout)["services"]
    assert (services["worker"]["image"], services["web"]["image"]) == ("ccqa:cuda", "ccqa:cpu")
    assert all(services["ccqa"][key] == services["worker"][key] for key in ("image", "deploy"))
    assert set(services["web"]["networks"]) == {"front", "back", "outside"}
    assert services["web"]["environment"]["CCQA_ALLOWED_HOSTS"] == "localhost"


@contextmanager
def proxy(folder, web_port):
    """The real configuration, with only its addresses and paths changed."""
    with ExitStack() as stack:
        https, http = (stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in "ab")
    config = (folder / "nginx.conf").read_text()
    for old, new in {
        "/tmp/": f"{folder}/",
        "/dev/stdout": f"{folder}/access.log",
        "/run/secrets": f"{folder}/secrets",
        "listen 8443": f"listen 127.0.0.1:{https}",
        "listen 8080": f"listen 127.0.0.1:{http}",
        "web:8000": f"127.0.0.1:{web_port}",
        "resolver 127.0.0.11 valid=10s;": "",
    }.items():
        assert old in config
        config = config.replace(old, new)
    # As root it looks up a group "nobody", which Debian lacks.
    (folder / "here.conf").write_text("user root;\n" * (os.geteuid() == 0) + config)
    command = [program("nginx"), "-e", "stderr", "-c", folder / "here.conf", "-g", "daemon off; master_process off;"]
    server = subprocess.Popen(command)
    try:
        wait_until(lambda: server.poll() is not None or (folder / "nginx.pid").exists())
        assert server.poll() is None
        yield f"https://localhost:{https}", f"http://localhost:{http}"
    finally:
        server.terminate()
        server.wait(60)


def test_a_clinician_signs_in_through_the_proxy(folder, live_server, clinician, settings):
    settings.CCQA_HTTPS = settings.SECURE_SSL_REDIRECT = settings.SESSION_COOKIE_SECURE = True
    settings.CCQA_TRUSTED_PROXIES = [ip_network("127.0.0.1")]
    clinician.user.set_password("a long enough password")
    clinician.user.save()
    with proxy(folder, live_server.thread.port) as (secure, plain), requests.Session() as browser:
        browser.trust_env, browser.verify = False, str(folder / "secrets" / "tls_certificate")
        browser.headers.update({"Origin": secure, "X-Forwarded-For": "192.0.2.7"})
        assert browser.get(f"{plain}/a", allow_redirects=False).headers["Location"] == "https://localhost/a"
        browser.get(f"{secure}/sign-in/?penicillin")
        form = {"username": "clinician", "password": "a long enough password"}
        page = browser.post(f"{secure}/sign-in/", form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})
        assert (page.status_code, page.url) == (200, f"{secure}/patients/")
        assert browser.get(f"{secure}/metrics").status_code == 403
    log = (folder / "access.log").read_text()
    assert page.headers["X-Request-ID"] in [json.loads(line)["request_id"] for line in log.splitlines()]
    assert "penicillin" not in log
    assert set(AuditEvent.objects.filter(username="clinician").values_list("address", flat=True)) == {"127.0.0.1"}
