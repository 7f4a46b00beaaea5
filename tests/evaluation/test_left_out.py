import json

import pytest
from django.core.management import CommandError, call_command

from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.models import Patient
from qa.answers.sets import current_set
from qa.evaluation import adjudication
from qa.evaluation.barred import LEARNT_FROM, PICKED
from qa.evaluation.calibration import calibrate_free_answers, calibrate_run
from qa.evaluation.gold_labels import usable_labels
from qa.evaluation.models import Pick
from qa.pipeline import submission
from tests import factories


def rows(ids):
    return list(Patient.objects.filter(public_id__in=ids))


def test_a_run_leaves_out_those_learnt_from_and_those_picked(study, model, browse, curator):
    model.learnt_from.set(rows(study.patients("T", 3)))
    (picked,) = rows(study.patients("P", 1))
    Pick.objects.create(patient=picked, model=model)
    study.patients("C", 2)
    run = study.run()
    report = study.report(run)
    assert (report["n"], report["left_out"]) == (2, {LEARNT_FROM: 3, PICKED: 1})
    assert f"{LEARNT_FROM}: 3 items" in browse(curator).get(f"/evaluation/runs/{run.pk}/").text
    for_tuning = usable_labels(SYSTEM, current_set())
    assert (len(for_tuning.labels), for_tuning.picked) == (6, {picked.pk})


def test_another_model_is_still_measured_on_them(study):
    factories.model("tuned").learnt_from.set(rows(study.patients("T", 3)))
    assert study.report(study.run())["n"] == 3
    with pytest.raises(Refusal, match=f"Nothing is left .* tuned .* 3 because {LEARNT_FROM}"):
        study.run(model="tuned")


def test_a_run_made_before_does_not_leak(study, model, browse, curator):
    taught, others = study.patients("T", 4), study.patients("C", 10)
    run = study.run()
    model.learnt_from.set(rows(taught))
    report = study.report(run)
    assert (report["n"], report["left_out"]) == (10, {LEARNT_FROM: 4})
    assert set(calibrate_run(SYSTEM, run.pk).patients.all()) == set(rows(others))

    model.learnt_from.add(*rows(others))
    assert "Every answer of this run is left out" in browse(curator).get(f"/evaluation/runs/{run.pk}/").text
    with pytest.raises(CommandError, match="Nothing is left"):
        call_command("runs", "report", str(run.pk))
    with pytest.raises(Refusal, match="Nothing is left"):
        calibrate_run(SYSTEM, run.pk)


def test_daily_use_is_sampled_and_calibrated_without_them(study, model, browse, curator):
    taught, others = study.patients("T", 2), study.patients("C", 1)
    model.learnt_from.set(rows(taught))
    answers = [factories.answered(submission.ask_free(SYSTEM, each, "How large is it?")) for each in taught + others]
    sample = adjudication.sample_daily_use(curator, 10, 30)
    assert ([each.answer for each in sample.judgements.all()], sample.population) == ([answers[2]], 1)
    with pytest.raises(Refusal, match=f"2 because {LEARNT_FROM}"):
        adjudication.sample_daily_use(curator, 10, 30)
    with pytest.raises(Refusal, match=f"2 because {LEARNT_FROM}"):
        calibrate_free_answers(SYSTEM, [(answer, True) for answer in answers[:2]])

    Pick.objects.create(patient=rows(others)[0], model=model)
    page = browse(curator).get("/evaluation/daily-use/")
    assert (page.context["rows"], page.context["left_out"]) == ([], {LEARNT_FROM: 2, PICKED: 1})


def test_evaluate_tests_the_run_against_the_calibrator_with_no_model(study, capsys):
    study.patients("A", 20, "The code is zz{}zz.")
    call_command("evaluate", "--json")
    report = json.loads(capsys.readouterr().out)
    test, missed = report["against_no_model"], round(20 * (1 - report["baselines"]["calibrator_without_model"]))
    assert (test["wins"], test["losses"], test["verdict"]) == (missed, 0, "better")
    assert test["p"] == pytest.approx(2 * 0.5**missed)
