"""What is not done twice: answering, and reading."""

import datetime as dt

import pytest
from django.utils import timezone

from ccqa_site.worker import serving
from patients.audit import SYSTEM
from qa.answers.models import Job, ReadState, Worker
from qa.answers.queue import jobs, worker_names
from qa.answers.scope import Scope
from qa.pipeline import read_ahead, submission
from tests import factories
from tests.factories import answered


def ask(patient, key="CQ3", **options):
    return submission.ask_standard(SYSTEM, patient.public_id, [key], **options)[0]


@pytest.fixture
def woken(monkeypatch):
    queues = []
    monkeypatch.setattr(jobs, "wake_queue", lambda queue, job_id=None: queues.append(queue))
    return queues


@pytest.fixture
def holder(patient):
    ReadState.objects.create(patient=patient, worker="other:1", read_seconds=30)
    return Worker.objects.create(name="other:1", queue="worker-other", seen_at=timezone.now())


def test_the_same_question_is_answered_at_once_without_the_model(reader, patient):
    reader.favours = ["Left"]
    first = answered(ask(patient))
    again = Job.objects.get(pk=ask(patient, language="fi").pk).answer
    assert (again.repeats, again.shown, again.quotes, len(reader.readings)) == (first, "Vasen", first.quotes, 1)
    free = answered(submission.ask_free(SYSTEM, patient.public_id, "How large is it?"))
    assert answered(submission.ask_free(SYSTEM, patient.public_id, "How large  is it?")).repeats == free


def test_another_version_model_or_scope_is_answered_anew(reader, patient):
    answered(ask(patient))
    assert answered(ask(patient, model_name=factories.model("other").name)).repeats is None
    assert answered(ask(patient, scope=Scope(side="left"))).repeats is None
    factories.patient(text="A later note.", date="2022-01-01")
    assert answered(ask(patient)).repeats is None


def test_opening_a_chart_has_it_read_as_a_question_will_read_it(reader, patient, browse, clinician):
    serving.announce()
    browse(clinician).get(f"/patients/{patient.public_id}/")
    serving.serve_queue()
    answered(ask(patient))
    assert reader.readings[0] == reader.readings[1]
    assert ReadState.objects.get(wanted_at=None).worker == worker_names.worker_name()


def test_reading_ahead_gives_way_to_a_question_and_goes_on_after(reader, patient):
    other = factories.patient("P2", "Another patient.")
    serving.announce()
    read_ahead.request(patient)
    reader.while_reading = lambda: len(reader.readings) == 1 and ask(other)
    serving.serve_queue()
    assert ["Another" in reading.record for reading in reader.readings] == [False, True, False]


def test_a_question_is_sent_to_the_worker_that_has_read_the_record(model, patient, holder, woken):
    job = ask(patient)
    jobs.wake_worker(job.pk, patient=patient)
    assert woken == ["worker-other", ""]
    assert jobs.claim_next(Job.objects.all()) is None


def test_it_waits_for_that_worker_no_longer_than_reading_would_take(model, patient, holder):
    ask(patient)
    Job.objects.update(created_at=timezone.now() - dt.timedelta(seconds=32))
    assert jobs.claim_next(Job.objects.all())


def test_it_does_not_wait_for_a_dead_worker(model, patient, holder):
    ask(patient)
    Worker.objects.update(seen_at=timezone.now() - dt.timedelta(minutes=1))
    assert jobs.claim_next(Job.objects.all())
