"""Who gets which rows, what is audited, and how far the answers behind a count are verified."""

from functools import partial

import pytest
from django.core.exceptions import PermissionDenied
from django.http import Http404
from hypothesis import given, settings
from hypothesis import strategies as st

from patients.audit import SYSTEM
from patients.models import AuditEvent, Grant
from qa.answers import sets
from qa.answers.models import Answer, Job
from qa.cohorts import abstracted, behind, doubts, inquiries, inquiry_queue
from qa.cohorts.guard.noise import NOISE, Protection
from qa.cohorts.verified_share import backing_of
from qa.facts import set_jobs
from qa.facts.models import Case, Verification
from qa.pipeline import submission
from tests import factories

BOTH = """SELECT count(DISTINCT a.person_id) FROM abstracted_answer a JOIN abstracted_answer b USING (person_id)
WHERE a.question_key = 'CQ12' AND a.value = 'Yes' AND b.question_title ILIKE 'neoadj%' AND b.value = 'Yes'"""


def run(actor, sql, **options):
    inquiry_queue.run_until_done(inquiry := inquiries.submit_sql(actor, sql, **options))
    return inquiry


def audited(actor, action):
    events = AuditEvent.objects.filter(username=actor.name, action=action, allowed=True).exclude(patient_id=None)
    return set(events.values_list("patient_id", flat=True))


def abstract(reader, patients, keys, value):
    reader.favours = [value]
    jobs = [job for patient in patients for job in submission.ask_standard(SYSTEM, patient.public_id, keys)]
    factories.drain()
    return [Answer.objects.get(job=job) for job in jobs]


def verify(answer, reviewer, value):
    Verification.objects.create(answer=answer, reviewer=reviewer.user, value=value)
    Case.objects.filter(answer=answer).delete()


def test_an_analyst_gets_aggregates_and_never_rows(omop_file, members, analyst, clinician):
    counted = run(analyst, "SELECT count(*) FROM person")
    assert inquiries.open_result(analyst, counted, "view") == [[48]] and not counted.patients.exists()
    listed = run(analyst, "SELECT * FROM person")
    assert (listed.status, listed.failed_stage, listed.rows) == ("failed", "privacy", None)
    for actor, patient_level in ((analyst, True), (clinician, False)):
        with pytest.raises(PermissionDenied):
            inquiries.submit_sql(actor, "SELECT * FROM person", patient_level=patient_level)
    assert AuditEvent.objects.filter(action="cohort_query", allowed=False).count() == 2


def test_rows_are_of_ones_own_patients_and_each_is_audited(either_database, members, researcher):
    inquiry = run(researcher, "SELECT person_id FROM person WHERE person_id > 1 ORDER BY 1", patient_level=True)
    assert inquiries.open_result(researcher, inquiry, "first") == [[2], [3]] and inquiry.population == 3
    assert audited(researcher, "first") == {patient.public_id for patient in members[1:3]}

    untraceable = run(researcher, "SELECT year_of_birth FROM person WHERE person_id = 1", patient_level=True)
    inquiries.open_result(researcher, untraceable, "second")
    assert audited(researcher, "second") == {patient.public_id for patient in members[:3]}
    assert not behind.patients_behind(researcher, untraceable).exists()


def test_the_same_identifier_in_another_source_opens_nothing(omop_file, members, researcher):
    factories.load([{"patient_id": members[5].identifier, "date": "2021-03-04", "text": "Seen."}], source="other")
    assert run(researcher, "SELECT person_id FROM person ORDER BY 1", patient_level=True).rows == [[1], [2], [3]]


@pytest.mark.parametrize("change", ["moved", "annotating", "erased", "role"])
def test_a_kept_result_closes_when_one_of_its_patients_does(omop_file, members, researcher, change):
    inquiry = run(researcher, "SELECT * FROM person", patient_level=True)
    if change == "moved":
        members[0].units.clear()
    elif change == "annotating":
        Grant.objects.create(user=researcher.user, patient=members[0], task="task")
    elif change == "erased":
        members[0].delete()
    else:
        researcher.user.groups.set(researcher.user.groups.filter(name="analyst"))
        del researcher.user.roles
    assert inquiries.open_result(researcher, inquiries.find(researcher, inquiry.public_id, "view"), "view") is None


def test_rights_are_checked_again_when_the_query_runs(omop_file, members, researcher):
    inquiry = inquiries.submit_sql(researcher, "SELECT * FROM person", patient_level=True)
    researcher.user.groups.clear()
    inquiry_queue.run_until_done(inquiry)
    assert inquiry.rows is None and "no longer has the rights" in inquiry.failure


def test_a_colleague_opens_only_flagged_inquiries_that_their_rights_cover(omop_file, members, researcher, analyst):
    counted = run(researcher, "SELECT count(*) FROM person")
    listed = run(researcher, "SELECT * FROM person", patient_level=True)
    with pytest.raises(Http404):
        inquiries.find(analyst, counted.public_id, "view")
    for inquiry in (counted, listed):
        doubts.raise_doubt(researcher, inquiry, "Too many")
    assert [doubt.inquiry for doubt in doubts.open_doubts(analyst)] == [counted]
    with pytest.raises(Http404):
        inquiries.find(analyst, listed.public_id, "view")


@pytest.mark.slow
def test_a_count_says_how_many_of_its_answers_are_unverified(either_database, members, reader, researcher, reviewer):
    answers = abstract(reader, members, ["CQ12", "CQ6"], "Yes")
    abstract(reader, members[:1], ["CQ3"], "Left")
    for answer in answers[:10:2]:
        verify(answer, reviewer, "Yes")
    verify(answers[-1], reviewer, "No")

    inquiry = run(researcher, BOTH)
    assert inquiry.rows == [[11]]
    figures = [(line["key"], line["answered"], line["behind"], line["unverified"]) for line in inquiry.backing]
    assert figures == [("CQ6", 12, 11, 11), ("CQ12", 12, 11, 6)]
    verify(answers[-1], reviewer, "Yes")
    figures = [(line["key"], line["behind"], line["unverified"]) for line in run(researcher, BOTH).backing]
    assert figures == [("CQ6", 12, 11), ("CQ12", 12, 7)]
    assert set(behind.patients_behind(researcher, inquiry)) == set(members[:3])

    own = run(researcher, BOTH, patient_level=True)
    assert own.rows == [[3]]
    assert [(line["key"], line["unverified"]) for line in own.backing] == [("CQ6", 3), ("CQ12", 0)]


def test_the_table_holds_the_standing_answer_of_each_question(omop_file, members, reader, reviewer):
    def rows():
        found = (each.as_row(1) for each in abstracted.answers_about([members[0].pk]))
        return {row["question_key"]: (row["value"], row["confidence"], row["review_state"]) for row in found}

    abstract(reader, members[:1], ["CQ3"], "Left")
    (answer,) = abstract(reader, members[:1], ["CQ3"], "Left")
    Answer.objects.exclude(pk=answer.pk).update(value="Right")
    assert rows() == {"CQ3": ("Left", None, "needs_review")}
    verify(answer, reviewer, "Bilateral")
    assert rows() == {"CQ3": ("Bilateral", 1.0, "verified")}
    factories.patient(members[0].identifier, "A new lump on the right.", "2022-01-01")
    assert rows() == {"CQ3": ("Bilateral", None, "needs_review")}
    Job.objects.update(scope={"side": "left"})
    assert rows() == {}


def test_an_answer_that_differs_for_one_of_two_cancers_needs_review_until_it_is_verified(patient, reader, reviewer):
    def states():
        return [(each.fact.value, each.state) for each in abstracted.answers_about([patient.pk])]

    of_side, whole = abstract(reader, [patient], ["CQ12"], "No") + abstract(reader, [patient], ["CQ12"], "No")
    Job.objects.filter(answer=of_side).update(scope={"side": "right"})
    Answer.objects.update(review_reasons=[])
    Case.objects.all().delete()
    assert states() == [("No", "accepted")]
    verify(of_side, reviewer, "Yes")
    assert states() == [("No", "needs_review")]
    verify(whole, reviewer, "Yes")
    assert states() == [("Yes", "verified")]


def test_a_question_that_does_not_apply_has_no_row(members, reader, reviewer):
    abstract(reader, members[:1], ["CQ12"], "Yes")
    (doubtful,) = abstract(reader, members[:1], ["CQ4"], "DCIS")
    assert len(list(abstracted.answers_about([members[0].pk]))) == 2
    verify(doubtful, reviewer, "DCIS")
    assert [each.job.key for each in abstracted.answers_about([members[0].pk])] == ["CQ4"]


def test_a_patient_whom_the_database_lacks_is_counted_and_a_join_warns(omop_file, patient, reader):
    abstract(reader, [patient], ["CQ3"], "Left")
    assert run(SYSTEM, "SELECT count(*) FROM abstracted_answer", patient_level=True).rows == [[1]]
    joined = run(SYSTEM, "SELECT count(*) FROM abstracted_answer JOIN person USING (person_id)", patient_level=True)
    assert (joined.rows, joined.unmatched) == ([[0]], True)


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.sampled_from(["verified", "accepted", "needs_review"]), min_size=1, max_size=30), st.integers(0, 30))
def test_no_figure_of_the_backing_is_small_or_larger_than_what_it_is_a_part_of(states, counted):
    question = {"question_set": "s", "question_key": "K", "question_title": "T"}
    rows = [question | {"person_id": person, "review_state": state} for person, state in enumerate(states)]
    (line,) = backing_of(rows, [("s", "K")], range(counted), partial(Protection(5, NOISE).count, asked=""))
    shown = [line[name] for name in ("answered", "behind", "unverified", "needs_review") if line[name] is not None]
    assert shown == sorted(shown, reverse=True) and all(figure >= 5 for figure in shown)


@pytest.mark.slow
def test_a_question_in_words_counts_abstracted_answers(either_database, members, reader, analyst):
    abstract(reader, members[:7], ["CQ6"], "Yes")
    abstract(reader, members, ["CQ17"], "No")
    receptors = Answer.objects.filter(job__version__patient__in=members[:7], job__key__in=["CQ13", "CQ14"])
    receptors.update(value="0")
    Answer.objects.filter(job__key__in=["CQ16", "CQ22", "CQ23"]).update(value="Negative")
    inquiry = inquiries.ask(analyst, "How many triple-negative patients had neoadjuvant therapy?")
    inquiry_queue.run_until_done(inquiry)
    assert inquiry.rows == [[7]]
    assert [(line["key"], line["unverified"], line["answered"]) for line in inquiry.backing] == [
        ("CQ6", 7, 7),
        ("CQ17", 7, 12),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "rows"),
    [
        ("How many patients have grade 3 and HER2-positive cancer?", [[5]]),
        ("What is the mean Ki-67 of patients with grade 3?", [[40]]),
        ("What percentage of patients are HER2-positive, by grade?", [["Grade 1", 50], ["Grade 3", 50]]),
    ],
)
def test_a_question_in_words_keeps_to_one_tumour(either_database, reader, analyst, question, rows):
    reports = [("2021-01-05", "Left breast: carcinoma."), ("2021-01-09", "Right breast: carcinoma.")]
    for number in range(10):
        patient = factories.with_reports(*reports, identifier=f"B{number}")
        for _ in ("tumours", "their questions"):
            set_jobs.ensure_answers(SYSTEM, patient.public_id, sets.current_version(), ["CQ7", "CQ15", "CQ16"])
            factories.drain()
        receptors = ("Positive", "Negative") if number % 2 else ("Negative", "Positive")
        for key, values in {"CQ7": ("Grade 3", "Grade 1"), "CQ15": ("40", "10"), "CQ16": receptors}.items():
            for tumour, value in enumerate(values, 1):
                own = Answer.objects.filter(job__version__patient=patient, job__key=key, job__scope__tumour=tumour)
                own.update(value=value)
    inquiry_queue.run_until_done(inquiry := inquiries.ask(analyst, question))
    assert inquiry.rows == rows, inquiry.sql
    assert {line["answered"] for line in inquiry.backing} == {10}
    first = behind.open_members(SYSTEM, inquiry, [patient])[0].answers[0]
    assert [each.tumour.side for each in first] == ["left", "right"]
