"""A site that was used with commit 5d2546a opens whole, by `ccqa init` and from its backup."""

import json
import zipfile
from pathlib import Path

import pytest

from tests import postgres
from tests.operations.test_backup import examine, new_site
from tests.registry.helpers import csv_rows

pytestmark = pytest.mark.slow

# One site, as its home and as its backup, with a scripted model's answers. Never make them anew.
HOME, BACKUP = (Path(__file__).with_name(f"used-site-{name}.zip") for name in ("home", "backup"))
KEPT = {
    "answers.Answer": "answers_answer",
    "answers.Calibrator": "answers_calibrator",
    "patients.Document": "patients_document",
    "registry.SignOff": "registry_signoff",
    "facts.Case": "review_case",
    "facts.Flag": "review_flag",
    "review.GoldLabel": "review_goldlabel",
    "review.Notice": "review_notice",
    "facts.ShownAnswer": "review_sighting",
    "facts.Verification": "review_verification",
}


@pytest.fixture(params=["init", "sqlite", "postgresql"])
def upgraded(request, tmp_path):
    database = {"DATABASE_URL": postgres.new_database()} if request.param == "postgresql" else {}
    site = new_site(tmp_path / "site", **database)
    if request.param == "init":
        with zipfile.ZipFile(HOME) as home:
            home.extractall(site.folder / "home")
        site.json("init")
    else:
        site.json("restore", BACKUP)
    return site


def test_nothing_is_lost_and_what_people_said_still_stands(upgraded):
    upgraded.json("registry", "export", 1, "--to", "table.csv")
    (row,) = csv_rows((upgraded.folder / "table.csv").read_bytes())
    cells = [row[name] for name in ("CQ3", "CQ3_status", "CQ3_model_answer", "CQ5_status", "sign_off", "signed_by")]
    assert cells == ["Left", "corrected", "Right", "verified", "signed", "reviewer"]

    upgraded.json("export_patient", "P1", "--to", "patient.zip", "--reason", "Her request.")
    with zipfile.ZipFile(upgraded.folder / "patient.zip") as export:
        answers = json.loads(export.read("patient.json"))["holdings"]["answers"]
    assert [(each["value"], each["verified_value"], each["needs_review"]) for each in answers] == [
        ("Right", "Left", False),
        ("Ductal", "Ductal", False),
        ("Grade 1", "Grade 2", False),
        ("18 mm", "Penicillin", False),
        ("90", None, True),
        ("Yes", None, True),
        ("Yes", None, True),
    ]

    found = examine(upgraded)
    tables = found["tables"]
    with zipfile.ZipFile(BACKUP) as backup:
        then = {label: len(backup.read(f"tables/{table}.jsonl").splitlines()) for label, table in KEPT.items()}
    assert all(then.values()) and {label: len(tables[label]) for label in KEPT} == then
    assert [job["key"] for job in tables["answers.Job"] if job["in_table"]] == ["CQ3", "CQ5"]
    assert "contradiction" not in str([answer["review_reasons"] for answer in tables["answers.Answer"]])
    assert (found["audit_problems"], tables["answers.Calibrator"][0]["in_use"]) == ([], True)
    (calibrator,) = tables["answers.Calibrator"]
    assert calibrator["certificates"].keys() == calibrator["covers"].keys()
    assert all(each["labels_needed"] > 0 for each in calibrator["certificates"].values())
