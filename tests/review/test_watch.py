"""Accepted answers are drawn by chance, checked blind, and stop their question when too many are wrong."""

import datetime as dt
import re

import pytest
from django.utils import timezone

from patients.audit import SYSTEM, Actor
from patients.models import AuditEvent, Patient
from patients.privacy.erasure import erase_patient
from patients.records import documents
from qa.answers.models import Calibrator
from qa.answers.scope import Scope
from qa.evaluation import adjudication
from qa.evaluation.calibration import calibrate_run
from qa.facts.models import Case, Draw
from qa.facts.resolver import fact_of
from qa.pipeline import submission
from qa.review import flags, review_queue
from qa.review.verifications import Decision
from qa.review.watch import draws, overview, standing, stops
from tests import factories
from tests.evaluation.test_adjudication import judge_all

PAGE = "/evaluation/daily-use/"
WRONG = Decision("Bilateral", "significant")


@pytest.fixture
def labelled(study):
    return study.patients("F", 30, date="2020-02-02", birth_date="1955-01-01")


@pytest.fixture
def calibrator(study, labelled, settings):
    settings.CCQA_WATCH_SHARE = 1
    return calibrate_run(SYSTEM, study.run(labelled).pk, max_error=0.3)


def ask(patients, key="CQ3"):
    jobs = [submission.ask_standard(SYSTEM, patient_id, [key])[0] for patient_id in patients]
    return [factories.answered(job) for job in jobs]


def check(reviewer, answer, decision=None):
    case = review_queue.take_case(reviewer, answer.cases.get(closed_at=None).public_id)
    review_queue.decide(reviewer, case.public_id, decision or Decision(answer.value))


def state(page):
    return re.search(r'name="state" value="(.*?)"', page)[1]


def now_standing(calibrator, key="CQ3"):
    return standing(Calibrator.objects.get(pk=calibrator.pk), key)


def test_an_answer_has_one_lot_however_often_it_is_asked(calibrator, labelled, settings, monkeypatch, study):
    settings.CCQA_WATCH_SHARE = 0.05
    lots = iter([0.051, 0.049])
    monkeypatch.setattr(draws._chance, "random", lambda: next(lots, 0.0))
    spared, drawn = ask(labelled[:2])
    factories.load([{"patient_id": name, "date": "2020-03-03", "text": "Well."} for name in ("F0", "F1")])
    calibrator.covers["CQ3"]["characters"] = [1, 1000]
    calibrator.save()
    again = ask(labelled[:2])
    assert {fact_of(each).status for each in (spared, drawn, *again)} == {"accepted"}
    assert [each.answer for each in Draw.objects.all()] == [drawn]
    assert [case.answer for case in Case.objects.filter(closed_at=None)] == [drawn]


def test_the_reviewer_answers_blind_and_is_told_only_of_a_difference(calibrator, labelled, reviewer, browse):
    ask(labelled[:2])
    client = browse(reviewer)
    queue = client.get("/review/?urgency=drawn").text
    address = client.post("/review/next/").url
    page = client.get(address).text
    assert ("2 waiting" in queue, "Random check" in page) == (True, True)
    assert not re.search(r'class="verdict"|data-shown|\bchecked\b|ccepted|name="passage" value="[^"]', page)
    assert "ccepted" not in queue
    assert 'class="verdict"' not in client.post(address, {"value": ""}).text

    page = client.post(address, {"value": "Right"}).text
    assert ("the model answered otherwise" in page, 'data-shown="Left"' in page) == (True, True)
    assert now_standing(calibrator).audited == 0
    for _click in range(2):
        following = client.post(address, {"value": "Right", "significance": "significant", "state": state(page)}).url
    client.post(following, {"value": "Right", "state": state(client.get(following).text)})
    found = now_standing(calibrator)
    assert (found.audited, found.wrong, found.waiting, found.stopped) == (2, 1, 0, "")


def test_errors_stop_a_question_until_new_patients_certify_it(calibrator, labelled, study, reviewer, curator, browse):
    *wrong, last, unchecked = ask(labelled[:6])
    for answer in wrong:
        check(reviewer, answer, WRONG)
    assert (now_standing(calibrator).evidence, fact_of(unchecked).status) == (pytest.approx(16), "accepted")
    assert "stop-notice" not in browse(curator).get("/evaluation/").text
    check(reviewer, last, WRONG)

    assert "5 of 5" in now_standing(calibrator).stopped
    assert [fact_of(each).status for each in (unchecked, *ask(labelled[6:7]))] == ["needs_review"] * 2
    assert AuditEvent.objects.filter(action="stop_question").count() == 1
    assert "stop-notice" in browse(curator).get("/evaluation/").text
    assert "stop-notice" not in browse(reviewer).get("/review/").text
    page = browse(curator).get(PAGE).text
    assert all(text in page for text in ("CQ3: acceptance has been stopped", "5 of 5", "60–69", "2020", "hospital"))

    calibrate_run(SYSTEM, study.run(labelled[7:]).pk, max_error=0.3)
    assert overview.stopped_keys() == ["CQ3"]
    renewed = calibrate_run(
        SYSTEM, study.run(study.patients("N", 30, date="2024-02-02", birth_date="1960-01-01")).pk, max_error=0.3
    )
    assert (overview.stopped_keys(), now_standing(renewed).evidence) == ([], 1)
    assert [fact_of(each).reasons for each in ask(labelled[7:8])] == [[]]
    assert "Calibrated again since" in browse(curator).get(PAGE).text


def test_errors_that_people_seek_out_do_not_count(calibrator, labelled, settings, clinician, reviewer):
    settings.CCQA_WATCH_SHARE = 0
    for patient_id, answer in zip(labelled, ask(labelled[:6]), strict=False):
        flags.flag_answer(clinician, patient_id, answer.job.public_id, "Wrong side.")
        check(reviewer, answer, WRONG)
    assert (now_standing(calibrator).audited, now_standing(calibrator).stopped) == (0, "")


def test_unchecked_draws_count_as_right_for_two_weeks_only(calibrator, labelled, reviewer, curator, browse):
    answers = ask(labelled[:11])
    for answer in answers[:10:2]:
        check(reviewer, answer, WRONG)
    assert not now_standing(calibrator).stopped
    Draw.objects.update(drawn_at=timezone.now() - dt.timedelta(days=15))
    assert "waited over 14 days: 6." in browse(curator).get(PAGE).text
    check(reviewer, answers[10], WRONG)
    assert now_standing(calibrator).stopped


def test_overdue_checks_pause_a_question_until_they_are_made(calibrator, labelled, reviewer, curator, browse):
    earlier = ask(labelled[:5])
    Draw.objects.update(drawn_at=timezone.now() - dt.timedelta(days=15))
    [held] = ask(labelled[5:6])
    assert [each["code"] for each in fact_of(held).reasons] == ["checks_overdue"]
    assert (fact_of(earlier[0]).status, Draw.objects.count()) == ("accepted", 5)
    assert ">Paused<" in browse(curator).get(PAGE).text

    check(reviewer, earlier[0])
    [again] = ask(labelled[5:6])
    assert (fact_of(again).status, again.draw.accepted, now_standing(calibrator).paused) == ("accepted", True, False)


def test_the_standing_is_of_the_latest_verdicts_however_many_wait(calibrator, labelled, reviewer, monkeypatch):
    monkeypatch.setattr(stops, "LATEST", 2)
    for answer, decision in zip(ask(labelled[:6]), [None, WRONG, WRONG], strict=False):
        check(reviewer, answer, decision)
    found = now_standing(calibrator)
    assert (found.audited, found.wrong, found.waiting, found.evidence) == (2, 2, 3, pytest.approx(4))


def test_each_tumour_is_drawn_and_checked_by_itself(calibrator, labelled, reviewer):
    patient = Patient.objects.get(public_id=labelled[0])
    factories.two_tumours(patient)
    calibrator.covers["CQ3"]["subjects"].append("tumour")
    calibrator.save()
    jobs = [submission.ask_standard(SYSTEM, labelled[0], ["CQ3"], scope=Scope(tumour=n))[0] for n in (1, 2)]
    first, second = map(factories.answered, jobs)
    check(reviewer, first)
    assert [(each.answer, each.verdict) for each in Draw.objects.order_by("pk")] == [(first, "right"), (second, "")]


def test_a_mended_verdict_counts_as_mended(calibrator, labelled, clinician, reviewer, second_reviewer):
    [answer] = ask(labelled[:1])
    check(reviewer, answer, WRONG)
    flags.flag_answer(clinician, labelled[0], answer.job.public_id, "It was right.")
    check(second_reviewer, answer, Decision(answer.value, "significant"))
    assert (now_standing(calibrator).audited, now_standing(calibrator).wrong) == (1, 0)


def test_a_judged_sample_stops_a_question_too(calibrator, labelled, settings, curator, reviewer):
    settings.CCQA_WATCH_SHARE = 0
    ask(labelled[:5])
    adjudication.sample_daily_use(curator, 50, 30)
    judge_all(reviewer, lambda _each: "insignificant")
    assert "5 of 5" in now_standing(calibrator).stopped


def test_false_all_clears_stop_a_question_by_their_own_limit(study, settings, reviewer):
    settings.CCQA_WATCH_SHARE = 1
    patients = study.patients("M", 40, "Staging of the {} breast is now complete.")
    study.label({f"M{n}": ("No", "Yes")[n % 2] for n in range(40)}, "CQ12")
    study.reader.favours = lambda record, _: ["No" if "left" in record else "Yes"]
    calibrator = calibrate_run(SYSTEM, study.run(patients, keys=["CQ12"]).pk, max_error=0.45)
    calibrator.certificates["CQ12"]["all_clear_threshold"] = calibrator.certificate("CQ12").threshold
    calibrator.save()
    # Right all-clears between the false ones keep the error within its limit, and are no findings.
    for number, answer in enumerate(ask(patients[:20:2], "CQ12")):
        check(reviewer, answer, Decision("Yes", "significant") if number % 2 else None)
    found = now_standing(calibrator, "CQ12")
    assert (found.errors.alarming, found.missed, found.findings) == (False, 5, 5)
    assert "false all-clears" in found.stopped


def test_subgroups_are_of_the_curators_own_patients(calibrator, labelled, model, reviewer, curator, clinician, browse):
    check(reviewer, *ask(labelled[:1]))
    outsider = Actor(factories.user("outsider", "curator", "Elsewhere"))
    assert [(row["group"], row["n"]) for row in overview.by_subgroup(curator, model)["age"]] == [("60–69", 1)]
    assert overview.by_subgroup(outsider, model) is None
    assert browse(clinician).get(PAGE).status_code in (403, 404)
    assert AuditEvent.objects.filter(action="view_daily_use").exists()


def test_an_erased_patient_leaves_the_counts_but_lifts_no_stop(calibrator, labelled, reviewer):
    for answer in ask(labelled[:5]):
        check(reviewer, answer, WRONG)
    erase_patient(Actor(factories.user("officer", "privacy_officer")), labelled[0], "The patient asked.")
    found = now_standing(calibrator)
    assert (found.audited, Draw.objects.count(), bool(found.stopped)) == (4, 4, True)


def test_a_draw_lapses_with_its_document(calibrator, labelled, reviewer):
    [answer] = ask(labelled[:1])
    document = Patient.objects.get(public_id=labelled[0]).documents.get()
    documents.withdraw(SYSTEM, labelled[0], document.pk, "Another patient's.")
    check(reviewer, answer, Decision("Unknown", "insignificant"))
    found = now_standing(calibrator)
    assert (found.audited, found.waiting, found.lapsed) == (0, 0, 1)
