import json
from dataclasses import replace

import pytest
from django.core.management import call_command

from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from qa.catalog.data import CatalogError
from qa.catalog.definitions import build_set, builtin_definition
from qa.catalog.recipes import Variant, recipe
from qa.evaluation.calibration import calibrate_run
from qa.pipeline import submission
from tests import factories

QUESTIONS = build_set("breast", builtin_definition("breast")).questions


@pytest.mark.parametrize(
    ("key", "truth", "answer", "missed"),
    [
        ("CQ10", "N1mi", "N0", True),
        ("CQ10", "ypN2a", "N0itc", True),
        ("CQ10", "N0itc", "N0", False),
        ("CQ10", "N1a", "NX", False),
        ("CQ10", "N1a", None, False),
        ("CQ10", "N0", "N1", False),
        ("CQ11", "10/20", "0/20", True),
        ("CQ11", "1/20", "10/20", False),
        ("CQ3", "Left", "Unknown", False),
    ],
)
def test_what_is_a_false_all_clear(key, truth, answer, missed):
    assert QUESTIONS[key].misses(truth, answer) == missed


def test_the_rule_changes_no_version_and_no_signature():
    question = QUESTIONS["CQ10"]
    bare = replace(question, finding="", all_clear="")
    assert bare.version == question.version
    assert recipe("stem").signature(bare, Variant()) == recipe("stem").signature(question, Variant())


@pytest.mark.parametrize(("rule", "message"), [({"finding": "Left"}, "both"), ({"all_clear": "("}, "regular")])
def test_a_broken_rule_is_refused(rule, message):
    question = builtin_definition("breast")["questions"]["CQ3"] | {"not_when": {}} | rule
    with pytest.raises(CatalogError, match=message):
        build_set("own", {"title": "Own", "questions": {"CQ3": question}})


@pytest.mark.slow
def test_a_report_counts_them_and_those_accepted(study, browse, curator, capsys):
    def load(prefix, cases):
        factories.load([{"patient_id": f"{prefix}{n}", "text": text} for n, (text, _) in enumerate(cases)])
        study.label({f"{prefix}{n}": label for n, (_, label) in enumerate(cases)}, key="CQ10")

    clear, involved = "The stage of the cancer is pN0.", "The stage of the cancer is pN1a."
    study.reader.favours = lambda record, _: ["N1a" if "pN1a" in record else "N0"]
    load("F", [(clear, "N0"), (involved, "N1a")] * 20)
    calibrate_run(SYSTEM, study.run().pk, max_error=0.3, max_missed=0.3)
    load("C", [(clear, "N1a"), (clear + " But it is much too long.", "N2a"), (involved, "N1a"), (involved, "N0")])
    run = study.run()
    report = study.report(run)
    missed = report["per_question"]["CQ10"]["false_all_clears"]
    assert (missed["findings"], missed["n"], missed["accepted"], report["false_all_clears"]) == (3, 2, 1, missed)
    call_command("runs", "report", str(run.pk))
    assert "False all-clears, CQ10: 2 of 3 findings, 1 of them accepted." in capsys.readouterr().out
    client = browse(curator)
    assert "cleared&amp;accepted" in client.get(f"/evaluation/runs/{run.pk}/").text
    listed = client.get(f"/evaluation/runs/{run.pk}/answers/?cleared&accepted").context["page"]
    assert [each.item.job.version.patient.identifier for each in listed] == ["C0"]


@pytest.mark.slow
def test_an_all_clear_needs_its_own_certificate_and_a_record_with_nothing_against_it(study, browse, curator, capsys):
    clear, involved = "The stage of the cancer is pN0.", "The stage of the cancer is pN1a, as the nodes have shown."
    study.reader.favours = lambda record, _: ["N1a" if "pN1a" in record else "N0"]
    cases = [(clear, "N0"), (involved, "N1a")] * 12
    factories.load([{"patient_id": f"F{n}", "text": text} for n, (text, _) in enumerate(cases)])
    study.label({f"F{n}": label for n, (_, label) in enumerate(cases)}, key="CQ10")
    run = study.run()

    def reasons(name, text):
        patient = factories.patient(name, text, date="")
        answer = factories.answered(submission.ask_standard(SYSTEM, patient.public_id, ["CQ10"])[0])
        return answer.value, [each["code"] for each in answer.review_reasons]

    call_command("calibrate", str(run.pk), "--max-error", "0.3")
    lacks = "Labelled findings that it lacks: 137."
    assert lacks in capsys.readouterr().out
    assert lacks in browse(curator).get(f"/evaluation/calibrators/{run.calibrators.get().pk}/").text
    assert (reasons("A", clear), reasons("B", involved)) == (("N0", ["all_clear_uncertified"]), ("N1a", []))

    call_command("calibrate", str(run.pk), "--max-error", "0.3", "--max-missed", "0.3", "--json")
    printed = json.loads(capsys.readouterr().out)
    assert (printed["certified"], printed["labels_needed"], printed["threshold_reason"]) == (["CQ10"], 0, "certified")
    assert printed["threshold"] == printed["per_question"]["CQ10"]["all_clear_threshold"]
    assert reasons("C", clear) == ("N0", [])
    value, codes = reasons("D", "The stage of the cancer is pN0. Nodes: 2/14.")
    assert (value, "all_clear_doubted" in codes) == ("N0", True)
    with pytest.raises(Refusal, match="between 0 and 1"):
        calibrate_run(SYSTEM, run.pk, max_missed=2)
