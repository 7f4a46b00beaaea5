import re
import uuid

import pytest
from django.db import OperationalError
from openapi_spec_validator import validate

from ccqa_site.api.application import openapi_document
from patients import audit
from tests.api.helpers import Caller, failure, logged


def operations(patient_id):
    for path, methods in openapi_document()["paths"].items():
        path = path.replace("{patient_id}", str(patient_id)).replace("{run_id}", "1")
        for method, operation in methods.items():
            yield method, re.sub(r"\{\w+\}", str(uuid.uuid4()), path), operation


def test_the_document_is_valid_and_the_reference_lists_it_all(client, db):
    validate(client.get("/api/v1/openapi.json").json())
    page = client.get("/api/v1/").text
    assert all(f'id="{operation["operationId"]}"' in page for _, _, operation in operations(None))
    assert set(re.findall(r'href="#(\w+)"', page)) <= set(re.findall(r'id="(\w+)"', page))
    assert "://" not in page


def test_every_route_wants_a_token_with_its_scope_and_takes_no_session(browse, curator, patient):
    client, guess = browse(curator), Caller(secret="ccqa_guess")
    callers = {scope: Caller(curator, [scope]) for scope in ("launches:write", "flags:write")}
    for method, path, operation in operations(patient.public_id):
        for each in (client, guess.client):
            response = each.generic(method, path)
            assert "Bearer" in failure(response, 401)
            assert response["Cache-Control"] == "no-store"
        if scope := operation.get("x-scope"):
            other = next(caller for held, caller in callers.items() if held != scope)
            assert scope in failure(other.client.generic(method, path), 403)
    assert ("not_signed_in", patient.public_id) in logged(allowed=False, username="")


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("POST", "/patients/find", "{", 400),
        ("POST", "/patients/find", "[" * 100_000, 400),
        ("POST", "/patients/find", '{"identifier": "\\ud800"}', 400),
        ("POST", "/patients/find", "[]", 422),
        ("POST", "/patients/find", "", 422),
        ("POST", "/patients/find", " " * 3_000_000, 413),
        ("GET", "/patients/find", "", 405),
        ("POST", "/openapi.json", "", 405),
        ("POST", "/patients/find/", "", 404),
        ("GET", "/patients/P1/questions", "", 404),
        ("GET", "/labels?key=%00", "", 422),
    ],
    ids=lambda value: str(value)[:20],
)
def test_every_failure_has_one_shape(curator, method, path, body, status):
    assert failure(Caller(curator).client.generic(method, f"/api/v1{path}", body, "application/json"), status)


@pytest.mark.parametrize(("error", "status"), [(OperationalError("database is locked"), 503), (KeyError("P1"), 500)])
def test_nothing_is_shown_if_the_log_cannot_be_written(clinician, patient, monkeypatch, error, status):
    caller = Caller(clinician)

    def fail(*args, **kwargs):
        raise error

    monkeypatch.setattr(audit, "record", fail)
    assert "P1" not in failure(caller.post("/patients/find", {"identifier": "P1"}), status)


def test_the_standard_questions_are_listed(clinician):
    breast = Caller(clinician).get("/question-sets").json()["items"][0]
    assert "Left" in next(each for each in breast["questions"] if each["key"] == "CQ3")["options"]
