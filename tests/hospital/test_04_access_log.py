"""An officer exports a patient's log. Rows cannot be changed, tampering shows, and they outlive an erasure."""

import datetime as dt
import io
import json
import re

import pytest
from django.core.management import CommandError, call_command
from django.db import IntegrityError, connection

from patients import access, audit
from patients.access import emergencies
from patients.audit import SYSTEM, Actor, views
from patients.audit.chain import anchor, log_writer, triggers, verifier
from patients.models import AuditEvent
from patients.privacy.erasure import erase_patient
from patients.privacy.readmission import readmit_patient
from tests import factories
from tests.auditing import new_rows, sql, tamper
from tests.registry.helpers import csv_rows

COPY_OF_ROW_2 = (
    "INSERT INTO {log} (at, username, address, channel, token, action, allowed, basis, subject, signature, link) "
    "SELECT at, 'ann', address, channel, token, action, allowed, basis, subject, signature, '' FROM {log} "
    "WHERE position = 2"
)


@pytest.fixture(autouse=True)
def own_head_file(settings, tmp_path):
    settings.CCQA_AUDIT_HEAD = tmp_path / "audit_head"


@pytest.fixture
def officer(db):
    return Actor(factories.user("officer", "privacy_officer", "Privacy"))


@pytest.fixture
def write(db, django_capture_on_commit_callbacks):
    def rows(count):
        for number in range(count):
            with django_capture_on_commit_callbacks(execute=True):
                audit.record(SYSTEM, "use_model", subject=number)

    return rows


def command(*arguments):
    call_command("audit_log", *map(str, arguments), "--json", stdout=(output := io.StringIO()))
    return json.loads(output.getvalue())


def exported(client, address, **query):
    return csv_rows(b"".join(client.get(address, {"format": "csv", **query}).streaming_content))


def view_at(monkeypatch, actor, patient, moment):
    with monkeypatch.context() as patch:
        patch.setattr(AuditEvent._meta.get_field("at"), "get_default", lambda: dt.datetime.fromisoformat(moment))
        access.open_patient(actor, patient.public_id, "view_record", subject=moment)


def test_one_patients_log_for_a_period(browse, officer, clinician, patient, monkeypatch, settings):
    settings.TIME_ZONE = "Europe/Helsinki"
    moments = ["2024-02-29T21:59Z", "2024-02-29T22:00Z", "2024-03-31T20:59Z", "2024-03-31T21:00Z"]
    for moment in moments:
        view_at(monkeypatch, clinician, patient, moment)
    view_at(monkeypatch, clinician, factories.patient("P2"), "2024-03-15T12:00Z")
    client, march = browse(officer), {"since": "2024-03-01", "until": "2024-03-31"}
    with new_rows() as looks:
        address = client.post("/oversight/log/", {"identifier": "P1"}).url
        page, rows = client.get(address, march).text, exported(client, address, **march)
    assert [moment in page for moment in moments] == [False, True, True, False]
    assert "penicillin" not in page
    assert [(row["at"], row["username"], row["basis"], row["identifier"]) for row in rows] == [
        ("2024-03-01T00:00:00.000+02:00", "clinician", "care unit", "P1"),
        ("2024-03-31T23:59:00.000+03:00", "clinician", "care unit", "P1"),
    ]
    assert [(row.action, row.username, row.basis) for row in looks if row.patient_id == patient.public_id] == [
        (action, "officer", "oversight") for action in ("find_patient_log", "view_audit_log", "export_audit_log")
    ]
    assert [row["subject"] for row in command("P1", "--since", "2024-03-01", "--until", "2024-03-31")] == moments[1:3]


def test_the_export_gives_an_emergencys_reason_as_text(browse, officer, stranger, patient):
    emergencies.open_in_emergency(stranger, "P1", "=SUM(A1:A9) bleeding")
    access.open_record(stranger, patient.public_id, "view_record")
    rows = exported(browse(officer), "/oversight/log/users/", name="stranger")
    assert [(row["identifier"], row["emergency_reason"]) for row in rows] == [("P1", "'=SUM(A1:A9) bleeding")] * 2


def test_reading_the_refusals_is_logged_for_each_patient_named(browse, officer, stranger, patient):
    browse(stranger).get(f"/patients/{patient.public_id}/")
    client = browse(officer)
    with new_rows() as looks:
        assert ">stranger<" in client.get("/oversight/log/refusals/").text
    assert [(row.patient_id, row.basis) for row in looks] == [(None, ""), (patient.public_id, "oversight")]


def test_pages_and_the_export_skip_no_row(browse, officer, patient, monkeypatch):
    monkeypatch.setattr(views, "PAGE_SIZE", 4)
    monkeypatch.setattr("patients.audit.entries._ROWS_AT_ONCE", 4)
    for number in range(10):
        audit.record(SYSTEM, "view_record", patient.public_id, subject=f"n{number}n")
    client, address, seen, query = browse(officer), f"/oversight/log/patients/{patient.public_id}/", [], ""
    while query is not None:
        page = client.get(address + query).text
        seen += re.findall(r">n(\d)n<", page)
        query = next(iter(re.findall(r'href="(\?before=\d+)"', page)), None)
    assert "".join(seen) == "9876543210"
    assert [row["subject"] for row in exported(client, address)][1:11] == [f"n{number}n" for number in range(10)]


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("since=2024-02-30", "valid date"),
        ("since=2024-02-02&until=2024-02-01&format=csv", "ends before it begins"),
        ("since=0001-01-01&until=9999-12-31&before=99999999999999999999999", "no such rows"),
        ("until=0001-01-01", "no such rows"),
    ],
)
def test_an_odd_period_gets_a_message(browse, officer, query, said):
    assert said in browse(officer).get(f"/oversight/log/refusals/?{query}").text


def test_an_erased_patients_log_is_found_by_the_identifier(browse, officer, clinician, patient):
    access.open_patient(clinician, patient.public_id, "view_record")
    erase_patient(officer, patient.public_id, "Request 12")
    client = browse(officer)
    page = client.post("/oversight/log/", {"identifier": "P1"}, follow=True).text
    assert all(text in page for text in ("An erased patient", "Read the record", ">clinician<"))
    readmit_patient(officer, patient.public_id, "Treated here again")
    again = factories.patient()
    assert "Several patients have had" in client.post("/oversight/log/", {"identifier": "P1"}).text
    assert {row["patient_id"] for row in command("P1")} == {str(patient.public_id), str(again.public_id)}
    assert command("--verify")["intact"]


def test_the_database_refuses_to_change_a_row(write):
    write(2)
    vendors_own = {
        "sqlite": "INSERT OR REPLACE INTO {log} SELECT * FROM {log}",
        "postgresql": "TRUNCATE {log}",
    }
    for statement in (
        "UPDATE {log} SET username = 'ann'",
        "UPDATE {log} SET position = NULL",
        "DELETE FROM {log}",
        vendors_own[connection.vendor],
    ):
        with pytest.raises(IntegrityError, match="cannot be changed"):
            sql(statement)
    assert command("--verify") | {"head": ""} == {
        "intact": True,
        "rows": 2,
        "head": "",
        "anchored": str(anchor.read()),
        "problems": [],
    }


def test_a_change_to_any_column_shows(clinician, patient):
    access.open_patient(clinician, patient.public_id, "view_record")
    log_writer.link_waiting()
    row = AuditEvent.objects.latest("position")
    other = {"at": "'2020-01-01 00:00:00'", "user_id": "0", "allowed": "FALSE", "patient_id": "NULL"}
    for column in {field.column for field in AuditEvent._meta.fields} - {"id", "position"}:
        tamper(f"UPDATE {{log}} SET {column} = {other.get(column, repr('x'))} WHERE id = {row.pk}")
        assert [f"Row {row.position} " in problem for problem in verifier.verify().problems] == [True], column
        tamper(f"DELETE FROM {{log}} WHERE id = {row.pk}")
        AuditEvent.objects.bulk_create([row])
    assert verifier.verify().problems == []


@pytest.mark.parametrize(
    ("statements", "said"),
    [
        (["DELETE FROM {log} WHERE position = 1"], "Row 1 is missing"),
        (["DELETE FROM {log} WHERE position IN (2, 3)"], "Rows 2 to 3 are missing"),
        (["DELETE FROM {log} WHERE position > 3"], "Row 5 was once the newest"),
        (["DELETE FROM {log}"], "Row 5 was once the newest"),
        (["DELETE FROM {log} WHERE position = 4", "UPDATE {log} SET position = 4 WHERE position = 5"], "not follow"),
        (["DELETE FROM {log} WHERE position = 4", "UPDATE {log} SET position = NULL WHERE position = 5"], "been cut"),
        ([COPY_OF_ROW_2], "changed or forged"),
    ],
)
def test_removing_or_adding_rows_shows_also_after_more_are_written(write, statements, said):
    write(5)
    tamper(*statements)
    assert said in " ".join(verifier.verify().problems)
    write(7)
    with pytest.raises(CommandError, match="not as it was written"):
        command("--verify")


def test_a_head_kept_elsewhere_shows_a_cut_when_the_file_is_gone_too(write):
    write(5)
    kept = command("--head")["head"]
    assert command("--verify", "--against", kept)["intact"]
    tamper("DELETE FROM {log} WHERE position > 3")
    anchor.forget()
    assert command("--verify")["anchored"] is None
    with pytest.raises(CommandError, match="not as it was written"):
        command("--verify", "--against", kept)


def test_resetting_the_head_leaves_a_row(write):
    write(5)
    lost = str(anchor.read())
    tamper("DELETE FROM {log} WHERE position > 3")
    assert command("--reset-head") == {"given_up": lost}
    assert command("--verify")["intact"]
    assert [(row["action"], row["subject"]) for row in command("--changes")] == [("reset_audit_head", lost)]


def test_rows_verify_under_an_earlier_key_that_the_site_names(write, settings):
    write(2)
    old, settings.SECRET_KEY = settings.SECRET_KEY, "a new key"
    write(1)
    assert len(verifier.verify().problems) == 2
    settings.SECRET_KEY_FALLBACKS = [old]
    assert verifier.verify().problems == []


def test_the_page_checks_the_log(browse, officer, write):
    client = browse(officer)
    write(1)
    assert "are intact" in client.post("/oversight/log/integrity/", {"head": str(anchor.read())}).text
    assert "A head is a number" in client.post("/oversight/log/integrity/", {"head": "7"}).text
    triggers.remove(connection)
    assert "triggers that protect the log are missing" in client.post("/oversight/log/integrity/").text
