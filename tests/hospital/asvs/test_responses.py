"""Headers, cookies and methods, with the settings for HTTPS."""

import logging
import re

import pytest
from django.conf import settings as configured
from django.test import Client

from ccqa_site import logs
from patients import access
from tests.api.helpers import Caller, failure
from tests.signin.people import is_in

PROBES = ("/healthz", "/readyz", "/metrics")
OTHERS = ("/sign-in/", "/patients/", "/no-such-page/", "/api/v1/token", "/static/ccqa/site.js", "/static/ccqa/icon.svg")


def test_every_kind_of_response_has_the_protective_headers(over_https):
    responses = [over_https.get(path, headers={"Origin": "https://another.test"}) for path in (*PROBES, *OTHERS)]
    responses.append(Client(headers={"X-Forwarded-Proto": "http"}).get("/sign-in/"))
    assert {each.status_code for each in responses} >= {200, 301, 302, 401, 403, 404}
    for response in responses:
        policy = set(response["Content-Security-Policy"].split("; "))
        assert policy >= {"default-src 'self'", "object-src 'none'", "base-uri 'none'", "frame-ancestors 'none'"}
        assert (response["X-Content-Type-Options"], response["Referrer-Policy"]) == ("nosniff", "same-origin")
        assert "Access-Control-Allow-Origin" not in response
        assert re.fullmatch(r"application/json|.*; charset=\"?utf-8\"?", response["Content-Type"])


def test_only_static_files_may_be_cached(over_https):
    paths = (*PROBES, *OTHERS, "/static/missing.js")
    cached = [path for path in paths if over_https.get(path)["Cache-Control"] != "no-store"]
    assert cached == ["/static/ccqa/site.js", "/static/ccqa/icon.svg"]


def test_browsers_are_held_to_https_for_a_year(over_https):
    policies = {over_https.get(path)["Strict-Transport-Security"] for path in OTHERS}
    assert policies == {"max-age=31536000; includeSubDomains; preload"}


def test_plain_http_redirects_a_browser_and_refuses_a_program(production, clinician):
    plain, caller = {"X-Forwarded-Proto": "http"}, Caller(clinician)
    for page in ("/patients/", "/api/v1/"):
        assert Client().get(page, headers=plain)["Location"] == f"https://testserver{page}"
    assert "not encrypted" in failure(caller.client.get("/api/v1/token", headers=plain), 403)
    assert caller.client.get("/api/v1/token", headers={"X-Forwarded-Proto": "https"}).status_code == 200


def test_cookies_are_for_this_host_and_https_alone(over_https, ann):
    over_https.get("/sign-in/")
    over_https.post("/language/", {"language": "fi"})
    page = ann.types_password(over_https).client.get("/patients/")
    assert "Potilaat" in page.text
    cookies = over_https.cookies
    assert set(cookies) == {f"__Host-{name}" for name in ("sessionid", "csrftoken", "django_language", "ccqa_browser")}
    flags = {(each["secure"], each["samesite"], each["path"], each["domain"]) for each in cookies.values()}
    assert flags == {(True, "Lax", "/", "")}
    assert [name for name, each in cookies.items() if not each["httponly"]] == ["__Host-csrftoken"]
    assert cookies["__Host-sessionid"].value not in page.text
    assert over_https.post("/sign-out/").cookies["__Host-sessionid"]["max-age"] == 0


def test_a_cookie_that_another_host_could_have_set_is_ignored(over_https, ann):
    assert is_in(ann.types_password(over_https).client)
    over_https.cookies["sessionid"] = over_https.cookies.pop("__Host-sessionid").value
    assert not is_in(over_https)


def test_trace_is_refused(over_https):
    responses = [over_https.trace(path) for path in (*PROBES, *OTHERS)]
    assert {(each.status_code, each.content) for each in responses} == {(405, b"")}


@pytest.mark.parametrize(
    "path", ["/static/", "/static/ccqa/", "/static/../manage.py", "/manage.py", "/.git/HEAD", "/static/../.git/HEAD"]
)
def test_no_folder_is_listed_and_no_other_file_is_served(browse, clinician, path):
    assert browse(clinician).get(path, follow=True).status_code == 404


def test_a_failure_shows_nothing_of_the_inside(browse, clinician, patient, monkeypatch):
    def fail(*_, **__):
        raise ValueError(f"SELECT {configured.SECRET_KEY}")

    client = browse(clinician)
    client.raise_request_exception = False
    monkeypatch.setattr(access, "open_record", fail)
    page = client.get(f"/patients/{patient.public_id}/")
    assert page.status_code == 500
    assert not re.search(r"SELECT|ValueError|Traceback|\.py|penicillin", page.text)


def test_switching_the_language_leads_only_to_this_site(client, db):
    assert client.post("/language/", {"language": "fi", "next": "https://another.test/"})["Location"] == "/"


def test_a_value_in_the_address_does_not_stand_in_for_the_forms(ann):
    assert not is_in(Client().post(f"/sign-in/?password={ann.password}", {"username": "ann"}).client)


@pytest.mark.parametrize("formatter", [logs.WithoutErrorText("%(asctime)s %(message)s"), logs.JsonLines()])
def test_a_log_entry_is_one_line_with_its_time_in_utc(formatter):
    record = logging.LogRecord("x", logging.WARNING, "", 0, "Failed: %s", ("a\nb\rc\x1b[2K\u2028ä",), None)
    record.created = 86400.5
    line = formatter.format(record)
    assert line.isprintable()
    assert "1970-01-02T00:00:00.500+00:00" in line
