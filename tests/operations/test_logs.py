import io
import json
import logging

import pytest
from django.core.exceptions import ImproperlyConfigured

from ccqa_site import environment, logs
from patients import access

MARKER = "penicillin"


@pytest.fixture
def lines(caplog):
    caplog.set_level(logging.INFO, "ccqa.requests")
    handler = logging.StreamHandler(text := io.StringIO())
    handler.setFormatter(logs.JsonLines())
    handler.addFilter(logs.RequestFilter())
    logging.root.addHandler(handler)
    yield lambda: [json.loads(line) for line in text.getvalue().splitlines()]
    logging.root.removeHandler(handler)


def test_a_failure_is_logged_by_id_and_route_without_its_text(browse, clinician, patient, lines, monkeypatch):
    def fail(*_, **__):
        raise ValueError(MARKER)

    client = browse(clinician)
    client.raise_request_exception = False
    monkeypatch.setattr(access, "open_record", fail)
    reply = client.get(f"/patients/{patient.public_id}/?q={MARKER}")
    error, served = lines()
    assert (error["error"], error["route"], served["status"]) == ("ValueError", "chart", 500)
    assert error["trace"][-1].endswith(" fail")
    assert error["request_id"] == served["request_id"] == reply["X-Request-ID"]
    assert MARKER not in str(lines())
    assert str(patient.public_id) not in str(lines())


def test_nothing_that_a_client_sends_reaches_the_log(client, db, lines):
    client.get(f"/{MARKER}", headers={"X-Request-ID": MARKER})
    client.get("/", headers={"Host": MARKER})
    client.generic(MARKER, "/")
    assert [line["status"] for line in lines() if "status" in line] == [404, 400, 302]
    assert "CCQA_ALLOWED_HOSTS" in str(lines())
    assert MARKER not in str(lines()).lower()


def test_a_proxys_request_id_is_kept(client, db):
    assert client.get("/sign-in/", headers={"X-Request-ID": "0f" * 16})["X-Request-ID"] == "0f" * 16


def test_a_setting_can_come_from_a_file(tmp_path, monkeypatch):
    file = tmp_path / "secret"
    monkeypatch.setenv("CCQA_PROBE_FILE", str(file))
    with pytest.raises(ImproperlyConfigured, match="cannot be read"):
        environment.text("CCQA_PROBE")
    file.write_text("\n")
    with pytest.raises(ImproperlyConfigured, match="is empty"):
        environment.text("CCQA_PROBE", "a default")
    file.write_text("hunter2\n")
    assert environment.text("CCQA_PROBE") == "hunter2"
    monkeypatch.setenv("CCQA_PROBE", "another")
    with pytest.raises(ImproperlyConfigured, match="Both"):
        environment.text("CCQA_PROBE")
