"""Each view, hit, question, label and export logs who, which patient, what, why, when and from where."""

import pytest
from django.db import DatabaseError, connection
from django.utils import timezone

from patients import access, audit
from patients.audit import SYSTEM, Actor, Channel
from patients.audit.chain import triggers, verifier
from qa.answers.models import Job
from qa.review.models import Task
from qa.review.projects import ProjectPlan, create_project
from tests import factories
from tests.auditing import new_rows
from tests.registry import helpers

ADDRESS = "127.0.0.7"


def facts(rows, action):
    return {(r.username, r.patient_id, r.basis, r.address, r.channel) for r in rows if r.action == action and r.basis}


def test_a_view_a_hit_and_a_question(browse, clinician, patient, reader):
    client, chart, start = browse(clinician), f"/patients/{patient.public_id}/", timezone.now()
    client.defaults["REMOTE_ADDR"] = ADDRESS
    factories.patient("P2", "Nothing of note.")
    with new_rows() as rows:
        client.get(chart)
        client.post("/search/", {"search": "penicillin"})
        client.post(f"{chart}ask/", {"text": "Is she allergic to penicillin?"})
        factories.drain()
        client.get(f"{chart}questions/{Job.objects.get().public_id}/")
    for action in ("view_record", "search_records", "ask", "view_answer"):
        assert facts(rows, action) == {("clinician", patient.public_id, "care unit", ADDRESS, "page")}, action
    assert all(start <= row.at <= timezone.now() and "penicillin" not in row.subject for row in rows)


def test_a_label(browse, curator, patient):
    annotators = [factories.user(name, "annotator", "Elsewhere") for name in ("ann", "bob")]
    create_project(curator, ProjectPlan("Sides", [patient.public_id], annotators, keys=["CQ3"]))
    task = Task.objects.get(annotator=annotators[0])
    with new_rows() as rows:
        browse(Actor(annotators[0])).post(f"/annotation/{task.public_id}/", {"value": "Left"})
    assert Task.objects.get(pk=task.pk).value == "Left"
    assert facts(rows, "save_label") == {("ann", patient.public_id, "assigned task", "127.0.0.1", "page")}


def test_a_batch_and_its_export_log_each_patient(browse, clinician, reader):
    patients = helpers.many(3)
    with new_rows() as rows:
        table = helpers.run_table(Actor(clinician.user, ADDRESS), patients)
        response = browse(clinician).get(f"/registry/{table.public_id}/export/", {"format": "csv"})
        assert b"M2" in b"".join(response.streaming_content)
    ids = [patient.public_id for patient in patients]
    assert facts(rows, "ask") == {("clinician", each, "care unit", ADDRESS, "worker") for each in ids}
    assert facts(rows, "export_table") == {("clinician", each, "care unit", "127.0.0.1", "page") for each in ids}


def test_a_command_and_a_token_are_told_from_a_page(clinician, patient):
    with new_rows() as rows:
        access.open_patient(SYSTEM, patient.public_id, "view_record")
        access.open_patient(Actor(clinician.user, ADDRESS, Channel.API, "t1"), patient.public_id, "view_record")
    assert [(row.username, row.basis, row.channel, row.token) for row in rows] == [
        ("system", "command line", "command", ""),
        ("clinician", "care unit", "api", "t1"),
    ]


@pytest.mark.parametrize("subject", ["x" * 500, "a\0b", "\ud800", "äö 😀"], ids=["long", "null", "surrogate", "emoji"])
def test_any_subject_is_written_and_verifies(db, subject):
    audit.record(Actor(None, "f" * 200), "add_model", subject=subject)
    verdict = verifier.verify()
    assert (verdict.rows, verdict.problems) == (1, [])


@pytest.mark.parametrize("page", ["/patients/", "/patients/{}/", "/patients/{}/summary/"])
def test_nothing_is_shown_if_the_log_cannot_be_written(browse, clinician, model, page):
    def no_room(execute, statement, *arguments):
        if statement.startswith(f'INSERT INTO "{triggers.TABLE}"'):
            raise DatabaseError("The disk is full.")
        return execute(statement, *arguments)

    patient, client = factories.patient("X-4711"), browse(clinician)
    assert "X-4711" in client.get(page.format(patient.public_id)).text
    client.raise_request_exception = False
    with connection.execute_wrapper(no_room):
        response = client.get(page.format(patient.public_id))
    assert response.status_code >= 500
    assert not any(text in response.text for text in ("X-4711", "penicillin"))
