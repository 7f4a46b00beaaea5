import datetime as dt
import socket
from collections import defaultdict

import pytest
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import F
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from ccqa_site import doctor
from ccqa_site.operations import finished, metrics, tallies
from ccqa_site.operations.models import Backup, Tally
from ccqa_site.worker import serving
from patients.audit import Actor
from qa.answers.models import Answer, Job, Worker, WorkerCrash
from qa.answers.queue import crashes
from qa.pipeline import submission
from tests import factories

TOKEN = "a token of some length"


@pytest.fixture(autouse=True)
def _no_earlier_requests():
    tallies._unsaved.clear()


@pytest.fixture
def broker_gone(settings):
    with socket.socket() as deaf:  # ours, and never listening
        deaf.bind(("127.0.0.1", 0))
        settings.CELERY_BROKER_URL = f"redis://:hunter2@127.0.0.1:{deaf.getsockname()[1]}"
        yield


def database_gone(*_):
    raise OperationalError


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(s.name, *(s.labels[k] for k in sorted(s.labels))): s.value for each in families for s in each.samples}


def test_a_site_is_ready_without_a_worker_or_a_model_and_says_so(client, db):
    reply = client.get("/readyz")
    assert (reply.status_code, reply.json()["status"]) == (200, "degraded")
    assert [name for name, ok in reply.json()["checks"].items() if not ok] == ["worker", "model"]
    factories.model()
    serving.announce()
    assert client.get("/readyz").json()["status"] == "ok"


def test_a_worker_that_keeps_crashing_shows_though_its_successor_is_alive(client, model):
    serving.announce()
    states = []
    for _ in range(crashes.TOO_MANY):
        crashes.note(WorkerCrash.Cause.HUNG)
        states.append((client.get("/readyz").json()["status"], doctor.own_worker().state))
    assert states == [("ok", "ok"), ("ok", "ok"), ("degraded", "problem")]
    assert "no progress in 3" in next(each.message for each in doctor.findings() if each.check == "workers")
    client.force_login(factories.user("administrator"))
    assert "crashed or hung 3 times" in client.get("/status/").text
    WorkerCrash.objects.update(at=F("at") - crashes.WINDOW)
    assert client.get("/readyz").json()["status"] == "ok"


def test_a_file_in_place_of_the_queues_folder_shows(client, db, settings, tmp_path):
    settings.CELERY_BROKER_URL, settings.CCQA_QUEUE_FOLDER = "filesystem://", tmp_path / "queue"
    settings.CCQA_QUEUE_FOLDER.touch()
    assert client.get("/readyz").json()["checks"]["broker"] is False


def test_probes_answer_to_any_host_name_over_plain_http(client, db, settings):
    settings.SECURE_SSL_REDIRECT = True
    replies = [client.get(path, headers={"Host": "web:8000"}) for path in ("/healthz", "/readyz", "/metrics")]
    assert {(each.status_code, each["Cache-Control"]) for each in replies} == {(200, "no-store")}


def test_without_the_database_a_site_is_alive_but_not_ready(client, db):
    with connection.execute_wrapper(database_gone):
        assert client.get("/healthz").status_code == 200
        assert client.get("/readyz").status_code == 503
        assert scrape(client)["ccqa_check_ok", "database"] == 0


def test_a_site_that_needs_migrating_is_not_ready(client, db):
    MigrationRecorder.Migration.objects.filter(app="operations").delete()
    reply = client.get("/readyz")
    assert (reply.status_code, reply.json()["checks"]["migrations"]) == (503, False)


def test_a_lost_broker_shows_without_its_password(browse, db, broker_gone):
    client = browse(Actor(factories.user("administrator")))
    reply, page = client.get("/readyz"), client.get("/status/").text
    assert (reply.status_code, reply.json()["checks"]["broker"]) == (503, False)
    assert "The broker cannot be reached" in page
    assert "hunter2" not in page + reply.text


def test_without_a_token_metrics_are_for_this_machine_alone(client, db, settings):
    assert client.get("/metrics", REMOTE_ADDR="::1").status_code == 200
    assert client.get("/metrics", REMOTE_ADDR="192.0.2.7").status_code == 403
    assert client.get("/metrics", headers={"X-Forwarded-For": "192.0.2.7"}).status_code == 403
    settings.CCQA_HTTPS = True
    assert client.get("/metrics").status_code == 403


@pytest.mark.parametrize(
    ("header", "status"),
    [("", 401), ("Bearer", 401), ("Bearer ä", 401), (f"Basic {TOKEN}", 401), (f"Bearer {TOKEN}", 200)],
)
def test_a_token_is_needed_from_everywhere_once_there_is_one(client, db, settings, header, status):
    settings.CCQA_METRICS_TOKEN = TOKEN
    assert client.get("/metrics", headers={"Authorization": header}).status_code == status


def test_each_question_is_counted_once_and_outlives_its_row(client, clinician, patient, reader, monkeypatch):
    monkeypatch.setattr(finished, "SETTLING", dt.timedelta())
    answered, failed = submission.ask_standard(clinician, patient.public_id, ["CQ3", "CQ5"])
    Job.objects.update(created_at=F("created_at") - dt.timedelta(seconds=100))
    before = scrape(client)
    assert before["ccqa_questions_queued", "person"] == 2
    assert before["ccqa_queue_oldest_seconds", "person"] >= 100

    Job.objects.filter(pk=failed.pk).update(status="failed", finished_at=timezone.now())
    factories.drain()
    Job.objects.filter(pk=answered.pk).update(created_at=F("finished_at") - dt.timedelta(seconds=100))
    Answer.objects.update(timings={"read_seconds": 3, "answer_seconds": 1})
    assert scrape(client)["ccqa_review_open", "automatic"] == 1
    Job.objects.all().delete()
    after = scrape(client)
    assert [after["ccqa_questions_total", outcome, "person"] for outcome in ("answered", "failed")] == [1, 1]
    assert (after["ccqa_waiting_seconds_sum", "person"], after["ccqa_answering_seconds_sum", "person"]) == (96, 4)
    assert [after["ccqa_waiting_seconds_bucket", le, "person"] for le in ("60.0", "120.0", "+Inf")] == [0, 1, 1]


def test_requests_of_all_processes_add_up_by_route(browse, clinician, patient):
    client = browse(clinician)
    client.get(f"/patients/{patient.public_id}/")
    client.get("/penicillin?name=penicillin")
    elsewhere = defaultdict(float)
    metrics.REQUESTS.add_to(elsewhere, ["chart", "200"], 2)
    tallies.store(elsewhere)
    found = scrape(client)
    assert (found["ccqa_http_requests_total", "chart", "200"], found["ccqa_http_request_seconds_count", "chart"]) == (
        3,
        1,
    )
    assert found["ccqa_http_requests_total", "unmatched", "404"] == 1
    assert not any(secret in str(found) for secret in ("penicillin", str(patient.public_id), "clinician"))


def test_counts_wait_while_the_database_is_away(transactional_db):
    metrics.REQUESTS.add(["chart", "503"])
    with connection.execute_wrapper(database_gone):
        tallies.save()
    tallies.save()
    assert Tally.objects.get().value == 1


def test_the_status_page_tells_a_silent_worker_and_an_old_backup(browse, model):
    client = browse(Actor(factories.user("administrator")))
    assert "None taken" in client.get("/status/").text
    Worker.objects.create(name="gpu-2:41:abc", seen_at=timezone.now() - dt.timedelta(minutes=10))
    backup = Backup.objects.create(taken_at=timezone.now() - dt.timedelta(days=3), size=1)
    fragment = client.get("/status/", headers={"HX-Request": "true"}).text
    assert all(each in fragment for each in ("gpu-2", "Silent", "10\u00a0min ago", "Over two days old", "No worker is"))
    assert "<html" not in fragment
    assert scrape(client)[("ccqa_last_backup_timestamp_seconds",)] == pytest.approx(backup.taken_at.timestamp(), abs=1)
