import datetime as dt
import os

import pytest
from django.db import OperationalError, connection
from django.db.models.functions import Now
from django.utils import timezone

from ccqa_core import outages, progress, tasks
from ccqa_core.errors import Refusal
from ccqa_site.worker import serving
from ccqa_site.worker.tasks import work
from patients.audit import SYSTEM
from qa.answers.language_models import engines, registry
from qa.answers.models import Answer, Job, ReadState, Worker, WorkerCrash
from qa.answers.queue import crashes, jobs, worker_names
from qa.pipeline import submission, worker
from tests import factories
from tests.engine.tiny_model import write_tiny_model
from tests.factories import drain


def ask(patient, *keys, **fields):
    asked = submission.ask_standard(SYSTEM, patient.public_id, keys or ["CQ3"])
    Job.objects.filter(pk__in=[job.pk for job in asked]).update(**fields)
    return asked[0]


def state(job):
    return Job.objects.get(pk=job.pk)


def expire():
    Job.objects.update(lease_until=Now() - dt.timedelta(milliseconds=2))


def test_waiting_questions_about_one_patient_share_one_reading(reader, patient):
    ask(patient, "CQ3", "CQ5", "CQ13")
    drain()
    assert (len(reader.readings), Answer.objects.count()) == (1, 3)


def test_a_job_is_claimed_once(model, patient):
    ask(patient)
    assert jobs.claim_next(Job.objects.all())
    assert jobs.claim_next(Job.objects.all()) is None


def test_a_cancel_stops_the_reading_and_saves_nothing(reader, patient):
    job = ask(patient)
    reader.while_reading = lambda: tasks.cancel(Job.objects.all())
    drain()
    assert (state(job).status, Answer.objects.count(), reader.prompts) == ("cancelled", 0, [])


def test_cancelling_one_of_a_batch_leaves_the_others(reader, patient):
    first = ask(patient, "CQ3", "CQ5")
    reader.while_reading = lambda: tasks.cancel(Job.objects.filter(pk=first.pk))
    drain()
    assert [answer.job.key for answer in Answer.objects.all()] == ["CQ5"]


def test_batch_work_gives_way_to_a_person_and_loses_nothing(reader, patient):
    batch = ask(patient, priority=Job.Priority.BATCH)
    other, urgent = factories.patient("P2"), []
    reader.while_reading = lambda: urgent or urgent.append(ask(other))
    drain()
    assert [answer.job for answer in Answer.objects.order_by("pk")] == [urgent[0], batch]
    assert state(batch).crashes == 0


def test_place_in_the_queue(model, patient):
    batch, first, second = ask(patient, priority=Job.Priority.BATCH), ask(patient), ask(patient)
    assert [jobs.jobs_ahead(state(job)) for job in (first, second, batch)] == [0, 1, 2]


def test_a_dead_workers_job_is_tried_once_more_and_then_fails(model, patient):
    job = ask(patient)
    for expected in ("queued", "failed"):
        jobs.claim_next(Job.objects.all())
        jobs.sweep()
        assert state(job).status == "running"
        expire()
        jobs.sweep()
        assert state(job).status == expected
    assert state(job).failure == Job.KEPT_CRASHING


def test_a_job_that_is_given_up_says_why_llama_cpp_ended_its_worker(model, patient):
    job = ask(patient)
    for reason, shown in (("CUDA error: out of memory", ""), ("CUDA error: unspecified launch failure", "launch")):
        serving.announce()
        jobs.claim_next(Job.objects.all())
        crashes.note(WorkerCrash.Cause.DIED, os.getpid(), reason)
        expire()
        jobs.sweep()
        assert shown in state(job).failure
        assert "memory" not in state(job).failure
    assert state(job).status == "failed"


def test_only_the_current_attempt_may_save(reader, patient):
    job = ask(patient)

    def lose_the_job_to_another_worker(*_):
        expire()
        jobs.sweep()
        jobs.claim_next(Job.objects.all())
        return ["Left"]

    reader.favours = lambda *_: lose_the_job_to_another_worker() if not state(job).crashes else ["Left"]
    worker.work_once(Job.objects.all())
    assert (state(job).status, Answer.objects.count()) == ("running", 0)


def crash(read):
    jobs.claim_next(Job.objects.all()).held().update(tokens_read=read, tokens_total=900)
    expire()
    jobs.sweep()


@pytest.mark.parametrize(("read", "left"), [(256, 0), (900, 2)])
def test_a_record_that_kills_the_worker_does_so_three_times_however_many_questions_wait(model, patient, read, left):
    ask(patient, "CQ3", "CQ4", "CQ5", "CQ7")
    for _ in range(3):
        crash(read)
    assert Job.objects.filter(status="queued").count() == left


def test_one_question_that_kills_the_worker_early_takes_no_others_with_it(reader, patient):
    first = ask(patient, "CQ3", "CQ4", "CQ5")
    crash(0)
    crash(0)
    drain()
    assert (state(first).failure, Answer.objects.count()) == (Job.KEPT_CRASHING, 2)


def test_a_job_that_has_crashed_joins_no_batch(model, patient):
    ask(patient, "CQ3", "CQ4")
    ask(patient, "CQ5", crashes=1)
    assert [job.key for job in jobs.claim_next(Job.objects.all()).tasks] == ["CQ3", "CQ4"]


def test_an_error_in_one_question_of_a_batch_fails_that_one_alone(reader, patient):
    ask(patient, "CQ3", "CQ4", "CQ5")
    bad = Job.objects.get(key="CQ4")
    reader.favours = lambda *_: 1 / 0 if state(bad).status == "running" else []
    drain()
    assert dict(Job.objects.values_list("key", "status")) == {"CQ3": "done", "CQ4": "failed", "CQ5": "done"}


def test_an_outage_of_the_database_is_not_held_against_the_job(reader, patient):
    def lose_the_connection():
        raise OperationalError

    reader.while_reading = lose_the_connection
    job = ask(patient)
    with pytest.raises(OperationalError):
        drain()
    assert (state(job).status, state(job).crashes) == ("queued", 0)


def test_a_lease_that_ran_out_while_the_database_was_down_is_no_crash(model, patient):
    job = ask(patient)
    jobs.claim_next(Job.objects.all()).held().update(lease_until=Now() - dt.timedelta(days=400))
    jobs.sweep()
    assert (state(job).status, state(job).crashes) == ("queued", 0 if connection.vendor == "postgresql" else 1)


def test_a_lease_that_ran_out_while_the_database_was_frozen_is_no_crash(model, patient, monkeypatch):
    job = ask(patient)
    jobs.claim_next(Job.objects.all())
    monkeypatch.setattr(outages, "_silent_at", None)
    outages.note_silence()
    expire()
    jobs.sweep()
    assert (state(job).status, state(job).crashes) == ("queued", 0)


def test_a_worker_takes_up_again_what_an_outage_kept_it_from_giving_back(reader, patient):
    job = ask(patient)
    jobs.claim_next(Job.objects.all())
    work()
    assert (state(job).status, state(job).crashes) == ("done", 0)


@pytest.mark.parametrize("hours", [-1, 1])
def test_leases_go_by_the_databases_clock(model, patient, monkeypatch, hours):
    job, wrong = ask(patient), timezone.now() + dt.timedelta(hours=hours)
    with monkeypatch.context() as host:
        host.setattr(timezone, "now", lambda: wrong)
        serving.announce()
        jobs.claim_next(Job.objects.all())
        jobs.sweep()
    jobs.sweep()
    assert (state(job).status, jobs.live_workers().count()) == ("running", 1)
    assert abs(state(job).lease_until - jobs.database_now()) <= tasks.LEASE


def test_an_asker_whose_clock_is_ahead_does_not_keep_a_question_for_a_busy_worker(model, patient):
    Worker.objects.create(name="other", seen_at=Now())
    ReadState.objects.create(patient=patient, worker="other", read_seconds=600)
    ask(patient)
    assert jobs.claim_next(Job.objects.all()) is None
    Job.objects.update(created_at=timezone.now() + dt.timedelta(hours=1))
    assert jobs.claim_next(Job.objects.all())


def test_containers_with_one_host_name_and_process_id_are_told_apart(monkeypatch):
    own = worker_names.worker_name()
    monkeypatch.setattr(worker_names, "_place", lambda: "else00")
    other = worker_names._name_of.__wrapped__(os.getpid())
    monkeypatch.undo()
    assert [worker_names.local_pid(name) for name in (own, other, "other:1", "")] == [os.getpid(), None, None, None]


def test_a_host_without_the_model_file_leaves_the_job_to_one_that_has_it(model, patient):
    ask(patient)
    Worker.objects.create(name="other", seen_at=Now(), engine={"sha256": model.sha256})
    assert jobs.claim_next(Job.objects.all()) is None
    Worker.objects.update(seen_at=Now() - 2 * tasks.LEASE)
    assert jobs.claim_next(Job.objects.all())


def test_a_worker_that_is_told_to_stop_gives_its_job_back(reader, patient, monkeypatch):
    monkeypatch.setattr(progress, "signs", progress.Signs())
    reader.while_reading = worker.stop
    job = ask(patient)
    serving.serve_queue()
    assert (state(job).status, state(job).crashes) == ("queued", 0)


def test_a_nul_that_the_model_writes_is_left_out(reader, patient):
    reader.reply = "18\0 mm"
    assert factories.answered(submission.ask_free(SYSTEM, patient.public_id, "How large was it?")).shown == "18 mm"


def test_a_context_with_no_room_for_any_part_fails_with_its_cause(reader, patient):
    reader.limit = 10
    job = ask(patient)
    drain()
    assert state(job).status == "failed"
    assert "no room for the record" in state(job).failure


def test_an_unexpected_error_fails_the_job_without_its_text(reader, patient):
    def crash():
        raise KeyError(factories.NOTE)

    reader.while_reading = crash
    job = ask(patient)
    drain()
    assert "KeyError" in state(job).failure
    assert "penicillin" not in state(job).failure


def test_a_question_survives_a_broker_that_is_down(reader, patient, monkeypatch, django_capture_on_commit_callbacks):
    tries = []
    monkeypatch.setattr("celery.Celery.send_task", lambda *_, **__: tries.append(1) or 1 / 0)
    monkeypatch.setattr(jobs, "_broker_rests_until", 0.0)
    monkeypatch.setattr(jobs, "BROKER_REST_SECONDS", 600)
    with django_capture_on_commit_callbacks(execute=True):
        job = ask(patient)
        ask(patient, "CQ5")
    assert len(tries) == 1
    serving.serve_queue()
    assert state(job).status == "done"


def test_with_no_model_the_question_is_refused(patient):
    with pytest.raises(Refusal, match="ccqa models add"):
        ask(patient)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "is missing"),
        (lambda path: path.write_bytes(path.read_bytes()[:-99]), "damaged, or has changed"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4] + b"\0\0\0\0"), "damaged, or has changed"),
    ],
)
def test_a_missing_or_changed_model_file_fails_the_job(patient, tmp_path, damage, message):
    path = write_tiny_model(tmp_path / "tiny.gguf")
    registry.add_model(SYSTEM, str(path))
    damage(path)
    job = ask(patient)
    drain()
    engines.unload()
    assert message in state(job).failure


@pytest.mark.slow
def test_the_first_model_stays_in_use_and_a_name_keeps_its_file(db, tmp_path):
    first, second = write_tiny_model(tmp_path / "a.gguf"), write_tiny_model(tmp_path / "b.gguf", context=2048)
    for path in (first, second, first):
        registry.add_model(SYSTEM, str(path))
    assert registry.model_named().name == "a"
    with pytest.raises(Refusal, match="another file"):
        registry.add_model(SYSTEM, str(second), name="a")
    assert registry.use_model(SYSTEM, "b") == registry.model_named()


def test_a_worker_that_cannot_load_llama_cpp_fails_the_job(model, patient, monkeypatch):
    monkeypatch.setattr(engines, "reader_for", lambda _: __import__("no_such_library"))
    work()
    job = ask(patient)
    work()
    assert "ModuleNotFoundError" in state(job).failure


def test_a_follow_up_waits_for_its_question_on_another_worker(model, patient):
    first = ask(patient)
    jobs.claim_next(Job.objects.all())
    submission.ask_free(SYSTEM, patient.public_id, "Why?", follows=first.public_id)
    assert jobs.claim_next(Job.objects.all()) is None


@pytest.mark.parametrize(("adapters", "taken"), [([], True), (["tuned/a.gguf"], False)])
def test_a_tuned_models_question_is_left_only_to_a_worker_that_has_its_adapter(model, patient, adapters, taken):
    factories.model("tuned", base=model, file="tuned/a.gguf")
    submission.ask_standard(SYSTEM, patient.public_id, ["CQ3"], model_name="tuned")
    Worker.objects.create(name="other", seen_at=Now(), engine={"sha256": model.sha256, "adapters": adapters})
    assert jobs.claimable(Job.objects.all()).exists() == taken
