"""`ccqa serve` with no model: what stops its worker, and how that shows. The fault drill has the same with answers."""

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
from tests.system.installation import Installation, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def served(site):
    site.environment |= {"CELERY_BROKER_URL": "", "CCQA_STALL_SECONDS": "6"}
    site.json("init")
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


def checks(site):
    return httpx.get(f"{site.url}/readyz", trust_env=False, timeout=60).json()["checks"]


def test_a_worker_starts_and_listens_whatever_lies_in_the_queues_folder(served):
    child_of(served)
    wait_until(lambda: not list((served.folder / "home" / "queue").glob("1_*")))
    assert (checks(served)["worker"], served.rows("SELECT * FROM answers_workercrash")) == (True, [])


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
        assert checks(served)["database"]


def test_a_frozen_child_is_replaced_and_a_worker_that_keeps_crashing_shows(served):
    child = child_of(served)
    os.kill(child, signal.SIGSTOP)
    child = child_of(served, other_than=child)
    wait_until(lambda: len(served.rows("SELECT name FROM answers_worker")) == 1)
    assert checks(served)["worker"]
    os.kill(child, signal.SIGKILL)
    os.kill(os.getpgid(child_of(served, other_than=child)), signal.SIGKILL)
    wait_until(lambda: len(served.rows("SELECT * FROM answers_workercrash")) == crashes.TOO_MANY)
    assert served.rows("SELECT cause FROM answers_workercrash ORDER BY id") == [("hung",), ("died",), ("died",)]
    assert not checks(served)["worker"]
    report = served.run("doctor", "--worker", "--json")
    assert (report.returncode, "crashed 3 times" in json.loads(report.stdout)["checks"][0]["message"]) == (1, True)


def test_a_spawned_child_announces_its_parents_queue_and_is_watched(tmp_path):
    """As on macOS, where nothing is inherited."""
    site, startup = Installation(tmp_path), tmp_path / "startup"
    startup.mkdir()
    as_on_macos = "import billiard.context as c\nc._default_context._default_context = c._concrete_contexts['spawn']"
    (startup / "sitecustomize.py").write_text(as_on_macos)
    site.environment |= {"CELERY_BROKER_URL": "", "TMPDIR": str(tmp_path)}
    site.json("init")
    site.environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(startup), os.environ.get("PYTHONPATH")]))
    site.start("serve")
    try:
        child, queues = child_of(site), site.rows("SELECT queue FROM answers_worker")
        os.kill(child, signal.SIGKILL)
        child_of(site, other_than=child)
        wait_until(lambda: site.rows("SELECT cause FROM answers_workercrash") == [("died",)])
        assert site.rows("SELECT DISTINCT queue FROM answers_worker") == queues != [("",)]
        assert list(tmp_path.glob("ccqa-signs-*"))
        assert "GPU: " in site.log.read_text()
    finally:
        site.stop()
