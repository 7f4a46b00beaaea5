import json

import pytest
from django.core.management import CommandError

from qa.answers.models import Job
from qa.catalog import prompts
from qa.registry.screening.measuring import Known, sampled
from tests.registry.helpers import ccqa
from tests.screening.helpers import BIOPSY, BRAIN, CLEAR_BRAIN, CRITERIA, person

pytestmark = pytest.mark.usefixtures("judge")


def test_a_screen_by_command_rules_nobody_out_on_a_computation_that_nobody_confirmed(tmp_path):
    person("A", BIOPSY, haemoglobin="80"), person("B", BIOPSY, CLEAR_BRAIN, haemoglobin="120")
    (criteria := tmp_path / "trial.txt").write_text(CRITERIA)
    assert ccqa("screen", "split", "--criteria", criteria)[2]["computation"] == "haemoglobin ≥ 9 g/dL"
    facts = ccqa("screen", "run", "--criteria", criteria, "--all", "--to", tmp_path / "log.jsonl")
    assert [facts[name] for name in ("name", "done", "likely", "unlikely", "ruled_out")] == ["trial", 2, 1, 1, 0]
    entries = list(map(json.loads, (tmp_path / "log.jsonl").read_text().splitlines()))
    assert [(each["patient_id"], each["against"]) for each in entries] == [("B", ""), ("A", "I3")]
    assert (len(ccqa("screen", "list")), ccqa("registry", "list")) == (1, [])
    with pytest.raises(CommandError, match="--criteria"):
        ccqa("screen", "run", "--all")


def test_the_measurement_asks_as_a_screen_does_and_only_once_for_the_same_prompts(tmp_path, monkeypatch):
    person("A", BIOPSY, BRAIN)
    known = [
        ("Is this so: Histologically confirmed breast cancer", "Yes"),
        ("Is this so: Known brain metastases", "No"),
        ("Is this so: Age under 18", "No"),
        ("Is this so: Pregnancy", "Not documented"),
        ("Is this so: Asthma", "Yes"),
        ("Is this so: Gout", "Perhaps"),
    ]
    lines = ({"patient_id": "A", "question": text, "answer": answer, "evidence": [BIOPSY]} for text, answer in known)
    (file := tmp_path / "known.jsonl").write_text("\n".join(map(json.dumps, lines)))
    command = ("evaluate_screening", file, "--without", "Is this so:", "--to", tmp_path / "each.jsonl")

    report = ccqa(*command)
    names = ("n", "right", "opposite", "withheld", "invented", "computed", "evidence_right")
    assert [report[name] for name in names] == [5, 3, 1, 1, 0, 1, 1]
    assert [each["where"] for each in report["rejected"]] == ["line 6"]
    assert json.loads((tmp_path / "each.jsonl").read_text().splitlines()[0])["overall"]["Yes"] > 0.5
    assert (ccqa(*command), Job.objects.count()) == (report, 5)
    monkeypatch.setitem(prompts.screening()["limits"], "passage", 2)
    assert (ccqa(*command)["withheld"], Job.objects.count()) == (3, 10)


def test_the_halves_share_no_patient_and_a_sample_has_as_many_of_each_answer():
    known = [Known(f"P{n // 3}", f"C{n}", ("met", "not_met", "not_documented")[n % 3]) for n in range(120)]
    tuning, held_out = ({each.identifier for each in sampled(known, half, None, 0)} for half in ("tuning", "held-out"))
    assert (tuning & held_out, len(tuning | held_out)) == (set(), 40)
    sample = sampled(known, "held-out", 5, 1)
    assert sorted(each.verdict for each in sample) == ["met"] * 5 + ["not_documented"] * 5 + ["not_met"] * 5
    assert set(sample) < set(sampled(known, "held-out", 6, 1))
