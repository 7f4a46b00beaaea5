import datetime as dt

import pytest
from django.utils import timezone

from ccqa_core import tasks
from ccqa_core.errors import Refusal
from ccqa_site.worker import serving
from qa.answers.models import Job
from qa.cohorts import inquiries, inquiry_queue
from qa.cohorts.errors import CohortError
from qa.cohorts.execution import Executor
from qa.cohorts.models import Inquiry
from qa.pipeline import submission

COUNT = "SELECT count(*) FROM person"


def while_running(monkeypatch, act):
    """Does `act` once, just before the query is run."""
    check = Executor.__init__

    def acting(*arguments, **options):
        monkeypatch.setattr(Executor, "__init__", check)
        act()
        check(*arguments, **options)

    monkeypatch.setattr(Executor, "__init__", acting)


def test_an_inquiry_goes_after_a_clinician_and_before_a_batch(omop_file, analyst, clinician, patient, reader):
    (batch,) = submission.ask_standard(clinician, patient.public_id, ["CQ5"])
    Job.objects.update(priority=Job.Priority.BATCH)
    inquiry = inquiries.submit_sql(analyst, COUNT)
    (urgent,) = submission.ask_standard(clinician, patient.public_id, ["CQ3"])
    serving.serve_queue()
    for each in (urgent, inquiry, batch):
        each.refresh_from_db()
    assert urgent.finished_at < inquiry.finished_at < batch.finished_at and inquiry.rows == [[48]]


def test_it_gives_way_to_a_clinician_and_is_taken_up_again(omop_file, analyst, clinician, patient, reader, monkeypatch):
    inquiry = inquiries.submit_sql(analyst, COUNT)
    while_running(monkeypatch, lambda: submission.ask_standard(clinician, patient.public_id, ["CQ3"]))
    assert inquiry_queue.work_once()
    assert Inquiry.objects.values_list("status", "crashes").get() == ("queued", 0)
    serving.serve_queue()
    inquiry.refresh_from_db()
    assert inquiry.rows == [[48]]


def test_a_cancelled_inquiry_saves_no_result(omop_file, analyst, monkeypatch):
    inquiry = inquiries.submit_sql(analyst, COUNT)
    while_running(monkeypatch, lambda: inquiries.cancel(analyst, inquiry))
    inquiry_queue.work_once()
    assert Inquiry.objects.values_list("status", "rows").get() == ("cancelled", None)


def test_one_that_a_dead_worker_held_is_tried_once_more(omop_file, analyst):
    inquiries.submit_sql(analyst, COUNT)
    for expected in ("queued", "failed"):
        Inquiry.objects.update(status="running", lease_until=timezone.now() - dt.timedelta(seconds=1))
        tasks.sweep(Inquiry)
        assert Inquiry.objects.get().status == expected


def test_what_cannot_be_asked_is_refused_at_once(omop_file, analyst, model):
    for question, words in ((" \0 ", "Type a question"), ("x" * 601, "at most 600")):
        with pytest.raises(Refusal, match=words):
            inquiries.ask(analyst, question)
    for sql, words in (("", "Type a query"), ("x" * 20_001, "at most 20,000"), ("SELECT '\0'", "not text")):
        with pytest.raises(Refusal, match=words):
            inquiries.submit_sql(analyst, sql)
    for _ in range(inquiries.MAX_PENDING):
        inquiries.submit_sql(analyst, COUNT)
    with pytest.raises(Refusal, match="are waiting"):
        inquiries.submit_sql(analyst, COUNT)


def test_without_a_database_the_refusal_says_how_to_get_one(analyst):
    with pytest.raises(CohortError, match="ccqa cohorts load"):
        inquiries.submit_sql(analyst, COUNT)
