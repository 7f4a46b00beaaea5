import datetime as dt
import json
import os
import re
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.urls import reverse
from django.utils import timezone

from ccqa_core.errors import Refusal
from ccqa_site.worker import serving
from patients.audit import SYSTEM, Actor
from patients.models import AuditEvent, Patient
from patients.signals import patient_erasing
from qa.answers.language_models import engines
from qa.answers.language_models.adapters import adapter_for, as_taught, taught_prompts
from qa.answers.language_models.registry import add_model, use_model
from qa.answers.models import Calibrator, Job, LanguageModel
from qa.answers.sets import current_set, current_version
from qa.catalog.recipes import Variant, recipe
from qa.engine.errors import BadModelFile
from qa.evaluation.calibration import calibrate_run
from qa.promotion.contests import own_set
from qa.tuning import claims, launcher, terminal
from qa.tuning.lifecycle import TuningOptions, cancel_tuning, start_or_find, start_tuning
from qa.tuning.models import Tuning
from tests import factories

pytestmark = pytest.mark.slow

needs_extra = pytest.mark.skipif(not launcher.can_tune(), reason="The tune extra is not installed.")
# The heartbeat writes from a thread, which a test's own transaction would lock out.
with_heartbeat = pytest.mark.django_db(transaction=True)


def run(capsys, *arguments):
    capsys.readouterr()
    call_command(*arguments, "--json")
    return json.loads(capsys.readouterr().out)


def start(**plan):
    return start_tuning(SYSTEM, TuningOptions(**{"name": "tuned", "epochs": 1} | plan))


def kept_files(settings):
    return [each for each in settings.CCQA_TUNE_FOLDER.rglob("*") if each.is_file()]


@needs_extra
@with_heartbeat
def test_a_real_model_is_tuned_exported_and_answers_through_its_file(
    labelled, few_suffice, model_file, settings, capsys, monkeypatch
):
    from qa.engine.reader import LlamaReader
    from qa.engine.self_test import NOTE
    from qa.tuning import trainer
    from qa.tuning.learning import course
    from qa.tuning.learning.agreement import scores_both_ways

    networks, network = [], trainer.Network
    monkeypatch.setattr(trainer, "Network", lambda *given: networks.append(network(*given)) or networks[-1])
    monkeypatch.setattr(course, "WARM_UP_STEPS", 2)
    base = add_model(SYSTEM, str(model_file), name="base", recipe="stem")
    labelled.patients("P", 12)
    report = run(capsys, "tune", "--model", "base", "--name", "tuned", "--epochs", "1")

    tuned = LanguageModel.objects.get(name="tuned")
    assert (report["state"], report["patients"], report["labels"]) == ("done", 12, {"CQ3": 12})
    assert report["losses"][1]["set_aside"] < report["losses"][0]["set_aside"] / 2
    assert (tuned.base, tuned.in_use, tuned.learnt_from.count(), list(tuned.tuned_for)) == (base, False, 12, ["CQ3"])
    assert run(capsys, "models", "test", "tuned")["facts"]["self_test"]["architecture"] == "llama"
    assert tuned.path.stat().st_mode & 0o077 == 0 and not kept_files(settings)

    choice = as_taught(recipe("stem").choice(current_set("breast").question("CQ3"), Variant()))
    with closing(LlamaReader(model_file, **engines.reader_options())) as reader:
        ours, engine = scores_both_ways(networks[0], reader, tuned.path, NOTE, [choice])
    # One has 16-bit numbers, and the other rounds its activations to 8 bits.
    np.testing.assert_allclose(ours, engine, atol=0.3, rtol=0.05)

    factories.load([{"patient_id": "new", "text": "The carcinoma is in the right breast, and the margins are clean."}])
    (side, grade), (base_side, base_grade) = (
        run(capsys, "ask", "new", "--key", "CQ3", "--model", name)
        + run(capsys, "ask", "new", "--key", "CQ7", "--model", name)
        for name in ("tuned", "base")
    )
    assert (side["answer"], side["calibrated"], base_side["calibrated"]) == ("Right", True, False)
    assert side["quotes"] and grade["probabilities"] == base_grade["probabilities"]
    assert Job.objects.filter(model=base).first().answer.timings["reused_tokens"] > 0


@needs_extra
@with_heartbeat
def test_a_record_too_long_is_counted_and_a_later_calibration_adds_the_cross_fitted_scores(
    labelled, few_suffice, base, settings
):
    settings.CCQA_MAX_CONTEXT = 1024
    labelled.patients("P", 12)
    labelled.patients("L", 2, "The carcinoma is in the {} breast. " + "Nothing else is seen. " * 300)
    report = terminal.run_until_done(start()).data
    assert (report["patients"], report["records_too_long"]) == (12, 2)
    assert report["left_out"] == {"the record is too long to be read at once": 2}
    assert [point["patients"] for point in report["curve"]] == [8]
    tuning = Tuning.objects.get()
    assert tuning.calibrator.model_sha256 == tuning.model.sha256 and len(tuning.calibrator.outcomes) == 12

    with pytest.raises(Refusal, match=r"Nothing is left .* calibrated already"):
        labelled.run([each.public_id for each in tuning.model.learnt_from.all()], model="tuned")
    with pytest.raises(Refusal, match="is an adapter"):
        add_model(SYSTEM, str(tuning.model.path))

    others = labelled.patients("N", 10)
    calibrator = calibrate_run(SYSTEM, labelled.run(others, model="tuned").pk)
    assert len(calibrator.outcomes) == 22


@needs_extra
@with_heartbeat
def test_numbers_and_ratios_are_learnt_and_a_crash_while_calibrating_leaves_no_model_without_its_calibrator(
    labelled, few_suffice, base, settings, monkeypatch
):
    from qa.evaluation import calibration

    labelled.patients("P", 12, "The {} tumour is 14 mm. Of 9 nodes, 2 hold carcinoma.")
    labelled.label({f"P{n}": ("14", "Unknown")[n == 0] for n in range(12)}, "CQ9")
    labelled.label({f"P{n}": "2/9" for n in range(12)}, "CQ11")
    tuning = start(keys=["CQ9", "CQ11"])

    def crash(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(calibration, "certify_question", crash)
        terminal.run_here(claims.claim(tuning.pk))
    assert Tuning.objects.get().is_pending and not Calibrator.objects.exists()
    assert list(LanguageModel.objects.all()) == [base] and not list(settings.CCQA_MODELS.rglob("*.gguf"))

    Tuning.objects.update(lease_until=timezone.now() - dt.timedelta(seconds=1))
    assert terminal.run_until_done(tuning).data["state"] == "done"
    assert set(Calibrator.objects.get().covers) == {"CQ9", "CQ11"}


@needs_extra
@with_heartbeat
def test_cancelling_stops_it_and_removes_what_was_kept(labelled, few_suffice, base, settings):
    labelled.patients("P", 12)
    tuning = start()

    def cancel_once_it_has_read():
        if kept_files(settings) and Tuning.objects.get().stage == "reading":
            cancel_tuning(SYSTEM, tuning)

    terminal.run_here(claims.claim(tuning.pk), cancel_once_it_has_read)
    assert Tuning.objects.get().status == "cancelled"
    assert not kept_files(settings) and list(LanguageModel.objects.all()) == [base]


@needs_extra
@with_heartbeat
def test_it_pauses_while_a_person_waits_for_an_answer(labelled, few_suffice, base):
    labelled.patients("P", 12)
    tuning, stages = start(), []
    serving.announce()
    Job.objects.create(version=Patient.objects.first().current_version(), model=base, recipe="stem")

    def answer_after_a_while():
        serving.announce()
        stages.append(Tuning.objects.get().stage)
        if stages.count("giving_way") == 3:
            Job.objects.update(status="done")

    terminal.run_here(claims.claim(tuning.pk), answer_after_a_while)
    assert stages[:3] == ["giving_way"] * 3 and "giving_way" not in stages[3:]
    assert Tuning.objects.get().status == "done"


def test_too_few_labels_are_refused_with_the_number_needed(labelled, model):
    with pytest.raises(Refusal, match="30 patients or more, and these have none"):
        start()
    patients = labelled.patients("P", 30)
    with pytest.raises(Refusal, match="CQ3 has 12: label 18 more"):
        start(patients=patients[:12])
    labelled.label({"P1": "Ductal"}, "CQ5")
    with pytest.raises(Refusal, match="CQ5 has 1: label 29 more"):
        start(keys=["CQ3", "cq5"])
    assert start().left_out == {"its question has too few labels": 1}
    assert AuditEvent.objects.filter(action="tune").count() == 30


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"name": "../x"}, "letters, digits"),
        ({"name": "scripted"}, "already"),
        ({"epochs": 0}, "1 to 20"),
        ({"model": "taught"}, "Tune its base, scripted"),
        ({"model": "recurrent"}, "architecture mamba"),
    ],
)
def test_a_plan_that_cannot_work_is_refused(model, plan, message):
    factories.model("taught", base=model)
    factories.model("recurrent", facts={"self_test": {"architecture": "mamba"}})
    with pytest.raises(Refusal, match=message):
        start(**plan)


def test_without_the_extra_the_command_says_how_to_install_it(model, monkeypatch):
    monkeypatch.setattr(launcher, "find_spec", lambda _: None)
    with pytest.raises(CommandError, match="make install-tune"):
        call_command("tune", "--name", "tuned")


def test_a_lapsed_lease_is_taken_over_until_it_has_crashed_three_times(labelled, few_suffice, model):
    patients = labelled.patients("P", 14)
    tuning = start()
    assert start_or_find(SYSTEM, TuningOptions("tuned", keys=["cq3"], epochs=1)) == tuning
    labelled.label({f"P{n}": "Ductal" for n in range(14)}, "CQ5")
    for other in ({"patients": patients[:12]}, {"epochs": 2}, {"keys": ["CQ3", "CQ5"]}):
        with pytest.raises(Refusal, match="being tuned already"):
            start_or_find(SYSTEM, TuningOptions(**{"name": "tuned", "epochs": 1} | other))
    earlier = None
    for _ in range(3):
        claim = claims.claim(tuning.pk)
        assert claim and not claims.claim(tuning.pk) and not (earlier and earlier.held().exists())
        Tuning.objects.update(lease_until=timezone.now() - dt.timedelta(seconds=1))
        earlier = claim
    assert not claims.claim(tuning.pk)
    assert Tuning.objects.get().failure == Tuning.KEPT_CRASHING


def test_cancelling_after_a_crash_removes_its_folder_and_no_other(labelled, few_suffice, model, settings):
    labelled.patients("P", 12)
    tuning, foreign = start(), settings.CCQA_TUNE_FOLDER / "2024"
    tuning.folder.mkdir(parents=True)
    foreign.mkdir()
    cancel_tuning(SYSTEM, tuning)
    assert list(settings.CCQA_TUNE_FOLDER.iterdir()) == [foreign]


def test_a_worker_starts_no_process_while_its_host_tunes_nor_one_after_another(
    labelled, few_suffice, model, monkeypatch
):
    started, ended = [], SimpleNamespace(poll=lambda: 1)
    monkeypatch.setattr(launcher, "can_tune", lambda: True)
    monkeypatch.setattr(launcher, "_next_try", 0.0)
    monkeypatch.setattr(launcher.subprocess, "Popen", lambda command, **_: started.append(command) or ended)
    labelled.patients("P", 12)
    start()
    with launcher.hosts_turn():
        serving.between_batches()
    assert not started
    for _ in range(3):
        serving.between_batches()
    assert len(started) == 1


def test_an_extra_that_cannot_be_loaded_fails_it_with_the_cause(labelled, few_suffice, model, monkeypatch):
    monkeypatch.setitem(sys.modules, "qa.tuning.trainer", None)
    labelled.patients("P", 12)
    assert "make install-tune" in terminal.run_until_done(start()).failure


def test_a_missing_adapter_is_to_be_copied_and_not_added(model):
    factories.model("tuned", base=model)
    with pytest.raises(BadModelFile, match="from the host that made it, or from a backup"):
        use_model(SYSTEM, "tuned")


def test_it_is_compared_on_the_set_that_it_learnt_though_another_has_the_same_keys(labelled, few_suffice, model):
    labelled.patients("P", 12)
    start(question_set="breast-study")
    Tuning.objects.update(model=(tuned := factories.model("tuned", base=model, tuned_for={"CQ3": {}})))
    assert (own_set(tuned), own_set(model)) == ("breast-study", "breast")


def test_erasing_one_of_its_patients_ends_it(labelled, few_suffice, model, django_capture_on_commit_callbacks):
    labelled.patients("P", 12)
    tuning = start()
    tuning.folder.mkdir(parents=True)
    patient_erasing.send(Patient, patient=factories.patient("other"))
    assert Tuning.objects.get().is_pending
    with django_capture_on_commit_callbacks(execute=True):
        patient_erasing.send(Patient, patient=Patient.objects.get(identifier="P3"))
    assert "erased" in Tuning.objects.get().failure and not tuning.folder.exists()


@pytest.mark.parametrize(
    ("fields", "acts"),
    [
        ({}, True),
        ({"variant": {"wordings": [2]}}, True),
        ({"key": "CQ5"}, False),
        ({"recipe": "study"}, False),
        ({"variant": {"guidance": True}}, False),
        ({"variant": {"free_text": True}}, False),
        ({"scope": {"side": "left"}}, False),
        ({"example_answer": "Left"}, False),
    ],
)
def test_the_adapter_acts_only_on_prompts_that_it_has_learnt(model, fields, acts):
    version = current_version("breast")
    taught = {"CQ3": taught_prompts(recipe("stem"), version.question_set.question("CQ3"))}
    tuned = factories.model("tuned", base=model, tuned_for=taught)
    job = Job(**{"model": tuned, "key": "CQ3", "set_digest": version.digest, "recipe": "stem"} | fields)
    assert adapter_for(job, recipe(job.recipe)) == (tuned.path if acts else None)


def test_a_curator_starts_follows_and_cancels_it_on_the_page(labelled, few_suffice, model, curator, browse):
    client, form = browse(curator), {"name": "ours", "model": "scripted", "question_set": "breast", "epochs": 3}
    assert "No model has been tuned" in client.get("/tuning/").text
    assert "these have none" in client.post("/tuning/new/", form).text
    labelled.patients("P", 12)
    page = client.post("/tuning/new/", form).url
    assert "No worker is running" in client.get(page).text
    claim = claims.claim(Tuning.objects.get().pk)
    claim.held().update(seconds_left=400, losses=[{"epoch": 1, "training": 0.5, "set_aside": 0.625}])
    polled = client.get(page, headers={"HX-Request": "true"}).text
    assert "about 7 minutes left" in polled and "0.625" in polled

    outsider = browse(Actor(factories.user("outsider", "curator", "Elsewhere")))
    assert outsider.get(page).status_code == outsider.post(f"{page}cancel/").status_code == 404
    assert "learnt so far is deleted" in browse(curator).post(f"{page}cancel/").text
    browse(curator).post(f"{page}cancel/", {"confirmed": "1"})
    assert client.get(page, headers={"HX-Request": "true"})["HX-Refresh"] and not claim.held().exists()


@pytest.mark.parametrize("page", ["new-tuning", "new-run"])
def test_a_page_takes_a_list_whose_identifiers_are_in_two_sources(labelled, few_suffice, model, curator, browse, page):
    labelled.patients("P", 12)
    listed = [{"patient_id": f"P{n}"} for n in range(12)]
    factories.load([{"patient_id": "P0", "text": "Another person."}], source="archive")
    form = {
        "name": "ours",
        "model": "scripted",
        "question_set": "breast",
        "epochs": 1,
        "mode": "choice",
        "wording": "1",
    }

    def post(**more):
        file = SimpleUploadedFile("list.csv", factories.table(listed).content())
        return browse(curator).post(reverse(page), form | more | {"patients": file})

    refused, file_needed = post().text, re.compile(r'<input type="file"[^>]* required')
    assert "Give a source or a record number: P0." in refused and file_needed.search(refused)
    assert not file_needed.search(browse(curator).get(reverse(page)).text)
    assert "Give the list of patients too" in browse(curator).post(reverse(page), form | {"source": "hospital"}).text
    assert post(source="hospital").status_code == 302


def test_neither_the_pages_nor_the_worker_import_pytorch():
    code = (
        "import sys, ccqa_site.wsgi, ccqa_site.urls, ccqa_site.celery, ccqa_site.worker.tasks, qa.engine.reader;"
        "print(sorted({'torch', 'peft', 'transformers', 'qa.tuning.launcher'} & set(sys.modules)))"
    )
    found = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, env=os.environ)
    assert found.stdout.strip() == "['qa.tuning.launcher']"
