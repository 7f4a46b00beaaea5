"""The faults. Each causes its own and checks what is particular to it; the drill checks the rest."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

import httpx
import redis
from django.db import connection

from benchmarks.stack.records import records_csv
from benchmarks.stack.servers import ROOT, wait_until
from benchmarks.stack.site import CCQA, DATABASE, Host
from ccqa_core import tasks
from patients.importers.reading import read_file
from patients.models import Patient
from patients.records.versions import load_record
from qa.answers.models import Answer, WorkerCrash
from qa.answers.queue import jobs
from tests.faults import small_disk
from tests.faults.drill import HANG_SECONDS, NotRun, expect
from tests.faults.freezing import frozen
from tests.faults.odd_worker import HANG, POISON

SHARED_QUEUE = "celery"
LEASE_SECONDS = tasks.LEASE.total_seconds()
FAULTS = {}


@dataclass(frozen=True)
class Fault:
    title: str
    cause: Callable
    # Whether pages may say that the database cannot be used.
    outage: bool


def fault(title, outage=False):
    def register(cause):
        FAULTS[cause.__name__.replace("_", "-")] = Fault(title, cause, outage)

    return register


@fault("A task delivered twice")
def delivered_twice(drill):
    broker = redis.Redis.from_url(drill.site.redis.url())
    with drill.workers_frozen():
        wait_until(lambda: not broker.info()["blocked_clients"], what="the workers to stop listening")
        job = drill.ask("CQ3")
        (message,) = broker.lrange(SHARED_QUEUE, 0, -1)
        broker.lpush(SHARED_QUEUE, message)
    drill.settle()
    first = _result(job)
    broker.lpush(SHARED_QUEUE, message)
    wait_until(lambda: not broker.exists(SHARED_QUEUE), what="the late copy to be taken")
    _wait_until_all_listen(drill)
    expect(_result(job) == first, "A late copy of the message changed the answer.")


@fault("Two workers after one job")
def two_workers(drill):
    for _ in range(3):
        with drill.workers_frozen():
            job = drill.ask("CQ3")
            _ring_each(job.get().pk)
        attempts = set()
        wait_until(lambda: attempts.add(job.get().claim) or not job.get().is_pending)  # noqa: B023
        expect(len(attempts - {None}) == 1 + job.get().crashes, "Both workers took the job.")


@fault("A frozen worker wakes after its lease")
def frozen_worker(drill):
    job, host = drill.catch_a_read()
    sleeper = job.get().worker
    wait_until(lambda: job.get().worker != sleeper, what="the other worker to take the job")
    host.signal(signal.SIGCONT)
    drill.settle()
    first = _result(job)
    _wait_until_all_listen(drill)
    expect(_result(job) == first and job.get().worker != sleeper, "The worker that woke saved its answer.")


@fault("A worker killed during a read")
def killed_worker(drill):
    job, host = drill.catch_a_read()
    host.kill()
    drill.settle()
    expect(job.get().crashes == 1, "The job was not taken back from the dead worker.")
    host.start()
    drill.site.wait_for_workers()


@fault("Redis restarted empty")
def redis_restart(drill):
    server = drill.site.redis
    drill.catch_a_read()
    with drill.workers_frozen():
        drill.ask("CQ3")
        server.process.send_signal(signal.SIGSTOP)  # first it hangs, which is worse for a page than a refusal
        drill.ask("CQ3")
        server.stop(signal.SIGKILL)
    drill.ask("CQ3")
    drill.settle()
    server.start()
    _wait_until_all_listen(drill)
    drill.ask("CQ3")


@fault("PostgreSQL restarted", outage=True)
def postgres_restart(drill):
    _restart_postgres(drill, signal.SIGINT, 0)


@fault("PostgreSQL stopped at once, for over a lease", outage=True)
def postgres_crash(drill):
    _restart_postgres(drill, signal.SIGQUIT, LEASE_SECONDS + 1)


@fault("PostgreSQL frozen, for over a lease", outage=True)
def postgres_frozen(drill):
    job, host = drill.catch_a_read()
    with frozen(drill.site.postgres.process.pid):
        thaw = time.monotonic() + LEASE_SECONDS + 1
        host.signal(signal.SIGCONT)
        statuses = [
            drill.asker.request("Patients", "/patients/").status,
            _probe(drill, "readyz"),
            _probe(drill, "healthz"),
        ]
        time.sleep(max(thaw - time.monotonic(), 0))
    expect(statuses == [503, 503, 200], f"A page, /readyz and /healthz gave {statuses}.")
    wait_until(lambda: _probe(drill, "readyz") == 200, what="the site to be ready again")
    drill.ask("CQ3")
    drill.settle()
    expect(job.get().crashes == 0, "The frozen database was held against the question.")


@fault("An engine that hangs while the heart beats")
def hung_engine(drill):
    hangs = WorkerCrash.objects.filter(cause=WorkerCrash.Cause.HUNG)
    before = hangs.count()
    (drill.site.folder / HANG).touch()
    job = drill.ask("CQ3")
    drill.settle()
    expect(job.get().crashes == 1, "The job was not taken back from the hung worker.")
    wait_until(lambda: hangs.count() == before + 1, what="the hang to be noted")
    drill.site.wait_for_workers(loaded=False)


@fault("Damaged files in the queue's folder")
def damaged_queue(drill):
    """For a third worker, whose broker is a folder."""
    folder, crashes = drill.site.folder / "worker-with-folder", WorkerCrash.objects.count()
    (queue := folder / "home" / "queue" / "control").mkdir(parents=True)
    (queue / "celery.exchange").touch()
    (message := queue.parent / f"1_a_00000000.{SHARED_QUEUE}.msg").write_text('{"properties": {}}')
    with drill.workers_frozen():
        job = drill.ask("CQ3")
        host = Host(folder, [*CCQA, "worker", "--stop-with-input"], CELERY_BROKER_URL="")
        try:
            wait_until(lambda: host.process.poll() is not None or not (job.get().is_pending or message.exists()))
            expect(host.process.poll() is None, f"The worker ended: {host.said()[-300:]}")
            host.process.terminate()
            wait_until(lambda: host.process.poll() is not None, what="the worker to end")
        finally:
            host.kill()
    expect(WorkerCrash.objects.count() == crashes, "The worker crashed.")
    drill.site.wait_for_workers(loaded=False)


@fault("A job that kills its worker every time")
def poison(drill):
    with drill.workers_frozen():
        job = drill.ask(POISON, "CQ3", "CQ7", failing=True)
    drill.settle()
    expect(job.get().version.jobs.filter(crashes__gt=0).count() == 3, "The others were not in its batch.")
    drill.site.wait_for_workers(loaded=False)


@fault("A full disk during an import", outage=True)
def full_disk(drill):
    file, source = _records_file(drill), "second"
    drill.ask("CQ3")
    with small_disk.filled(drill.disk, 300_000) if drill.disk else _as_if_full(drill):
        _expect_full_disk(_ccqa("import_records", file, "--source", source))
        time.sleep(1)  # for the witness
    whole = {row.identifier: {entry.text for entry in row.entries} for row in read_file(file.name, file.read_bytes())}
    part = _stored_texts(source)
    expect(len(part) < len(whole) and all(whole[key] == part[key] for key in part), "A patient was stored in part.")
    expect(_ccqa("import_records", file, "--source", source).returncode == 0, "The second import failed.")
    expect(_stored_texts(source) == whole, "After the second import, the records are not whole.")
    return "" if drill.disk else " (simulated)"


@fault("A full disk during an import, on SQLite", outage=True)
def full_disk_sqlite(drill):
    if not drill.disk:
        raise NotRun
    file, home = (
        _records_file(drill),
        {"CCQA_HOME": str(drill.disk / "home"), "DATABASE_URL": "", "CELERY_BROKER_URL": ""},
    )
    _ccqa("init", **home)
    # As at any site in use, the audit log's head has its place on the disk already.
    _ccqa("units", "add", "Ward", **home)
    # The drill's own database is on the same disk.
    with small_disk.filled(drill.disk, 300_000):
        _expect_full_disk(_ccqa("import_records", file, **home))
    second, third = (json.loads(_ccqa("import_records", file, "--json", **home).stdout) for _ in range(2))
    expect(second["added"] and not second["rejected"], "The second import failed.")
    expect(third["unchanged"] == third["patients"] == second["patients"], "After the second import, rows were missing.")


@fault("A worker told to stop during a read")
def stopped_worker(drill):
    job, host = drill.catch_a_read()
    host.process.terminate()
    host.signal(signal.SIGCONT)
    wait_until(lambda: host.process.poll() is not None, what="the worker to end")
    drill.settle()
    expect((job.get().crashes, jobs.live_workers().count()) == (0, 1), "The worker did not sign off in order.")


def _probe(drill, name):
    try:
        return httpx.get(f"{drill.site.url}/{name}", timeout=HANG_SECONDS, trust_env=False).status_code
    except httpx.TransportError:
        return 0


def _result(job):
    return list(job.values()), list(Answer.objects.filter(job__in=job).values())


def _ring_each(job_id=None):
    queues = list(jobs.live_workers().values_list("queue", flat=True))
    for queue in queues:
        jobs.wake_queue(queue, job_id)
    return queues


def _wait_until_all_listen(drill):
    drill.site.wait_for_workers(loaded=False)
    broker = redis.Redis.from_url(drill.site.redis.url())
    for _ in range(2):  # a worker takes a second message only when it has dealt with the first
        queues = _ring_each()
    wait_until(lambda: not broker.exists(*queues), what="every worker to listen to Redis")


def _restart_postgres(drill, how, seconds):
    job, host = drill.catch_a_read()
    patient = job.get().version.patient.public_id
    drill.site.postgres.stop(how)
    host.signal(signal.SIGCONT)
    connection.close()
    replies = [drill.asker.request("Patients", "/patients/"), drill.asker.ask(patient, "CQ7")[1]]
    time.sleep(seconds)
    drill.site.postgres.start()
    expect({reply.status for reply in replies} == {503}, "The pages did not say that the database was down.")
    drill.ask("CQ3")


def _ccqa(*arguments, **settings):
    command = [sys.executable, *CCQA, *arguments]
    return subprocess.run(command, env=os.environ | settings, cwd=ROOT, capture_output=True, text=True, timeout=600)


def _records_file(drill):
    file = drill.site.folder / "more.csv"
    file.write_text(records_csv(60, 0, seed=1))
    return file


def _expect_full_disk(result):
    said = result.stderr.strip()
    clear = "disk is full" in said and "same files again" in said and len(said.splitlines()) == 1
    expect(result.returncode == 1 and clear, f"The import ended with {result.returncode}, and said: {said[-300:]}")


def _stored_texts(source):
    return {
        patient.identifier: {entry.text for entry in load_record(patient.current_version()).entries}
        for patient in Patient.objects.filter(source=source)
    }


@contextmanager
def _as_if_full(drill):
    """Where nothing can be mounted: PostgreSQL raises its own error for a full disk, after 100 more documents."""
    drill.site.postgres.execute(
        """
        CREATE SEQUENCE room;
        CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN IF nextval('room') > 100 THEN RAISE disk_full; END IF; RETURN NEW; END $$;
        CREATE TRIGGER no_room BEFORE INSERT ON patients_document FOR EACH ROW EXECUTE FUNCTION no_room()
        """,
        DATABASE,
    )
    try:
        yield
    finally:
        drill.site.postgres.execute("DROP FUNCTION no_room CASCADE; DROP SEQUENCE room", DATABASE)
