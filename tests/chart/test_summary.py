import datetime as dt

import pytest

from patients import synthetic
from patients.audit import SYSTEM
from patients.models import AuditEvent, CareUnit, Patient
from patients.records.imports import InputFile, import_files
from patients.records.text import Record, RecordEntry
from patients.records.versions import load_record
from qa.answers.abstraction.cancers import cancers_in
from qa.answers.abstraction.summaries import ensure_summary
from qa.answers.models import Answer, Job
from qa.answers.queue import submission, worker
from qa.answers.scope import WHOLE_RECORD, Scope
from qa.review.models import ShownAnswer, Verification
from tests import factories
from tests.factories import drain
from tests.registry.helpers import start

LEFT = "Left breast, core biopsy. Invasive ductal carcinoma, grade 2. ER 90 %."
RIGHT = "Right breast, core biopsy. Invasive lobular carcinoma, grade 1. ER 40 %."


def with_reports(*reports):
    factories.load([{"patient_id": "P1", "date": day, "kind": "pathology", "text": text} for day, text in reports])
    return Patient.objects.get()


@pytest.fixture
def page(browse, clinician):
    return browse(clinician)


def address(patient, end=""):
    return f"/patients/{patient.public_id}/summary/{end}"


def computed(page, patient, query=""):
    page.post(address(patient, f"compute/{query}"))
    drain()
    return page.get(address(patient, query))


def cells(response, key):
    return next(row.cells for _, rows in response.context["summary"].groups for row in rows if row.key == key)


def test_all_answers_stand_in_their_groups_from_one_reading(page, reader, patient):
    reader.favours = ["Left"]
    assert 'hx-trigger="load"' in page.get(address(patient)).text
    response = computed(page, patient)
    groups = {title: len(rows) for title, rows in response.context["summary"].groups}
    assert groups == {"Diagnosis": 5, "Stage": 5, "Biology": 6, "Treatment": 5}
    assert (len(reader.readings), ShownAnswer.objects.count(), 'hx-trigger="load"' in response.text) == (1, 21, False)
    assert "Side: Left (not calibrated, needs review)" in response.context["text"]
    assert "<q>Resection of the left breast.</q>" in response.text
    assert AuditEvent.objects.filter(action="view_summary").exists()
    assert "CQ3</span> Which" not in page.get(f"/patients/{patient.public_id}/").text


def test_two_cancers_are_asked_about_apart(page, reader):
    reader.favours = lambda record, _: ["Lobular" if "lobular" in record else "Ductal"]
    response = computed(page, with_reports(("2021-01-05", LEFT), ("2021-01-09", RIGHT)))
    assert [(cell.scope.side, cell.value) for cell in cells(response, "CQ5")] == [
        ("left", "Ductal"),
        ("right", "Lobular"),
    ]
    assert [(cell.columns, cell.scope) for cell in cells(response, "CQ18")] == [(2, WHOLE_RECORD)]
    assert not any(cell.differing for cell in cells(response, "CQ13"))
    assert "Histological subtype [Right breast]: Lobular" in response.context["text"]


def test_an_answer_of_bilateral_splits_the_summary_and_the_user_can_overrule_it(page, reader, patient):
    reader.favours = ["Bilateral"]
    response = computed(page, patient)
    assert (len(cells(response, "CQ5")), 'hx-trigger="load"' in response.text) == (2, True)
    assert len(cells(page.get(address(patient, "?split=none")), "CQ5")) == 1


def test_reports_that_conflict_stand_side_by_side(page, reader):
    later = "Left breast, resection. Invasive lobular carcinoma, grade 2. ER 90 %."
    patient = with_reports(("2021-01-05", LEFT), ("2021-02-09", later))
    response = computed(page, patient)
    (cell,) = cells(response, "CQ5")
    assert [(value, quote["date"]) for value, quote in cell.differing] == [
        ("Ductal", "2021-01-05"),
        ("Lobular", "2021-02-09"),
    ]
    assert cells(response, "CQ7")[0].differing == []
    assert "Reports differ: Ductal (5 Jan 2021); Lobular (9 Feb 2021)" in response.context["text"]
    quote = cell.differing[1][1]
    marked = page.get(f"/patients/{patient.public_id}/record/{quote['document']}/{quote['start']}-{quote['end']}/")
    assert "<mark>Invasive lobular carcinoma, grade 2.</mark>" in marked.text


def test_only_a_settled_answer_makes_others_not_apply(page, reader, patient, reviewer):
    reader.favours = ["DCIS", "Positive"]
    assert cells(computed(page, patient), "CQ16")[0].value == "Positive"
    Verification.objects.create(answer=Answer.objects.get(job__key="CQ4"), reviewer=reviewer.user, value="DCIS")
    response = page.get(address(patient))
    assert cells(response, "CQ16")[0].value == "Does not apply"
    assert "Invasive or in situ: DCIS (verified)" in response.context["text"]


def test_a_changed_record_is_said_on_the_page_and_in_the_text_until_it_is_updated(page, reader, patient):
    computed(page, patient)
    factories.patient(text="A later note.", date="2022-01-01")
    response = page.get(address(patient))
    assert "Bring up to date" in response.text
    assert "The record has changed" in response.context["text"]
    assert "has changed" not in computed(page, patient).text


def test_old_answers_stay_under_their_warning_while_another_is_made(page, reader, clinician, patient):
    computed(page, patient)
    factories.patient(text="A later note.", date="2022-01-01")
    submission.ask_standard(clinician, patient.public_id, ["CQ3"])
    assert "<strong>The record has changed" in page.get(address(patient)).text


def test_a_verification_of_an_earlier_record_is_not_passed_off_as_todays(page, reader, patient, reviewer):
    reader.favours = ["Left", "2021"]
    computed(page, patient)
    Verification.objects.create(answer=Answer.objects.get(job__key="CQ3"), reviewer=reviewer.user, value="Left")
    factories.patient(text="A later note.", date="2022-01-01")
    assert "Side: Left (verified on an earlier record)" in computed(page, patient).context["text"]


def test_the_text_has_the_pages_warnings(page, reader, patient):
    reader.favours, reader.quotes = ["Right"], False
    text = computed(page, patient, "?split=none").context["text"]
    assert "Side: Right (not calibrated, needs review). No passage supports this" in text
    assert "an answer may be of either" in text


def test_cancelling_a_summary_spares_what_the_same_users_table_waits_for(page, model, clinician, patient):
    start(clinician, [patient], ["CQ3"])
    worker.work_done.send(Job)
    page.post(address(patient, "compute/"))
    page.post(address(patient, "cancel/"))
    assert [job.key for job in Job.objects.filter(status=Job.Status.QUEUED)] == ["CQ3"]


def test_a_summary_computed_ahead_is_hurried_when_it_is_opened_and_not_asked_twice(page, model, patient):
    assert {job.priority for job in ensure_summary(SYSTEM, patient.public_id)} == {Job.Priority.BATCH}
    assert 'hx-trigger="load"' in page.get(address(patient)).text
    page.post(address(patient, "compute/"))
    assert list(Job.objects.values_list("priority", flat=True)) == [Job.Priority.SUMMARY] * 21


def test_a_cancelled_summary_does_not_start_by_itself(page, model, patient):
    page.post(address(patient, "compute/"))
    assert "0 of 21 answered" in page.get(address(patient, "answers/?done=0")).text
    page.post(address(patient, "cancel/"))
    text = page.get(address(patient)).text
    assert ("21 questions have not been asked" in text, 'hx-trigger="load"' in text) == (True, False)


def test_a_summary_gives_way_to_a_question(page, reader, patient):
    other = factories.patient("P2", "Another patient.")
    reader.while_reading = lambda: (
        len(reader.readings) == 1 and submission.ask_standard(SYSTEM, other.public_id, ["CQ3"])
    )
    computed(page, patient)
    assert Answer.objects.earliest("pk").job.version.patient == other


def test_who_may_not_ask_only_reads_and_an_outsider_sees_nothing(browse, reviewer, stranger, model, patient):
    assert 'hx-trigger="load"' not in browse(reviewer).get(address(patient)).text
    assert browse(reviewer).post(address(patient, "compute/")).status_code == 403
    outsider = browse(stranger)
    refused = [outsider.get(address(patient, end)) for end in ("", "answers/", "answers/?done=0")]
    refused += [outsider.post(address(patient, end)) for end in ("compute/", "cancel/")]
    assert ({response.status_code for response in refused}, Job.objects.count()) == ({404}, 0)


def reports(*dated):
    return Record(
        tuple(RecordEntry(n, dt.date(*day), None, "pathology", (), text) for n, (day, text) in enumerate(dated))
    )


@pytest.mark.parametrize(
    "other",
    [
        "Right breast, biopsy. There is no evidence of carcinoma.",
        "Oikea rinta, paksuneulanäyte. Karsinoomaa ei todeta.",
        "Liver biopsy: metastatic carcinoma.",
        "History of left breast carcinoma. Skin of the back: naevus.",
    ],
)
def test_these_reports_are_of_no_second_cancer(other):
    record = reports(((2018, 1, 1), LEFT), ((2023, 1, 1), other))
    assert cancers_in(record, "carcinoma|karsinoom") == [WHOLE_RECORD]


def test_cancers_years_apart_get_periods_that_meet():
    first, second = cancers_in(reports(((2016, 1, 1), LEFT), ((2016, 9, 1), LEFT), ((2023, 4, 1), LEFT)), "carcinoma")
    assert (first, second) == (Scope(until=dt.date(2022, 12, 31)), Scope(since=dt.date(2023, 1, 1)))


@pytest.mark.django_db
def test_the_bilateral_synthetic_patients_alone_have_two_cancers():
    patients = synthetic.generate(48, seed=5)
    text = synthetic.export_csv(patients)
    import_files(SYSTEM, [InputFile("a.csv", len(text), text.encode)], "test", CareUnit.objects.create(name="Unit"))
    found = {
        patient.identifier
        for patient in Patient.objects.all()
        if len(cancers_in(load_record(patient.current_version()), "carcinoma|DCIS|karsinoom")) > 1
    }
    assert found == {patient.identifier for patient in patients if patient.case == "bilateral"}
