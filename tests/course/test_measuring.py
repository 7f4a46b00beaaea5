"""Scoring the model's events, and people's decisions as labels."""

import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from patients.audit import Actor
from patients.importers.files import file_at
from qa.evaluation.events.truth_file import read_truths
from tests import factories
from tests.api.helpers import logged
from tests.conftest import ROOT
from tests.course.deciding import added, decided
from tests.course.helpers import work_out

TRUTH = {
    "patient_id": "P1",
    "kinds": ["toxicity"],
    "metastatic": "no",
    "events": [
        {"kind": "toxicity", "name": "ILD", "also": ["pneumonitis"], "status": "present", "start": "2024-09"},
        {"kind": "toxicity", "name": "nausea", "status": "present", "start": "2019-02-01"},
    ],
}


def command(*arguments):
    call_command(*map(str, arguments), stdout=(output := io.StringIO()), stderr=io.StringIO())
    return json.loads(output.getvalue()) if "--json" in arguments else output.getvalue()


@pytest.fixture
def truth(tmp_path):
    def written(*lines):
        (file := tmp_path / "truth.jsonl").write_bytes(factories.jsonl(lines).content())
        return file

    return written


def shares(report, kind):
    return {name: (share["n"], share["of"]) for name, share in report["kinds"][kind].items()}


def test_the_models_own_events_are_scored_whatever_people_decide(history, clinician, truth):
    report = command("evaluate", "--events", truth(TRUTH), "--json")
    assert shares(report, "toxicity") == {"found": (1, 2), "shown_true": (1, 2), "right_month": (1, 2)}
    assert report["kinds"]["toxicity"]["found"]["ci"] == pytest.approx([0.0126, 0.9874], abs=1e-4)
    assert report["kinds"]["treatment"]["shown_true"]["share"] is None
    assert (report["metastases"]["wrong"], report["current_therapy"]["right_or_unsure"]["of"]) == (1, 0)
    decided(clinician, history, "reject", "allergy: penicillin")
    decided(clinician, history, "correct", "pneumonitis", start="2020")
    added(clinician, history, "toxicity", "nausea", "common", "present", start="2019-02")
    assert command("evaluate", "--events", truth(TRUTH), "--json") == report
    text = command("evaluate", "--events", truth(TRUTH))
    assert "P1: missed: nausea" in text and "1 of 2, 50.0" in text


def test_lines_that_cannot_be_scored_are_listed_and_the_rest_are_scored(history, model, truth):
    undated = TRUTH | {"events": [TRUTH["events"][1] | {"start": "soon"}]}
    lines = ["[]", "{", undated, {"patient_id": "P1"}, TRUTH | {"patient_id": "P9"}, TRUTH | {"record_version": 99}]
    report = command("evaluate", "--events", truth(*lines, TRUTH, TRUTH), "--json")
    expected = ["JSON object", "JSON object", "events.0.start", "events:", "No patient", "has changed", "earlier line"]
    assert all(words in each["reason"] for words, each in zip(expected, report["rejected"], strict=True))
    assert report["patients"] == 1
    model.learnt_from.add(history)
    with pytest.raises(CommandError, match="No patient was scored"):
        command("evaluate", "--events", truth(TRUTH))


@pytest.mark.parametrize(
    ("flags", "message"), [(["--keys", "CQ3"], "does not go with"), (["--model", "other"], "in use")]
)
def test_flags_that_would_be_ignored_are_refused(model, truth, flags, message):
    factories.model("other")
    with pytest.raises(CommandError, match=message):
        command("evaluate", "--events", truth(TRUTH), *flags)


def test_the_benchmarks_truth_can_be_read():
    truths, rejected = read_truths(file_at(ROOT / "benchmarks" / "course" / "tune.jsonl"))
    assert (len(truths), rejected) == (3, [])


def test_a_kind_becomes_a_label_once_all_its_events_are_decided(history, clinician, tmp_path):
    work_out(history)
    file = tmp_path / "decided.jsonl"
    decided(clinician, history, "confirm", "olaparib")
    decided(clinician, history, "correct", "pneumonitis", start="2024-08")
    with pytest.raises(CommandError, match="Nothing can be written"):
        command("export_events", file)
    decided(clinician, history, "reject", "allergy: penicillin")
    added(clinician, history, "toxicity", "nausea", "common", "present")
    assert command("export_events", file, "--json") == {"file": str(file), "patients": 1, "events": 2, "left_out": 0}
    assert json.loads(file.read_text())["kinds"] == ["toxicity"] and ("export_events", history.public_id) in logged()
    report = command("evaluate", "--events", file, "--json")
    assert shares(report, "toxicity") == {"found": (1, 2), "shown_true": (1, 2), "right_month": (0, 1)}


def test_daily_use_counts_the_decisions_on_ones_own_patients(history, clinician, curator, browse):
    work_out(history)
    for action, name in (("confirm", "olaparib"), ("confirm", "letrozole"), ("reject", "denosumab")):
        decided(clinician, history, action, name)
    decided(clinician, history, "correct", "tamoxifen", start="2018")
    added(clinician, history, "treatment", "eribulin", "chemotherapy", "given", start="2024-10", ongoing=True)
    factories.patient("P1", "Eribulin started.", "2024-10-01")
    work_out(history)
    page = browse(curator).get(reverse("daily-use"))
    treatments = page.context["decisions"].rows[0]
    assert (treatments["verdicts"], treatments["added"]) == ([(2, 0.5), (1, 0.25), (1, 0.25)], 1)
    assert "no random sample" in page.text
    outsider = Actor(factories.user("outsider", "curator", "Elsewhere"))
    assert "No event has been confirmed" in browse(outsider).get(reverse("daily-use")).text
