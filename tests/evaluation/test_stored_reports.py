"""A report is worked out once, away from the request, and never outlives what it rests on."""

import csv
import datetime as dt
import io
import json
from types import SimpleNamespace

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from ccqa_core import tasks
from patients.audit import SYSTEM, Actor
from patients.models import AuditEvent, Patient
from patients.privacy.erasure import erase_patient
from qa.answers import sets
from qa.answers.models import Calibrator, Job
from qa.catalog import patterns
from qa.evaluation import adjudication, computations, exports, follow_ups, runs, stored_reports
from qa.evaluation.barred import LEARNT_FROM
from qa.evaluation.calibration import calibrate_run, use_again, withdraw
from qa.evaluation.models import Computation, GradedItem, Judgement, Pick
from qa.evaluation.stored_reports import RunReport, finished_report, report_in
from qa.pipeline import worker
from qa.review.labels import import_labels
from tests import factories
from tests.api.helpers import Caller

pytestmark = pytest.mark.slow

WAITING = "Working out the figures"


@pytest.fixture
def run(study):
    study.patients("P", 10)
    study.patients("M", 2, "A misleading report on the {} breast.")
    return study.run()


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(runs, "MOST_SMALL_ITEMS", 0)
    monkeypatch.setattr(stored_reports, "MOST_SMALL_ITEMS", 0)


@pytest.fixture
def gradings(monkeypatch):
    graded, grade = [], stored_reports.grade
    monkeypatch.setattr(stored_reports, "grade", lambda run: graded.append(run.pk) or grade(run))
    return graded


def page(run, end=""):
    return f"/evaluation/runs/{run.pk}/{end}"


def stored(run):
    run.refresh_from_db()
    return report_in(finished_report(run), run)


def test_a_large_run_is_graded_once_and_never_by_a_page(run, large, gradings, browse, curator):
    client = browse(curator)
    for address in (page(run), page(run, "answers/"), page(run, "report.csv"), "/models/"):
        assert WAITING in client.get(address, follow=True).text
    poll = f"/evaluation/computation/?id={Computation.objects.get().public_id}"
    assert ("No worker is running" in client.get(poll).text, gradings) == (True, [])

    follow_ups.work_here()
    assert client.get(poll)["HX-Refresh"] == "true"
    assert "83.3" in client.get(page(run)).text and "83.3" in client.get("/models/").text
    assert [
        each.item.job.version.patient.identifier for each in client.get(page(run, "answers/?wrong")).context["page"]
    ] == ["M0", "M1"]
    assert client.get(page(run, "report.json")).json()["n"] == 12
    assert len(client.get(page(run, "report.csv")).text.splitlines()) == 13
    assert Caller(curator).get(f"/runs/{run.pk}/report").json()["n"] == 12
    assert gradings == [run.pk]


def test_a_view_takes_as_many_queries_whatever_the_size(study, browse, curator):
    client, counts = browse(curator), []
    for run in (study.run(study.patients("A", 2)), study.run(study.patients("B", 30))):
        client.get(page(run))
        with CaptureQueriesContext(connection) as queries:
            client.get(page(run))
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_it_follows_all_that_it_rests_on(run, study, model, curator, reviewer):
    other = study.run(study.patients("C", 12))
    first = Patient.objects.filter(identifier="P0")
    definition = sets.current_version().definition
    definition["questions"]["CQ3"] |= {"finding": "Left", "all_clear": "Right"}
    changes = [
        lambda: study.label({"P1": "Left"}),
        lambda: runs.regrade_run(SYSTEM, run),
        lambda: calibrate_run(SYSTEM, other.pk, 0.4),
        lambda: withdraw(SYSTEM, Calibrator.objects.get().pk),
        lambda: use_again(SYSTEM, Calibrator.objects.get().pk),
        lambda: sets.save_set(SYSTEM, "breast", definition),
        lambda: first.update(synthetic=True),
        lambda: model.learnt_from.set(first),
        lambda: Pick.objects.create(patient=Patient.objects.get(identifier="P2"), model=model),
        lambda: adjudication.adjudicate_run(SYSTEM, run.pk),
        lambda: Judgement.objects.update(verdict="significant"),
        lambda: erase_patient(SYSTEM, Patient.objects.get(identifier="M0").public_id, "Asked for"),
    ]
    before = stored(run)
    for change in changes:
        change()
        after = stored(run)
        assert before != after == json.loads(json.dumps(study.report(run)))
        before = after
    assert (Computation.objects.count(), GradedItem.objects.count()) == (1, 11)


def test_other_patients_labels_cost_it_nothing(run, study, gradings):
    stored(run)
    study.patients("Z", 2)
    stored(run)
    assert gradings == [run.pk]


def test_stale_figures_are_not_shown_while_new_ones_are_made(run, large, study, browse, curator):
    stored(run)
    study.label({"P1": "Left"})
    text = browse(curator).get(page(run)).text
    assert (WAITING in text, "83.3" in text) == (True, False)


@pytest.mark.parametrize("meanwhile", [False, True])
def test_an_erasure_leaves_nothing_stored(run, monkeypatch, meanwhile):
    def erase():
        erase_patient(SYSTEM, Patient.objects.get(identifier="M0").public_id, "Asked for")

    if meanwhile:
        build = stored_reports.build_report
        monkeypatch.setattr(stored_reports, "build_report", lambda *given: (build(*given), erase())[0])
    computations.current(RunReport(run.pk))
    if not meanwhile:
        erase()
    assert (Computation.objects.count(), GradedItem.objects.count()) == (0, 0)


def test_figures_of_a_state_that_changed_meanwhile_are_not_kept(run, study, monkeypatch):
    calibrator, grade = calibrate_run(SYSTEM, study.run(study.patients("C", 12)).pk), stored_reports.grade
    with monkeypatch.context() as patch:
        patch.setattr(stored_reports, "grade", lambda run: withdraw(SYSTEM, calibrator.pk) or grade(run))
        computations.current(RunReport(run.pk))
    use_again(SYSTEM, calibrator.pk)
    assert stored(run)["calibrators"] == [calibrator.pk]


def test_a_stored_report_is_closed_to_whoever_may_not_see_one_of_its_patients(run, browse, curator):
    ends = ("", "answers/", "report.csv", "report.json")
    assert {browse(curator).get(page(run, end)).status_code for end in ends} == {200}
    Patient.objects.get(identifier="P0").units.clear()
    assert {browse(curator).get(page(run, end)).status_code for end in ends} == {404}
    assert Caller(curator).get(f"/runs/{run.pk}/report").status_code == 404
    assert "83.3" not in browse(curator).get("/models/").text


def test_a_failure_is_shown_and_can_be_tried_again(run, large, browse, curator, monkeypatch):
    client = browse(curator)
    client.get(page(run))
    with monkeypatch.context() as patch:
        patch.setattr(stored_reports, "grade", lambda run: 1 / 0)
        follow_ups.work_here()
    assert "ZeroDivisionError" in client.get(page(run)).text
    client.post(f"/evaluation/computation/?id={Computation.objects.get().public_id}")
    assert WAITING in client.get(page(run)).text
    for _crash in range(2):
        tasks.claim_oldest(Computation.objects.all())
        Computation.objects.update(
            lease_until=timezone.now() - dt.timedelta(seconds=1), stamp=RunReport(run.pk).stamp()
        )
    client.get(f"/evaluation/computation/?id={Computation.objects.get().public_id}")
    assert "stopped twice" in client.get(page(run)).text


def test_a_large_run_that_goes_on_is_graded_again_only_at_each_tenth(study, large, gradings):
    run = runs.start_run(SYSTEM, runs.RunOptions(patients=study.patients("P", 40)))
    while worker.work_once(Job.objects.all()):
        report = stored(run)
    assert (len(gradings), report["state"], report["n"]) == (11, "finished", 40)


def test_the_api_waits_unless_told_not_to(run, large, curator):
    caller, address = Caller(curator), f"/runs/{run.pk}/report"
    early = caller.get(f"{address}?wait=false")
    assert (early.status_code, early["Retry-After"]) == (503, "10")
    assert caller.get(address).json()["n"] == caller.get(f"{address}?wait=false").json()["n"] == 12


def test_a_worker_leaves_what_is_large_to_one_process(run, large, gradings, monkeypatch):
    started, running = [], SimpleNamespace(poll=lambda: None)
    monkeypatch.setattr(follow_ups, "_process", None)
    monkeypatch.setattr(follow_ups.subprocess, "Popen", lambda command, **_: started.append(command) or running)
    monkeypatch.setattr("os.nice", lambda _: 0)
    follow_ups.work_through()
    assert started == []
    computations.current(RunReport(run.pk))
    for _turn in range(2):
        follow_ups.work_through()
    assert (len(started), gradings) == (1, [])
    call_command(*started[0][3:])
    assert Computation.objects.get().ready


def test_the_steps_of_a_large_run_are_tasks_in_the_askers_name(run, large, study, browse, curator):
    client = browse(curator)
    study.label({"P1": "Left"})
    client.post(page(run, "regrade/"), {"confirmed": "1"})
    for _click in range(2):
        waiting = client.post(page(run, "calibrate/"), {"max_error": 30}, follow=True).text
    client.post(page(run, "adjudicate/"))
    assert ("Calibrate: waiting" in waiting, Calibrator.objects.exists()) == (True, False)
    assert client.get(page(run, "progress/?steps")).status_code == 204
    follow_ups.work_here()
    assert client.get(page(run, "progress/?steps"))["HX-Refresh"] == "true"
    assert (Calibrator.objects.get().max_error, Judgement.objects.exists()) == (0.3, True)
    assert AuditEvent.objects.get(action="use_calibrator").username == "curator"


def test_a_step_is_refused_if_its_asker_has_lost_a_patient(run, large, browse, curator):
    browse(curator).post(page(run, "calibrate/"), {"max_error": 30})
    Patient.objects.get(identifier="P0").units.clear()
    follow_ups.work_here()
    assert ("may no longer see" in run.follow_ups.get().failure, Calibrator.objects.exists()) == (True, False)


def test_large_runs_are_compared_as_a_task(run, large, study, browse, curator):
    address, client = f"/evaluation/compare/?run={run.pk}&run={study.run().pk}", browse(curator)
    assert WAITING in client.get(address).text
    follow_ups.work_here()
    assert "On the 12 items" in client.get(address).text
    assert browse(Actor(factories.user("far", "curator", "Elsewhere"))).get(address).status_code == 404


def test_the_csv_leaves_a_failed_items_cells_blank(study):
    study.patients("L", 1, "The {} breast. " + "Far too long. " * 100)
    study.reader.limit = 80
    (row,) = csv.DictReader(io.StringIO(exports.export(SYSTEM, study.run().pk, "csv")))
    blank = {
        "answer",
        "confidence",
        "calibrated",
        "model_answer",
        "model_score",
        "wording_answers",
        "replies",
        "tokens",
        "tumour",
    }
    assert {name for name, cell in row.items() if not cell} == blank


def test_the_files_of_figures_hold_no_written_label(study):
    question = {"title": "Surgeon", "type": "text", "wordings": ["Who operated?", "Name the surgeon."], "guidance": ""}
    sets.save_set(SYSTEM, "own", {"title": "Own", "questions": {"Q1": question}})
    rows = [{"patient_id": name, "question": "Q1", "answer": name} for name in ("Aaltonen", "Bergman")]
    factories.load([{"patient_id": each["patient_id"], "text": "Operated on by Aaltonen."} for each in rows])
    import_labels(SYSTEM, factories.table(rows), "own")
    study.reader.reply = "Aaltonen"
    run = study.run(question_set="own")
    files = {kind: exports.export(SYSTEM, run.pk, kind) for kind in exports.MEDIA_TYPES}
    assert [kind for kind, text in files.items() if "Aaltonen" in text or "Bergman" in text] == ["csv"]
    cells = json.loads(files["json"])["per_question"]["Q1"]["confusion"]
    assert {each["answer"]: each["n"] for each in cells} == {exports.SAME: 1, exports.OTHER: 1}


def test_the_same_person_under_another_identifier_is_left_out(study, model):
    study.patients("T", 1, name="Aino Virtanen", birth_date="1961-03-02")
    model.learnt_from.set(Patient.objects.all())
    study.patients("U", 1, name="Aino Virtanen", birth_date="1961-03-02")
    study.patients("V", 1, name="Eeva Korhonen", birth_date="1961-03-02")
    report = study.report(study.run())
    assert (report["n"], report["left_out"]) == (1, {LEARNT_FROM: 2})


@pytest.mark.parametrize("in_a_task", [False, True])
@pytest.mark.parametrize("fields", [{"finding": "Left|Right", "all_clear": "Righ."}, {"mentions": {"Left": "lef."}}])
def test_a_pattern_that_runs_out_of_time_is_named_on_each_page(
    study, model, browse, curator, monkeypatch, request, fields, in_a_task
):
    # Only such a model's run is counted again by an edited question's words.
    monkeypatch.setattr(type(model), "judges_passages", False)
    run = request.getfixturevalue("run")
    if in_a_task:
        request.getfixturevalue("large")
    definition = sets.current_version().definition
    definition["questions"]["CQ3"] |= fields
    sets.save_set(SYSTEM, "breast", definition)
    client = browse(curator)
    with monkeypatch.context() as patch:
        patch.setattr(patterns, "MOST_OVERDRAWN", -1)
        patch.setattr(patterns, "_tried", patterns._tried.__wrapped__)
        client.get(page(run))
        follow_ups.work_here()
        for end in ("", "answers/?cleared", "report.csv"):
            assert "takes too long" in client.get(page(run, end), follow=True).text
        item = client.get(page(run, f"answers/{run.items.first().pk}/"))
        assert (item.status_code, "takes too long" in item.text) == (200, "mentions" in fields)
        assert "takes too long" in Caller(curator).get(f"/runs/{run.pk}/report").text
        assert client.get("/models/").status_code == 200
