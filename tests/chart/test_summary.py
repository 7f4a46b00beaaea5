import pytest

from ccqa_site.worker import serving
from patients.audit import SYSTEM
from patients.models import AuditEvent
from qa.answers.models import Answer, Job
from qa.facts.models import ShownAnswer, Verification
from qa.pipeline import submission
from tests import factories
from tests.factories import drain, ensure_summary, with_reports
from tests.registry.helpers import start

LEFT = "Left breast, core biopsy. Invasive ductal carcinoma, grade 2. ER 90 %."


@pytest.fixture
def page(browse, clinician):
    return browse(clinician)


def address(patient, end=""):
    return f"/patients/{patient.public_id}/summary/{end}"


def computed(page, patient, query="?set=breast"):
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
    assert groups == {"Diagnosis": 5, "Stage": 6, "Biology": 11, "Treatment": 5}
    assert (len(reader.readings), ShownAnswer.objects.count(), 'hx-trigger="load"' in response.text) == (1, 27, False)
    assert "Side: Left (not calibrated, needs review)" in response.context["text"]
    assert "<q>Resection of the left breast.</q>" in response.text
    assert AuditEvent.objects.filter(action="view_summary").exists()
    assert "CQ3</span> Which" not in page.get(f"/patients/{patient.public_id}/").text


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
    text = computed(page, patient).context["text"]
    assert "Side: Right (not calibrated, needs review). No passage supports this" in text


def test_cancelling_a_summary_spares_what_the_same_users_table_waits_for(page, model, clinician, patient):
    start(clinician, [patient], ["CQ3"])
    serving.between_batches()
    page.post(address(patient, "compute/?set=breast"))
    page.post(address(patient, "cancel/?set=breast"))
    assert [job.key for job in Job.objects.filter(status=Job.Status.QUEUED).order_by("pk")] == ["", "CQ3"]


def test_a_summary_computed_ahead_is_hurried_when_it_is_opened_and_not_asked_twice(page, model, patient):
    assert {job.priority for job in ensure_summary(SYSTEM, patient.public_id)} == {Job.Priority.BATCH}
    assert 'hx-trigger="load"' in page.get(address(patient)).text
    page.post(address(patient, "compute/?set=breast"))
    assert list(Job.objects.values_list("priority", flat=True)) == [Job.Priority.SUMMARY] * 28


def test_a_cancelled_summary_does_not_start_by_itself(page, model, patient):
    page.post(address(patient, "compute/?set=breast"))
    assert "0 of 27 answered" in page.get(address(patient, "answers/?set=breast&seen=0-0-0")).text
    page.post(address(patient, "cancel/?set=breast"))
    text = page.get(address(patient, "?set=breast")).text
    assert ("27 questions have not been asked" in text, 'hx-trigger="load"' in text) == (True, False)


def test_a_summary_gives_way_to_a_question(page, reader, patient):
    other = factories.patient("P2", "Another patient.")
    reader.while_reading = lambda: (
        len(reader.readings) == 1 and submission.ask_standard(SYSTEM, other.public_id, ["CQ3"])
    )
    computed(page, patient)
    assert Answer.objects.exclude(job__key="").earliest("pk").job.version.patient == other


def test_who_may_not_ask_only_reads_and_an_outsider_sees_nothing(browse, reviewer, stranger, model, patient):
    assert 'hx-trigger="load"' not in browse(reviewer).get(address(patient)).text
    assert browse(reviewer).post(address(patient, "compute/")).status_code == 403
    outsider = browse(stranger)
    refused = [outsider.get(address(patient, end)) for end in ("", "answers/", "answers/?seen=0")]
    refused += [outsider.post(address(patient, end)) for end in ("compute/", "cancel/")]
    assert ({response.status_code for response in refused}, Job.objects.count()) == ({404}, 0)
