"""The tumour-board sheet, the one line of diagnosis, and what the lists show of the overview."""

import datetime as dt

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from patients.audit import SYSTEM
from patients.models import Grant
from patients.privacy.erasure import erase_patient
from patients.privacy.register import registered
from patients.records.documents import withdraw
from qa.answers.models import Job
from qa.chart.board import preparing
from qa.chart.board.sheets import sheets_of
from qa.chart.models import BoardQuestion, Pin, Visit
from qa.facts.models import Verification
from qa.pipeline import submission
from tests import factories
from tests.course.helpers import HISTORY, work_out
from tests.registry.helpers import logged, many, work
from tests.registry.test_clinics import list_for


def address(route, patient, *more):
    return reverse(route, args=[patient.public_id, *more])


def sentences(actor, patient):
    (sheet,) = sheets_of(actor, [patient])
    cited = (each for _title, part in sheet.parts for each in part)
    return {each.sentence.text: [quote["text"] for _number, quote in each.passages] for each in cited}


def ask(actor, patient, key="CQ5"):
    job = submission.ask_standard(actor, patient.public_id, [key])[-1]
    factories.answered(job)
    return Job.objects.get(pk=job.pk)


def verify(actor, job, value):
    Verification.objects.create(answer=job.answer, reviewer=actor.user, value=value)


def a_day_passes():
    day = dt.timedelta(days=1)
    Visit.objects.update(at=timezone.now() - day)
    Job.objects.update(finished_at=timezone.now() - 2 * day)


@pytest.fixture
def worked_out(history, reader):
    reader.favours = ["Ductal", "Left"]
    work_out(history)
    return history


def test_every_sentence_cites_its_passages(worked_out, clinician):
    ask(clinician, worked_out)
    told = sentences(clinician, worked_out)
    assert all(told.values())
    assert "Histology and stage: ductal\u00a0(?)." in told
    assert told["Genomics: BRCA2 positive."] == ["BRCA2 is pathogenic."]
    assert told["Line 2: olaparib, start 13 Feb 2024, on hold, reason: pneumonitis grade 2."] == [
        "Olaparib started today.",
        "Olaparib held for G2 pneumonitis.",
    ]
    assert "Neoadjuvant: epirubicin, start not known, end not known." in told


def test_silence_is_not_none_and_an_unread_record_claims_nothing(reader, clinician):
    patient = factories.patient(text="Seen today.")
    assert sentences(clinician, patient) == {}
    work_out(patient)
    assert "Allergies: not found in the record." in sentences(clinician, patient)
    factories.patient(text="Seen again.")
    assert "earlier version" in sheets_of(clinician, [patient])[0].caveats[0]


def test_a_pinned_answer_follows_its_correction_and_leaves_with_its_document(worked_out, clinician, browse):
    client, job = browse(clinician), ask(clinician, worked_out)
    for _click in range(2):
        assert ">Unpin<" in client.post(address("pin", worked_out, job.public_id), {"pinned": 1}).text

    def pinned():
        return [each.answer.sentence.text for each in sheets_of(clinician, [worked_out])[0].pinned]

    assert pinned() == ["Ductal\u00a0(?)"]
    verify(clinician, job, "Lobular")
    assert pinned() == ["Lobular"]
    verify(clinician, job, "Ductal")
    withdraw(clinician, worked_out.public_id, job.answer.quotes[0]["document"], "Another patient's")
    assert "ductal" not in client.get(address("board", worked_out)).text.lower()
    client.post(address("pin", worked_out, job.public_id))
    assert pinned() == []


def test_a_pin_too_many_is_refused(patient, reader, clinician, browse, monkeypatch):
    monkeypatch.setattr(preparing, "MAX_PINS", 1)
    client, jobs = browse(clinician), [ask(clinician, patient, key) for key in ("CQ3", "CQ5")]
    sent = [client.post(address("pin", patient, job.public_id), {"pinned": 1}) for job in jobs]
    assert ([each.status_code for each in sent], "Unpin one" in sent[1].text) == ([200, 422], True)


def test_the_question_is_kept_as_text_and_anothers_is_not_lost(patient, clinician, colleague, browse):
    def send(actor, text, seen=""):
        return browse(actor).post(address("set-board-question", patient), {"question": text, "seen": seen}, follow=True)

    assert "&lt;b&gt;Operate?" in send(clinician, "<b>Operate?").text
    for refused in (
        send(colleague, "Irradiate?"),
        send(clinician, "Irradiate?" * 60, BoardQuestion.objects.get().stamp),
    ):
        assert (refused.status_code, "Irradiate?</textarea>" in refused.text) == (422, True)
    assert BoardQuestion.objects.get().text == "<b>Operate?"
    send(colleague, " ", BoardQuestion.objects.get().stamp)
    assert not BoardQuestion.objects.exists()


def test_the_question_and_the_pins_are_exported_and_erased(reader, clinician):
    other = factories.patient("P2")
    patient = factories.patient("SISTER-17")
    preparing.set_question(clinician, patient.public_id, "Operate?", "")
    preparing.set_question(clinician, other.public_id, "As with SISTER-17?", "")
    preparing.set_pinned(clinician, patient.public_id, ask(clinician, patient).public_id, True)
    assert [registered[name].rows(patient).count() for name in ("board_questions", "pins")] == [1, 1]
    erase_patient(SYSTEM, patient.public_id, "Request 1")
    assert (BoardQuestion.objects.get().text, Pin.objects.exists()) == ("As with [erased]?", False)


def test_the_one_line_has_the_histology_and_a_list_only_once_it_is_beyond_doubt(worked_out, clinician, browse):
    client, job = browse(clinician), ask(clinician, worked_out)
    assert (
        'hx-target="#record">ductal<span class="unseen"> (Unsure)' in client.get(address("overview", worked_out)).text
    )
    assert "Left breast, 2018 · Bone metastasis" in client.get(reverse("patients")).text
    verify(clinician, job, "Lobular")
    assert "Left breast, 2018, lobular · Bone metastasis" in client.get(reverse("patients")).text


def test_changed_answers_are_news_but_not_to_whoever_corrected_them(worked_out, clinician, colleague, browse, reader):
    def changes(actor):
        news = browse(actor).get(address("overview", worked_out)).context["news"]
        return news and [(each.now.title, each.before.value, each.now.value) for each in news.facts]

    side, _subtype = ask(clinician, worked_out, "CQ3"), ask(clinician, worked_out)
    assert (changes(clinician), changes(colleague)) == (None, None)
    a_day_passes()
    verify(clinician, side, "Right")
    factories.patient("P1", "On review it is lobular.", "2024-10-01")
    reader.favours = ["Lobular"]
    for key in ("CQ5", "CQ7"):
        ask(clinician, worked_out, key)
    subtype = ("Histological subtype", "Ductal", "Lobular")
    assert (changes(clinician), changes(colleague)) == ([subtype], [("Side", "Left", "Right"), subtype])


def test_the_list_opens_the_overview_and_counts_what_this_user_has_not_seen(history, clinician, colleague, browse):
    def listed(actor):
        return browse(actor).get(reverse("patients")).text

    assert address("overview", history) not in listed(clinician)
    work_out(history)
    browse(clinician).get(address("overview", history))
    assert address("overview", history) in listed(clinician) and "No new entries" in listed(clinician)
    factories.patient("P1", "Eribulin started.", "2024-10-01")
    browse(colleague).get(address("overview", history))
    assert "Earlier record" in listed(clinician) and "1 new entry" in listed(clinician)
    assert "1 new entry" not in listed(colleague)
    work_out(history)
    assert "1 event" in listed(clinician)


def test_nothing_is_shown_of_a_patient_who_is_being_annotated(worked_out, clinician, browse):
    client, clinic = browse(clinician), list_for(clinician, [worked_out])
    Grant.objects.create(user=clinician.user, patient=worked_out, task="project 1")
    for page in (reverse("patients"), clinic.get_absolute_url(), reverse("clinic-sheets", args=[clinic.public_id])):
        text = client.get(page).text.lower()
        assert ("olaparib" in text, "left breast" in text, "/overview/" in text) == (False, False, False)
    assert client.get(address("board", worked_out)).status_code == 404


def test_a_clinic_is_not_ready_until_the_course_is_and_opening_it_hurries_that(history, clinician, browse):
    clinic = list_for(clinician, [history])
    work(turns=1)
    course = clinic.rows.get(state="asked").jobs.get(purpose=Job.Purpose.COURSE, priority=Job.Priority.BATCH)
    assert 'hx-trigger="load"' in browse(clinician).get(address("overview", history)).text
    work()
    assert clinic.rows.get(state="done").jobs.get(pk=course.pk).status == Job.Status.DONE
    assert "Olaparib (on hold)" in browse(clinician).get(clinic.get_absolute_url()).text


def test_lists_and_their_sheets_take_no_more_queries_for_more_patients(worked_out, clinician, browse):
    client = browse(clinician)

    def queries(patients):
        for each in patients:
            work_out(each)
            preparing.set_pinned(clinician, each.public_id, ask(clinician, each).public_id, True)
            preparing.set_question(clinician, each.public_id, "Operate?", "")
            client.get(address("overview", each))
        clinic = list_for(clinician, patients)
        clinic.rows.update(state="done")
        for page in (reverse("patients"), clinic.get_absolute_url(), reverse("clinic-sheets", args=[clinic.public_id])):
            client.get(page)
            with CaptureQueriesContext(connection) as made:
                assert client.get(page).text.lower().count("left breast, ") >= len(patients)
            yield len(made)
        Job.objects.filter(status=Job.Status.QUEUED).delete()

    few = list(queries([worked_out]))
    others = [factories.with_reports((HISTORY[0][0], HISTORY[0][2]), identifier=name) for name in ("P2", "P3")]
    assert list(queries([worked_out, *others])) == few


def test_a_list_prints_only_the_users_patients_and_logs_each(worked_out, clinician, browse):
    own = [worked_out, *many(1)]
    clinic = list_for(SYSTEM, [*own, *many(1, "FOREIGN", unit="Elsewhere")])
    page = browse(clinician).get(reverse("clinic-sheets", args=[clinic.public_id])).text
    assert (page.count('class="board-sheet"'), "FOREIGN" in page, "1 patient is left out" in page) == (2, False, True)
    assert set(logged("view_board_sheet")) == {each.public_id for each in own}
