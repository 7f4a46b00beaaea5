"""`ccqa serve` with a tiny model: what stops its worker, and how that shows."""

import json
import os
import resource
import signal
import socket
from contextlib import ExitStack

import httpx
import pytest

from qa.answers.queue import crashes
from qa.answers.queue.worker_names import local_pid
from tests.engine.tiny_model import write_tiny_model
from tests.system.installation import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def served(site):
    site.environment |= {"CELERY_BROKER_URL": "", "CCQA_STALL_SECONDS": "10", "CCQA_LEASE_SECONDS": "8"}
    (site.folder / "notes.csv").write_text("patient_id,text\nP1,Carcinoma of the left breast.\n")
    site.json("init")
    site.json("models", "add", write_tiny_model(site.folder / "tiny.gguf"), "--recipe", "stem")
    site.json("import_records", "notes.csv")
    queue = site.folder / "home" / "queue"
    (queue / "control").mkdir(exist_ok=True)
    (queue / "control" / "celery.exchange").touch()
    (queue / "0_folder.celery.msg").mkdir()
    for number, content in enumerate(["", "{", "[" * 5000, '{"properties": {}}']):
        (queue / f"1_{number}_00000000.celery.msg").write_text(content)
    site.start("serve")
    return site


def child_of(site, other_than=None):
    def pids():
        return {local_pid(name) for (name,) in site.rows("SELECT name FROM answers_worker")} - {other_than}

    return wait_until(pids).pop()


def readiness(site):
    return httpx.get(f"{site.url}/readyz", trust_env=False).json()


def test_a_worker_starts_and_answers_whatever_lies_in_the_queues_folder(served):
    child = child_of(served)
    served.json("ask", "P1", "--key", "CQ3")
    wait_until(lambda: not list((served.folder / "home" / "queue").glob("1_*")))
    assert [local_pid(name) for (name,) in served.rows("SELECT worker FROM answers_job")] == [child]
    assert (readiness(served)["status"], served.rows("SELECT * FROM answers_workercrash")) == ("ok", [])


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Only Linux tells another process's limits.")
def test_a_worker_can_write_no_core_dump(served):
    assert resource.prlimit(child_of(served), resource.RLIMIT_CORE) == (0, 0)


def test_the_server_holds_more_connections_than_select_could(served):
    count, address = 1100, httpx.URL(served.url)
    if 0 <= resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 3 * count + 100:
        pytest.skip("This process may not open so many files.")
    with ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(socket.create_connection((address.host, address.port)))
        assert readiness(served)["checks"]["database"]


def test_a_frozen_child_is_replaced_and_a_worker_that_keeps_crashing_shows(served):
    child = child_of(served)
    os.kill(child, signal.SIGSTOP)
    child = child_of(served, other_than=child)
    wait_until(lambda: len(served.rows("SELECT name FROM answers_worker")) == 1)
    assert readiness(served)["status"] == "ok"
    os.kill(child, signal.SIGKILL)
    os.kill(os.getpgid(child_of(served, other_than=child)), signal.SIGKILL)
    wait_until(lambda: len(served.rows("SELECT * FROM answers_workercrash")) == crashes.TOO_MANY)
    assert served.rows("SELECT cause FROM answers_workercrash ORDER BY id") == [("hung",), ("died",), ("died",)]
    assert readiness(served)["checks"]["worker"] is False
    report = served.run("doctor", "--worker", "--json")
    assert (report.returncode, "crashed 3 times" in json.loads(report.stdout)["checks"][0]["message"]) == (1, True)
