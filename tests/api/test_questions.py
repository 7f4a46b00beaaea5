import io
import json
import threading

import pytest
from django.core.management import call_command
from django.db import connection

from patients.models import Grant
from patients.records import documents
from qa.answers.models import Job
from qa.facts.models import Case
from qa.review import review_queue
from qa.review.models import Notice
from qa.review.verifications import Decision
from tests import factories
from tests.api.helpers import Caller, failure, logged


@pytest.fixture
def caller(clinician, reader):
    reader.favours = ["Left"]
    return Caller(clinician)


def test_a_patient_is_found_and_an_outsider_learns_nothing(caller, stranger, patient):
    found = caller.post("/patients/find", {"identifier": " P1 "}).json()
    assert (found["id"], found["documents"]) == (str(patient.public_id), 1)
    outsider = Caller(stranger)
    foreign, unknown = (outsider.post("/patients/find", {"identifier": each}) for each in ("P1", "P2"))
    assert failure(foreign, 404) == failure(unknown, 404)
    assert logged(allowed=False) == [("find_patient", patient.public_id), ("find_patient", None)]


def test_an_ambiguous_identifier_needs_its_source(caller, patient):
    factories.load([{"patient_id": "P1", "text": "Another person."}], source="clinic")
    assert "clinic, hospital. Give the source." in failure(caller.post("/patients/find", {"identifier": "P1"}), 422)
    assert caller.post("/patients/find", {"identifier": "P1", "source": "clinic"}).json()["source"] == "clinic"


def test_an_answer_is_what_the_command_gives(caller, patient):
    path = caller.ask(patient, keys=["cq3"])
    waiting = caller.get(path)
    assert (waiting.json()["status"], waiting.json()["answer"], waiting["Retry-After"]) == ("queued", None, "1")
    factories.drain()
    call_command("ask", "P1", "--key", "CQ3", "--json", stdout=(printed := io.StringIO()))
    answer = caller.get(path).json()["answer"]
    assert answer["answer"] == "Left"
    assert answer == json.loads(printed.getvalue())[0] | {"repeated": False}
    by_token = logged(token=caller.token.public_id, channel="api", username="clinician", patient_id=patient.public_id)
    assert {"ask", "wait", "view_answer"} <= {action for action, _ in by_token}


def test_a_flag_disputes_and_a_correction_replaces_the_answer(caller, patient, reviewer):
    path = caller.ask(patient, keys=["CQ3"])
    assert "no answer" in failure(caller.post(f"{path}/flags", {"reason": "Early."}), 422)
    factories.drain()
    caller.get(path)
    for _ in range(2):
        assert caller.post(f"{path}/flags", {"reason": "Wrong side.", "urgent": True}).status_code == 201
    case = Case.objects.get()
    assert (case.urgency, case.flags.exclude(raised_by=None).count()) == (Case.Urgency.URGENT, 1)
    assert caller.get(path).json()["answer"]["disputed"]
    review_queue.take_case(reviewer, case.public_id)
    review_queue.decide(reviewer, case.public_id, Decision("Right", "significant"))
    answer = caller.get(path).json()["answer"]
    assert [answer[key] for key in ("answer", "model_answer", "verified_by", "confidence")] == [
        "Right", "Left", "reviewer", None,
    ]  # fmt: skip
    assert Notice.objects.get().user.username == "clinician"


def test_a_withdrawn_document_is_not_quoted(caller, clinician, patient):
    path = caller.ask(patient, text="How large was the tumour?")
    factories.drain()
    assert caller.get(path).json()["answer"]["quotes"]
    documents.withdraw(clinician, patient.public_id, patient.documents.get().pk, "Wrong patient.")
    question = caller.get(path).json()
    assert (question["answer"]["quotes"], question["evidence_removed"], question["outdated"]) == ([], True, True)


def test_scope_priority_and_follow_ups_reach_the_job(caller, patient):
    scope = {"side": "left", "since": "2021-01-01"}
    first = caller.ask(patient, text="How large was the tumour?", scope=scope, background=True).split("/")[-1]
    assert (Job.objects.get().scope, Job.objects.get().priority) == (scope, Job.Priority.BATCH)
    following = {"text": "And when?", "follows": first}
    assert "no answered" in failure(caller.post(f"/patients/{patient.public_id}/questions", following), 422)
    factories.drain()
    caller.ask(patient, **following)
    assert Job.objects.get(follows__public_id=first).scope == scope


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ({}, "either text or keys"),
        ({"text": "Side?", "keys": ["CQ3"]}, "either text or keys"),
        ({"keys": ["CQ99"]}, "no question 'CQ99'"),
        ({"text": "x" * 601}, "body.text: String should have at most 600"),
        ({"text": "a\0b"}, "NUL"),
        ({"text": "Side?", "scope": {"sied": "left"}}, "body.scope.sied"),
        ({"text": "Side?", "scope": {"since": 2021}}, "YYYY-MM-DD"),
        ({"text": "Side?", "scope": {"since": "2030-01-01"}}, "no entry of that period"),
    ],
)
def test_bad_questions_are_refused_with_the_cause(caller, patient, body, told):
    assert told in failure(caller.post(f"/patients/{patient.public_id}/questions", body), 422)
    assert not Job.objects.exists()


def test_only_the_asker_cancels(caller, colleague, patient):
    path = caller.ask(patient, keys=["CQ3"])
    failure(Caller(colleague).post(f"{path}/cancel"), 403)
    assert caller.post(f"{path}/cancel").json()["status"] == "cancelled"


def test_an_answer_that_a_late_cancel_gives_is_logged_as_read(reader, caller, colleague, patient):
    path = caller.ask(patient, keys=["CQ3"])
    factories.drain()
    assert Caller(colleague).post(f"{path}/cancel").json()["answer"]
    assert ("view_answer", patient.public_id) in logged(username=colleague.name)


def test_a_retry_does_not_ask_twice(caller, colleague, patient, settings):
    settings.CCQA_API_MAX_PENDING = 2
    path, body = f"/patients/{patient.public_id}/questions", {"keys": ["CQ3", "CQ5"]}
    first, again = (caller.post(path, body, key="k").json()["items"] for _ in range(2))
    assert [each["id"] for each in first] == [each["id"] for each in again]
    assert Job.objects.count() == 2
    failure(caller.post(path, {"keys": ["CQ3"]}, key="k"), 409)
    assert "at most 2" in failure(caller.post(path, body, key="other"), 429)
    assert Caller(colleague).post(path, body, key="k").status_code == 202
    assert Job.objects.count() == 4


def test_a_refusal_with_a_key_is_logged_and_does_not_use_the_key_up(stranger, patient, model):
    outsider, path = Caller(stranger), f"/patients/{patient.public_id}/questions"
    failure(outsider.post(path, {"keys": ["CQ3"]}, key="k"), 404)
    assert logged(allowed=False) == [("ask", patient.public_id)]
    stranger.user.units.add(*patient.units.all())
    assert outsider.post(path, {"keys": ["CQ5"]}, key="k").status_code == 202
    stranger.user.units.clear()
    failure(outsider.post(path, {"keys": ["CQ5"]}, key="k"), 404)


@pytest.mark.django_db(transaction=True)
def test_retries_at_the_same_moment_ask_once(caller, patient):
    replies, together = [], threading.Barrier(4)

    def retry():
        own = Caller(secret=caller.secret)
        together.wait()
        replies.append(own.post(f"/patients/{patient.public_id}/questions", {"text": "Side?"}, key="k"))
        connection.close()

    threads = [threading.Thread(target=retry) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [reply.json()["items"][0]["id"] for reply in replies] == [str(Job.objects.get().public_id)] * 4


def test_lists_come_in_pages(caller, patient):
    caller.ask(patient, keys=["CQ1", "CQ3", "CQ5"])
    path = f"/patients/{patient.public_id}/questions"
    first = caller.get(path, limit=2).json()
    last = caller.get(path, limit=2, offset=first["next_offset"]).json()
    assert [each["key"] for each in first["items"] + last["items"]] == ["CQ1", "CQ3", "CQ5"]
    assert (last["total"], last["next_offset"]) == (3, None)
    assert "limit" in failure(caller.get(path, limit=201), 422)


def test_someone_who_is_annotating_sees_no_answers(caller, clinician, patient):
    path = caller.ask(patient, keys=["CQ3"])
    factories.drain()
    Grant.objects.create(user=clinician.user, patient=patient, task="annotation project 1")
    failure(caller.get(path), 404)
    failure(caller.get(f"/patients/{patient.public_id}/questions"), 404)
