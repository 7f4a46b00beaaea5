"""Adding, testing and profiling a real (tiny) model file, and the pages and the doctor that report on it."""

import io
import json
import shutil

import pytest
from django.core.management import CommandError, call_command

from ccqa_site.worker import serving
from patients.audit import SYSTEM, Actor
from qa.answers.language_models import engines, registry
from qa.answers.models import Job, Worker
from qa.engine import hardware
from qa.engine.bindings import ggml
from qa.engine.errors import EngineError
from qa.engine.sources import Source, fetch
from qa.pipeline import submission
from tests import factories
from tests.engine.tiny_model import write_tiny_model

pytestmark = pytest.mark.slow


def command(*arguments):
    """Its JSON, and the message that it failed with."""
    out = io.StringIO()
    try:
        call_command(*arguments, "--json", stdout=out, stderr=io.StringIO())
    except CommandError as error:
        return json.loads(out.getvalue() or "null"), str(error)
    return json.loads(out.getvalue()), ""


def diagnosis():
    found, failure = command("doctor")
    assert found["ok"] == (not failure)
    return {each["check"]: (each["state"], each["message"]) for each in found["checks"]}


@pytest.fixture
def added(db, tmp_path, settings):
    settings.CCQA_THREADS = 1
    write_tiny_model(tmp_path / "Tiny.gguf", tensors_a_part=12)
    yield registry.add_model(SYSTEM, str(tmp_path / "Tiny-00002-of-00002.gguf"))
    engines.unload()


@pytest.fixture
def administrator(db):
    return Actor(factories.user("administrator"))


def test_a_split_model_is_added_whole_with_its_self_test(added, tmp_path, browse, administrator):
    assert (added.name, added.path.name) == ("tiny", "Tiny-00001-of-00002.gguf")
    assert added.size == sum(part.stat().st_size for part in tmp_path.glob("Tiny-*"))
    page = browse(administrator).get("/models/").text
    assert all(words in page for words in (added.sha256, "in 2 parts", "Passed", "4,096 tokens", "not been evaluated"))


def test_a_model_tried_in_another_process_gets_the_same_findings_and_a_bad_file_its_message(added, tmp_path):
    again = registry.add_model(SYSTEM, str(added.path), name="again", recipe=added.recipe, apart=True)
    assert again.facts["self_test"]["forked_difference"] == added.facts["self_test"]["forked_difference"]
    (tmp_path / "bad.gguf").write_bytes(b"GGUF")
    with pytest.raises(EngineError, match=r"bad\.gguf could not be loaded"):
        registry.add_model(SYSTEM, str(tmp_path / "bad.gguf"), apart=True)


def test_a_damaged_part_fails_the_test_and_the_page_and_the_doctor_say_so(added, tmp_path, browse, administrator):
    with (tmp_path / "Tiny-00002-of-00002.gguf").open("r+b") as file:
        file.seek(-64, 2)
        file.write(b"damage")
    assert "is damaged" in command("models", "test")[1]
    assert "is damaged" in browse(administrator).get("/models/").text
    assert diagnosis()["model"][0] == "problem"


def test_every_part_of_a_split_model_is_fetched(tmp_path, monkeypatch):
    write_tiny_model(tmp_path / "Big-Q4_K_M.gguf", tensors_a_part=12)
    names = [f"Q4_K_M/{path.name}" for path in sorted(tmp_path.glob("Big-*"))]

    def download(repository, name, local_dir, revision):
        (local_dir / name).parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(tmp_path / name.partition("/")[2], local_dir / name)

    monkeypatch.setattr("huggingface_hub.list_repo_files", lambda _, revision: [*names, "Big-Q8_0.gguf"])
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    first = fetch(Source("owner/Big"), "Q4_K_M", tmp_path / "models")
    assert [f"Q4_K_M/{path.name}" for path in sorted(first.parent.iterdir())] == names
    assert first.name == "Big-Q4_K_M-00001-of-00002.gguf"


def test_a_profile_says_what_fits_a_budget(added, browse, administrator):
    found, _ = command("models", "profile", "--max-tokens", "500", "--budget-gb", "2")
    assert ([point["tokens"] for point in found["points"]], found["fits_tokens"]) == ([1, 500], 500)
    assert all(point["peak_bytes"] > 2**20 for point in found["points"])
    assert "Peak memory" in browse(administrator).get("/models/").text
    assert command("models", "profile", "--max-tokens", "1", "--budget-gb", "0.001")[0]["fits_tokens"] is None
    assert "above zero" in command("models", "profile", "--budget-gb", "nan")[1]
    assert "at most 3,456 tokens" in command("models", "profile", "--max-tokens", "9000")[1]


def test_running_out_of_memory_fails_one_job_and_the_worker_goes_on(added, clinician, monkeypatch):
    monkeypatch.setattr("qa.engine.machine.available_bytes", lambda: 1_200_000)
    large, small = factories.patient("L", "The left breast. " * 130), factories.patient("S", "The left breast.")
    asked = [submission.ask_standard(clinician, each.public_id, ["CQ3"])[0].pk for each in (large, small)]
    factories.drain()
    failed, done = Job.objects.filter(pk__in=asked).order_by("pk")
    assert (failed.status, done.status) == ("failed", "done")
    assert "not enough memory" in failed.failure


def test_the_status_page_shows_where_a_workers_model_runs(added, browse, administrator):
    client = browse(administrator)
    serving.announce()
    assert "No model is loaded yet" in client.get("/status/").text
    engines.reader_for(added)
    serving.announce()
    facts = Worker.objects.get().engine
    assert ("The CPU only" in client.get("/status/").text) == (not facts["gpus"])
    gpus = [{"name": "Card", "layers": 2, "bytes": 2**33}]
    Worker.objects.update(engine=facts | {"layers_offloaded": 2, "gpus": gpus, "gpu_bytes": 2**30, "host_experts": 1})
    page = client.get("/status/").text
    assert "2 of 3 layers on the GPU" in page
    assert "Experts on the CPU" in page
    assert "The rest on the CPU" in page


def test_only_curators_see_the_figures_of_the_last_evaluation(study, browse, curator, administrator, clinician):
    study.patients("P", 3)
    study.patients("M", 1, "A misleading report on the {} breast.")
    run = study.run()
    assert "75.0" in browse(curator).get("/models/").text
    page = browse(administrator).get("/models/").text
    assert f"Run {run.pk}" in page
    assert "75.0" not in page
    assert browse(clinician).get("/models/").status_code in (403, 404)


def test_the_doctor_warns_that_scans_cannot_be_read(db, monkeypatch):
    monkeypatch.setattr("patients.importers.documents.ocr.program", lambda: None)
    state, message = diagnosis()["scans"]
    assert (state, "not installed. Run: make tesseract" in message) == ("warning", True)


def test_the_doctor_notices_a_cpu_build_beside_a_gpu(added, tmp_path, monkeypatch):
    monkeypatch.setattr(ggml, "gpus", list)
    monkeypatch.setattr(ggml, "built_for", lambda _: False)
    monkeypatch.setattr(hardware.sys, "platform", "linux")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert {state for state, _ in diagnosis().values()} == {"ok", "warning"}
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho NVIDIA L4\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    state, message = diagnosis()["gpu"]
    assert state == "problem"
    assert all(words in message for words in ("NVIDIA L4", "CPU build", "make install-cuda"))
