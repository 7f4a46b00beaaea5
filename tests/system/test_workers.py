"""Two real workers on one queue."""

import subprocess

import pytest

from tests.system.installation import CCQA, wait_until

NOTE = "Invasive ductal carcinoma of the left breast, grade 2. " + "The wound has healed well. " * 90


@pytest.fixture
def two_workers(site, model_file):
    (site.folder / "notes.csv").write_text(f'patient_id,text\nP1,"{NOTE}"\n')
    site.json("init")
    site.json("models", "add", model_file, "--recipe", "opened")
    site.json("import_records", "notes.csv")
    command = [CCQA, "worker", "--stop-with-input"]
    workers = [subprocess.Popen(command, env=site.environment, stdin=subprocess.PIPE, process_group=0) for _ in "ab"]
    wait_until(lambda: len(site.rows("SELECT name FROM answers_worker")) == 2)
    yield
    for worker in workers:
        worker.communicate(timeout=30)


def test_a_patients_questions_go_to_the_worker_that_has_read_the_record(site, two_workers):
    first, *later = (site.json("ask", "P1", "--key", key)[0] for key in ("CQ3", "CQ4", "CQ5", "CQ7"))
    assert first["timings"]["reused_tokens"] == 0
    assert [answer["timings"]["reused_tokens"] for answer in later] == [first["record_tokens"]] * 3
    assert len(site.rows("SELECT DISTINCT worker FROM answers_job")) == 1
