import csv
import io
import json

import pytest

from ccqa_core.errors import Refusal
from patients.audit import SYSTEM, Actor
from patients.models import AuditEvent
from qa.answers.models import Job
from qa.catalog.recipes import Variant
from qa.evaluation import exports, gold_labels, runs
from qa.evaluation.run_comparison import compare
from qa.facts.models import Flag
from qa.pipeline import worker
from qa.review.models import GoldLabel
from qa.stats.intervals import clopper_pearson
from tests import factories


def test_labels_are_counted_and_a_change_keeps_the_earlier_one(study):
    study.patients("P", 3)
    result = study.label({"P0": "left", "P1": "Left", "P2": "Sideways", "Nobody": "Left"})
    assert (result.added, result.unchanged, len(result.rejected)) == (1, 1, 2)
    history = GoldLabel.objects.filter(version__patient__identifier="P1").order_by("pk")
    assert [(label.value, label.current) for label in history] == [("Right", False), ("Left", True)]


def test_the_report_counts_right_wrong_and_failed(study):
    study.patients("P", 6)
    study.patients("M", 2, "A misleading report on the {} breast.")
    study.patients("L", 2, "The {} breast. " + "Far too long. " * 100)
    study.reader.limit = 80  # too little to read in parts
    report = study.report(study.run())
    assert (report["n"], report["failed"], report["accuracy"], report["model_alone"]) == (10, 2, 0.6, 0.6)
    assert report["ci"] == list(clopper_pearson(6, 10))
    assert report["baselines"] == {"commonest_label": 0.5, "substring": 1.0, "calibrator_without_model": 1.0}
    assert (report["consistency"], report["coverage"], report["error_when_accepted"]) == (1.0, 0.0, None)
    assert report["bias"] == pytest.approx(0.8 / 0.95 - 6 / 8, abs=1e-4)
    assert report["by_length"][-1]["accuracy"] == 0.0
    cells = {(cell["truth"], cell["answer"]): cell["n"] for cell in report["per_question"]["CQ3"]["confusion"]}
    assert (cells["Left", "Left"], cells["Left", "Right"], cells["Left", None]) == (3, 1, 1)
    assert not Flag.objects.exists()


def test_a_run_asks_about_the_version_that_was_labelled(study):
    study.patients("P", 1)
    factories.patient("P0", "A later, misleading note.")
    assert study.report(study.run())["accuracy"] == 1.0


def test_a_cancelled_run_resumes_without_asking_anything_twice(study):
    run = runs.start_run(SYSTEM, runs.RunOptions(patients=study.patients("P", 4)))
    worker.work_once(Job.objects.all())
    runs.cancel_run(SYSTEM, run)
    assert (study.report(run)["state"], study.report(run)["n"]) == ("cancelled", 1)
    runs.resume_run(SYSTEM, run)
    factories.drain()
    assert (study.report(run)["state"], len(study.reader.readings)) == ("finished", 4)


def test_changed_labels_are_announced_and_graded_without_the_model(study):
    run = study.run(study.patients("P", 2))
    study.label({"P0": "Right"})
    assert [study.report(run)[name] for name in ("labels_changed", "accuracy")] == [1, 1.0]
    runs.regrade_run(SYSTEM, run)
    assert [study.report(run)[name] for name in ("labels_changed", "accuracy")] == [0, 0.5]
    assert len(study.reader.readings) == 2


@pytest.mark.parametrize(("reply", "accuracy"), [("It is the left one.", 1.0), ("Left or right.", 0.0), ("Hm.", 0.0)])
def test_free_text_is_right_only_if_it_names_the_label_alone(study, reply, accuracy):
    study.reader.reply = reply
    assert study.report(study.run(study.patients("P", 1), variant=Variant(free_text=True)))["accuracy"] == accuracy


def test_a_worked_example_is_never_an_evaluated_patient(study):
    inside = study.patients("P", 3)
    report = study.report(study.run(inside, with_example=True))
    assert (report["n"], report["left_out"]) == (2, {runs.USED_AS_EXAMPLE: 1})
    study.patients("E", 1, "An example about the {} breast, which is longer than any of the other reports here.")
    assert study.report(study.run(inside, with_example=True))["n"] == 3
    asked, replied = study.reader.readings[-1].examples[0]
    assert "An example" in asked
    assert replied.endswith("left")


def test_labels_that_the_studys_set_lacks_are_left_out_and_counted(study):
    study.patients("P", 2)
    study.label({"P0": "Unknown"})
    report = study.report(study.run(question_set="breast-study"))
    assert (report["n"], report["left_out"]) == (1, {gold_labels.NOT_AN_OPTION: 1})


def test_runs_compare_on_their_shared_items(study):
    patients = study.patients("P", 12)
    good = study.run(patients)
    study.reader.favours = ["Left"]
    other = factories.model("other")
    result = compare([good, study.run(patients[:10], model=other.name), study.run(patients, model=other.name)])
    first = result["as_shown"]["pairs"][0]
    assert (result["n"], result["not_shared"], first["only_first"], first["only_second"]) == (10, 2, 5, 0)
    assert (first["p"], first["p_holm"]) == pytest.approx((2 / 32, 6 / 32))
    with pytest.raises(Refusal):
        compare([good, good])


def test_exports(study):
    run = study.run(study.patients("=cmd", 2))
    rows = list(csv.DictReader(io.StringIO(exports.export(SYSTEM, run.pk, "csv").lstrip("\ufeff"))))
    assert [(row["patient_id"], row["gold"], row["right"]) for row in rows] == [
        ("'=cmd0", "Left", "True"),
        ("'=cmd1", "Right", "True"),
    ]
    assert json.loads(exports.export(SYSTEM, run.pk, "json"))["accuracy"] == 1.0
    html = exports.export(SYSTEM, run.pk, "html")
    assert "<svg" in html
    assert not any(outside in html for outside in ("href=", "src=", "=cmd"))
    assert AuditEvent.objects.filter(action="export_run").count() == 6


def pages_of(run, other):
    base = f"/evaluation/runs/{run.pk}/"
    ends = ("", "progress/", "answers/?key=CQ3&gold=Left&answer=Left", f"answers/{run.items.first().pk}/", "report.csv")
    return [base + end for end in ends] + [f"/evaluation/compare/?run={run.pk}&run={other.pk}"]


def test_runs_are_open_only_to_curators_who_may_see_their_patients(study, browse, curator, clinician):
    patients = study.patients("P", 2)
    paths = pages_of(study.run(patients), study.run(patients))
    outsider = Actor(factories.user("outsider", "curator", "Elsewhere"))
    for actor, status in ((curator, 200), (clinician, 403), (outsider, 404)):
        assert {browse(actor).get(path).status_code for path in paths} == {status}
    with pytest.raises(Refusal, match="no gold labels"):
        runs.start_run(outsider, runs.RunOptions())


def test_a_run_with_nothing_answered_has_a_page(study, browse, curator):
    run = runs.start_run(SYSTEM, runs.RunOptions(patients=study.patients("P", 2)))
    assert "No item has been answered yet" in browse(curator).get(f"/evaluation/runs/{run.pk}/").text


def test_a_label_changed_on_a_later_version_is_announced_and_left_out(study):
    run = study.run(study.patients("P", 2))
    factories.patient("P0", "A second cancer, on the other side.")
    study.label({"P0": "Bilateral"})
    assert study.report(run)["labels_changed"] == 1
    runs.regrade_run(SYSTEM, run)
    assert [study.report(run)[name] for name in ("n", "left_out")] == [1, {runs.RELABELLED: 1}]
