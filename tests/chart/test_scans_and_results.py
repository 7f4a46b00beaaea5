import re
from dataclasses import asdict

import pytest
from django.urls import reverse

from patients.audit import SYSTEM, Actor
from patients.importers.rows import Kind, LabResult
from patients.models import Original
from patients.records.text import RecordEntry
from patients.records.versions import load_record
from qa.answers.scope import WHOLE_RECORD, Scope
from qa.chart.laboratory import result_lines
from qa.evaluation import adjudication
from qa.evaluation.calibration import calibrate_run
from qa.evaluation.grading import grade
from qa.facts.fact import Status
from qa.facts.models import Case
from qa.facts.resolver import fact_of
from qa.pipeline import submission
from qa.review import claims, projects
from qa.review.models import Task
from tests import factories
from tests.patients.originals.helpers import as_scanned, url

FINDING = "The carcinoma is in the left breast, and the margins are clear."
CREATININE = LabResult("P-Krea", "<20", "µmol/l", "50-90", "low")


def ask(patient, scope=WHOLE_RECORD):
    return factories.answered(submission.ask_standard(SYSTEM, patient.public_id, ["CQ3"], scope=scope)[0])


def doubts(answer):
    return [each["message"] for each in answer.review_reasons if each["code"] == "doubtful_reading"]


@pytest.mark.parametrize(("word", "doubted"), [("left", True), ("Smith.", False)])
def test_only_a_doubtful_word_of_the_passage_sends_an_answer_to_review(reader, word, doubted):
    reader.favours = ["Left"]
    patient = as_scanned(FINDING, "Signed by Smith.", doubtful=[word]).patient
    first, repeated = ask(patient), ask(patient)
    assert (first.quotes[0]["text"], first.quotes[0]["ocr"], repeated.repeats) == (FINDING, True, first)
    assert len(doubts(first)) == len(doubts(repeated)) == doubted


@pytest.mark.slow
def test_calibration_does_not_accept_it(study, browse, clinician):
    study.patients("L", 2, "The carcinoma is in the {} breast, and all of the margins are found to be clear of it.")
    study.patients("S", 36)
    calibrator = calibrate_run(SYSTEM, study.run().pk)
    calibrator.certificates["CQ3"] |= {"threshold": 0.01, "reason": "certified"}
    calibrator.save()
    assert fact_of(ask(factories.patient("P2", FINDING, date=""))).reasons == []
    patient = as_scanned(FINDING, doubtful=["left"], name="P1/letter.pdf").patient
    answer = ask(patient)
    assert (answer.calibrated, fact_of(answer).status) == (True, Status.NEEDS_REVIEW)
    assert Case.objects.get(answer=answer).flags.get().cause == "doubtful_reading"
    assert "may be misread" in browse(clinician).get(reverse("chart", args=[patient.public_id])).text
    study.label({"P1": "Left"})
    (graded,) = grade(study.run([patient.public_id]))
    assert len(doubts(graded.answer)) == 1


def test_silence_is_doubted_where_a_doubtful_scan_was_read(reader):
    reader.favours = ["Unknown"]
    factories.patient(text="She is well.", date="2023-01-01")
    scan = as_scanned("Seen in the clinic.")
    assert doubts(ask(scan.patient)) == []
    scan = as_scanned("The lcft breast.", doubtful=["lcft"])
    assert "among them" in doubts(ask(scan.patient))[0]
    assert doubts(ask(scan.patient, Scope(since=scan.date.replace(year=2022)))) == []


def test_a_free_answer_is_doubted_where_nothing_says_how_sure_ocr_was(reader):
    patient = as_scanned(factories.NOTE).patient
    Original.objects.update(words=[])
    assert doubts(factories.answered(submission.ask_free(SYSTEM, patient.public_id, "How large is the carcinoma?")))


def test_every_page_with_the_quote_marks_it_and_links_to_its_original(reader, browse, clinician, reviewer):
    reader.favours = ["Left"]
    scan = as_scanned("Seen today.", FINDING)
    answer, own = ask(scan.patient), [scan.patient.public_id]
    link = f'{url("original", scan)}?passage={answer.quotes[0]["start"]}-{answer.quotes[0]["end"]}"'
    job = [*own, answer.job.public_id]
    for route, arguments in [("chart", own), ("summary", own), ("card", job), ("quote", [*job, 0])]:
        page = browse(clinician).get(reverse(route, args=arguments), {"set": "breast"}).text
        assert (route, link in page, ">OCR<" in page) == (route, True, True)
    page = browse(reviewer).get(reverse("case", args=[Case.objects.get().public_id])).text
    assert (url("original", scan) in page, ">OCR<" in page) == (True, True)
    assert "| document | OCR]" in load_record(scan.patient.current_version()).text


def test_a_masked_page_and_an_annotators_mark_ocr_but_have_no_link(study, browse, reviewer):
    patient, annotator = as_scanned(FINDING).patient, Actor(factories.user("annotator"))
    study.label({"P1": "Right"})
    adjudication.adjudicate_run(SYSTEM, study.run().pk)
    judgement = claims.claim_first(reviewer, adjudication.queue_for(reviewer))
    plan = projects.ProjectPlan("Sides", [patient.public_id], [annotator.user], "repeat", keys=["CQ3"])
    projects.create_project(SYSTEM, plan)
    for actor, route, item in [(reviewer, "judgement", judgement), (annotator, "task", Task.objects.earliest("pk"))]:
        page = browse(actor).get(reverse(route, args=[item.public_id])).text
        assert (">OCR<" in page, "/original/" in page) == (True, False)


def test_results_are_rows_that_can_be_marked_and_no_line_is_lost(browse, clinician, patient):
    text = f"Basic panel\n{CREATININE.line}\nThe sample was <b>haemolysed."
    panel = patient.documents.create(kind=Kind.LABORATORY, date="2022-01-01", text=text, results=[asdict(CREATININE)])
    panel.listings.create(source="laboratory", since_version=1)
    start = text.index("P-Krea")
    address = reverse("passage", args=[patient.public_id, panel.pk, start, start + len(CREATININE.line)])
    page = browse(clinician).get(address).text
    cells = re.findall(r"<t[hd]\b[^>]*>(.*?)</t[hd]>", page.partition("<tbody>")[2])
    assert cells == [
        "Basic panel",
        "<mark>P-Krea</mark>",
        '<mark>&lt;20</mark> <span class="tag">low</span>',
        "µmol/l",
        "(50-90)",
        "The sample was &lt;b&gt;haemolysed.",
    ]
    assert '<option value="laboratory">' in page
    assert '<svg class="laboratory">' in page
    only = browse(clinician).post(reverse("filter-record", args=[patient.public_id]), {"kind": "laboratory"}).text
    assert ("P-Krea" in only, "penicillin" in only) == (True, False)


@pytest.mark.parametrize(
    ("line", "is_row"),
    [
        ("P-Krea: <20 µmol/l; reference: 50-90; interpretation: low", True),
        ("P-Krea: <20 µmol/l (low; reference 50-90) (preliminary)", False),
        ("P-Krea: <200 µmol/l (low; reference 50-90)", False),
        ("P-Krea: [withdrawn by its sender]", False),
    ],
)
def test_a_line_that_says_more_or_otherwise_than_its_result_stays_text(line, is_row):
    entry = RecordEntry(1, None, None, Kind.LABORATORY, (), line, results=(CREATININE,))
    assert list(result_lines(entry)) == [(line, CREATININE if is_row else None)]
