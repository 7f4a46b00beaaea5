"""Several writers at the same moment. SQLite makes them take turns, so these tell most on PostgreSQL."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction
from django.db.models.functions import Now

from patients.access import accounts
from patients.audit import SYSTEM
from patients.importers.files import InputFile
from patients.imports.runs import import_files
from patients.models import Document, Patient
from patients.records.versions import load_record
from qa.answers import sets
from qa.answers.models import Answer, Job
from qa.answers.queue import jobs
from qa.facts import set_jobs
from qa.facts.models import Flag
from qa.pipeline import storage, submission
from tests import factories

pytestmark = pytest.mark.django_db(transaction=True)


def together(*works):
    start = threading.Barrier(len(works))

    def run(work):
        try:
            connection.ensure_connection()
            start.wait(60)
            return work()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(works)) as pool:
        return list(pool.map(run, works))


def test_imports_of_the_same_new_patients_lose_and_double_nothing():
    accounts.care_unit("General")

    def importer(number):
        texts = ("In every file.", f"Only in file {number}.")
        rows = [{"patient_id": f"P{n}", "date": "2021-03-04", "text": text} for n in range(6) for text in texts]
        return lambda: factories.load(rows[:: 1 if number % 2 else -1])

    runs = together(*map(importer, range(4)))
    assert (sum(run.added for run in runs), sum(run.unchanged for run in runs)) == (6 * 5, 6 * 3)
    assert [len(load_record(each.current_version()).entries) for each in Patient.objects.all()] == [5] * 6


def test_imports_that_file_one_person_under_different_identifiers_make_one_patient():
    unit = accounts.care_unit("General")

    def importer(first, second):
        messages = "".join(
            f"MSH|^~\\&|LAB|H|||20210304||ORU^R01|{first}{n}|P|2.5\r"
            f"PID|1||{first}0000{n}^^^{first}^MR~{second}0000{n}^^^{second}^MR||Doe^Jane||1960010{n}\r"
            f"OBR|1||{first}{n}|PATH|||20210304\rOBX|1|TX|PATH||Report from {first}.\r"
            for n in range(1, 7)
        ).encode()
        return lambda: import_files(SYSTEM, [InputFile("a.hl7", len(messages), lambda: messages)], "hospital", unit)

    together(importer("A", "B"), importer("B", "A"))
    assert (Patient.objects.count(), Document.objects.count()) == (6, 12)


def test_workers_that_claim_at_once_never_share_a_job(model):
    for number in range(8):
        submission.ask_standard(SYSTEM, factories.patient(f"P{number}").public_id, ["CQ3", "CQ5"])

    def claim_all():
        return [job.pk for claim in iter(lambda: jobs.claim_next(Job.objects.all()), None) for job in claim.tasks]

    claimed = Counter(pk for own in together(*[claim_all] * 4) for pk in own)
    assert claimed == Counter(Job.objects.values_list("pk", flat=True))


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has no locks on rows.")
def test_a_sweep_does_not_wait_for_a_worker_that_froze_while_saving(model, patient):
    held, _ = submission.ask_standard(SYSTEM, patient.public_id, ["CQ3", "CQ5"])
    jobs.claim_next(Job.objects.all()).held().update(lease_until=Now())
    with transaction.atomic():
        Job.objects.select_for_update().get(pk=held.pk)
        together(jobs.sweep)
    assert dict(Job.objects.values_list("key", "status")) == {"CQ3": "running", "CQ5": "queued"}


def test_two_people_who_open_one_summary_ask_each_question_once(model, patient):
    questions = sets.current_version()
    together(*[lambda: set_jobs.ensure_answers(SYSTEM, patient.public_id, questions, ["CQ3", "CQ5"])] * 3)
    assert sorted(Job.objects.values_list("key", flat=True)) == ["", "CQ3", "CQ5"]


def test_a_contradiction_between_answers_that_two_workers_save_at_once_is_seen(model, patient):
    values = {"CQ8": "T3", "CQ9": "18"}
    asked = submission.ask_standard(SYSTEM, patient.public_id, list(values))

    def saver(job):
        value = values[job.key]
        answer = Answer(job=job, outcome="stated", value=value, shown=value, record_characters=1)
        return lambda: storage.save_answer(answer, Job.objects.all())

    together(*map(saver, asked))
    assert list(Flag.objects.values_list("cause", flat=True)) == ["contradiction"] * len(asked)
