import logging
from queue import Empty

import pytest
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command

from ccqa_site import demo, environment
from ccqa_site.celery import app
from ccqa_site.logs import WithoutErrorText
from patients.audit import Actor
from qa.answers.language_models import registry
from qa.answers.models import Job
from qa.engine.errors import ModelUnavailable
from qa.evaluation.models import Run
from qa.review.models import Project
from tests import factories


def test_a_poll_after_signing_out_moves_the_whole_page(client, db):
    response = client.get("/patients/", headers={"HX-Request": "true", "HX-Current-URL": "http://localhost/import/"})
    assert response["HX-Redirect"] == "/sign-in/?next=/import/&ended=1"


def test_pages_are_not_stored_and_load_nothing_from_elsewhere(browse, clinician, patient):
    response = browse(clinician).get(f"/patients/{patient.public_id}/")
    assert response["Cache-Control"] == "no-store"
    assert response["Content-Security-Policy"].startswith("default-src 'self';")


@pytest.mark.parametrize("trial", [True, False])
def test_every_page_carries_the_trial_banner(client, clinician, patient, trial):
    factories.model(trial=trial)
    pages = [client.get("/sign-in/")]
    client.force_login(clinician.user)
    pages += [
        client.get(path) for path in ("/patients/", f"/patients/{patient.public_id}/", "/import/", "/status/", "/x")
    ]
    assert {"Trial model" in page.text for page in pages} == {trial}


def test_an_administrator_starts_at_the_status_page(browse, model):
    page = browse(Actor(factories.user("administrator"))).get("/", follow=True).text
    assert "No worker is running" in page
    assert "File missing" in page


def test_logs_leave_out_the_text_of_errors():
    try:
        raise ValueError(factories.NOTE)
    except ValueError as error:
        record = logging.LogRecord("x", logging.ERROR, "", 0, "Failed.", (), (ValueError, error, error.__traceback__))
    line = WithoutErrorText().format(record)
    assert "ValueError" in line
    assert "penicillin" not in line


def test_a_damaged_message_does_not_kill_the_worker():
    with app.connection_for_write() as connection:
        channel = connection.default_channel
        for name, content in (("0_a", ""), ("0_b", "{"), ("0_c", "[]")):
            (settings.CCQA_QUEUE_FOLDER / f"{name}.probe.msg").write_text(content)
        channel._put("probe", {"properties": {}, "body": "ring"})
        assert channel._get("probe")["body"] == "ring"
        with pytest.raises(Empty):
            channel._get("probe")


@pytest.mark.parametrize(
    "read", [environment.flag, lambda name: environment.integer(name, 1), lambda name: environment.share(name, 0.05)]
)
def test_a_misspelt_setting_stops_the_start(monkeypatch, read):
    monkeypatch.setenv("CCQA_PROBE", "ture")
    with pytest.raises(ImproperlyConfigured, match="CCQA_PROBE"):
        read("CCQA_PROBE")


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)


def test_the_demo_says_when_it_falls_back_on_the_trial_model(db, monkeypatch):
    def add_model(_, name, say, apart):
        assert apart
        if name == "qwen3-4b":
            raise ModelUnavailable("It could not be fetched.")
        return factories.model(name)

    monkeypatch.setattr(registry, "add_model", add_model)
    said = []
    assert demo.ensure_model(None, said.append).name == "smollm2-360m"
    assert "could not be fetched" in said[-1]
    assert demo.ensure_model(None, pytest.fail).name == "smollm2-360m"


@pytest.mark.slow
def test_a_second_demo_changes_nothing(client, model, monkeypatch, settings, tmp_path):
    settings.CCQA_HOME = tmp_path
    monkeypatch.setattr(demo, "VALIDATION_PATIENTS", 12)
    patients, passwords = demo.ensure_patients(), demo.ensure_users()
    assert demo.ensure_validation(model, patients, print)
    assert (demo.ensure_patients(), demo.ensure_users()) == (patients, passwords)
    assert not demo.ensure_validation(model, patients, print)
    assert Run.objects.count() == 2
    demo.ensure_waiting_work(patients)
    demo.ensure_waiting_work(patients)
    assert (Project.objects.count(), Job.objects.filter(purpose="chart", listed=True).count()) == (1, 3)
    assert client.login(username="clinician", password=passwords["clinician"])
