"""The fixed commands, as a site's scripts call them, with no server running."""

import csv
import subprocess
import sys

import pytest

from tests.engine.tiny_model import write_tiny_model
from tests.system.hub import hub
from tests.system.installation import Installation


@pytest.fixture(scope="module", autouse=True)
def prepared(site, model_file):
    (site.folder / "notes.tsv").write_text(
        "patient_id\tdate\ttext\n007\t2021-03-04\tLaterality: right breast. ER: 80%.\n"
    )
    site.json("init")
    site.json("import_records", "notes.tsv")
    site.json("models", "add", model_file)


def test_records_go_in_once_and_come_out_whole(site):
    again = site.json("import_records", "notes.tsv")
    assert {key: again[key] for key in ("patients", "added", "unchanged", "rejected")} == {
        "patients": 1, "added": 0, "unchanged": 1, "rejected": [],
    }  # fmt: skip
    assert [(each["id"], each["documents"]) for each in site.json("list_patients")][:1] == [("007", 1)]
    assert "Laterality: right breast. ER: 80%." in site.run("show_record", "007").stdout
    assert {event["username"] for event in site.json("audit_log", "007")} == {"system"}


def test_a_model_that_cannot_judge_passages_is_checked_with_the_plainest_recipe_too(site):
    check = site.json("models", "list")[0]["facts"]["check"]
    assert not check["judges_passages"]
    assert {each["recipe"] for each in check["recipes"]} == {"listed", "opened", "stem"}


def test_ask_gives_the_fixed_keys(site):
    side, receptor = site.json("ask", "007", "--key", "CQ3", "--key", "CQ13")
    (free,) = site.json("ask", "007", "What is the ER percentage?")
    for answer in (side, receptor, free):
        assert {"key", "answer", "confidence", "calibrated", "probabilities", "quotes", "needs_review"} <= set(answer)
        assert 0 < answer["confidence"] <= 1
        assert (answer["calibrated"], answer["needs_review"]) == (False, True)
    assert [(each["key"], each["answer"]) for each in (side, receptor)] == [("CQ3", "Right"), ("CQ13", "80")]
    assert side["quotes"][0]["text"] == "Laterality: right breast."


def test_real_reports_are_imported_asked_about_and_evaluated(site, public_reports):
    assert site.json("import_records", public_reports / "check.csv")["added"] == 173
    assert site.json("import_labels", public_reports / "check-labels.csv")["rejected"] == []
    with (public_reports / "check.csv").open(newline="") as file:
        shortest = sorted(csv.DictReader(file), key=lambda row: len(row["pathology_report"]))[:2]
    assert shortest[0]["pathology_report"].strip() in site.run("show_record", shortest[0]["patient_id"]).stdout
    (site.folder / "two.csv").write_text("patient_id\n" + "\n".join(row["patient_id"] for row in shortest))

    report = site.json("evaluate", "--patients", "two.csv", "--keys", "CQ3")
    fixed = "run n accuracy ci consistency ece mce bias coverage error_when_accepted per_question model_alone baselines"
    assert set(fixed.split()) <= set(report)
    assert (report["n"], report["failed"], list(report["per_question"])) == (2, 0, ["CQ3"])
    varied = ("--recipe", "study", "--mode", "free", "--guidance", "--example", "--wording", "2")
    assert site.json("evaluate", "--patients", "two.csv", "--keys", "CQ3", *varied)["failed"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask", "nobody", "Why?"], "No patient has that identifier"),
        (["ask", "007", "--key", "CQ99"], "no question 'CQ99'"),
        (["ask", "007", "Why?", "--model", "other"], "No model named other"),
        (["import_records", "absent.csv"], "no file or folder"),
        (["models", "add", "notes.tsv"], "not a GGUF"),
        (["calibrate", "99"], "no run 99"),
    ],
)
def test_a_failure_is_one_message(site, arguments, message):
    result = site.run(*arguments, "--json")
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_a_model_is_fetched_by_repository_and_a_refusal_is_explained(site, monkeypatch):
    files = {"Tiny-Q4_K_M.gguf": write_tiny_model(site.folder / "tiny.gguf").read_bytes(), "Tiny-Q8_0.gguf": b"other"}
    with hub("owner/Tiny-GGUF", files) as address:
        monkeypatch.setitem(site.environment, "HF_ENDPOINT", address)
        monkeypatch.setitem(site.environment, "HF_HOME", str(site.folder / "hub"))
        added = site.json("models", "add", "owner/Tiny-GGUF", "--quant", "q4_k_m")
        refused = site.run("models", "add", "qwen3-4b")
    assert (added["name"], added["in_use"]) == ("tiny-q4_k_m", False)
    assert refused.returncode == 1
    assert "could not be fetched: the server answered 403" in refused.stderr


def test_before_init_a_command_says_what_to_run(tmp_path):
    assert "ccqa init" in Installation(tmp_path).run("list_patients").stderr


def test_a_host_without_the_sites_key_signs_nothing(site):
    key, rows = site.folder / "home" / "secret_key", site.rows("SELECT count(*) FROM patients_auditevent")
    kept = key.rename(site.folder / "key")
    try:
        web = [sys.executable, "-c", "import ccqa_site.wsgi"]
        served = subprocess.run(web, env=site.environment, capture_output=True, text=True)
        for result in (site.run("list_patients"), site.run("init"), served):
            assert result.returncode == 1 and "lacks the site's secret key" in result.stderr
        assert not key.exists() and site.rows("SELECT count(*) FROM patients_auditevent") == rows
    finally:
        kept.replace(key)


def test_the_web_process_never_loads_llama_cpp(site):
    code = "import sys, ccqa_site.wsgi, ccqa_site.urls; sys.exit('llama_cpp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], env=site.environment).returncode == 0
