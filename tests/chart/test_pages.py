import datetime as dt

import pytest
from django.utils import timezone

from ccqa_site.worker import serving
from patients.audit import Actor
from patients.models import AuditEvent
from qa.answers.models import Job
from qa.answers.queue import jobs
from qa.facts.models import Flag
from qa.pipeline import submission
from tests import factories
from tests.factories import drain

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture
def page(browse, clinician):
    return browse(clinician)


def url(patient, job=None, end=""):
    return f"/patients/{patient.public_id}/" + (f"questions/{job.public_id}/" if job else "") + end


def ask(page, patient, **form):
    page.post(url(patient, end="ask/"), form)
    return Job.objects.latest("pk")


def test_an_answer_shows_all_that_it_rests_on(page, reader, patient):
    reader.favours = lambda _, prompt: ["Left"] if "Which breast" in prompt.question else ["Right"]
    job = ask(page, patient, key="CQ3")
    assert "Next in the queue" in page.get(url(patient, job)).text
    drain()
    response = page.get(url(patient, job))
    assert response["HX-Retarget"] == f"#question-{job.public_id}"
    for part in (
        "Not calibrated",
        "Runners-up",
        "two wordings disagree",
        "scripted",
        "record version 1",
        "tokens",
        "Flag",
    ):
        assert part in response.text


def test_progress_through_the_record_is_shown(page, model, patient):
    job = ask(page, patient, key="CQ3")
    jobs.claim_next(Job.objects.all()).held().update(tokens_read=256, tokens_total=1200)
    assert "256 of 1,200 tokens" in page.get(url(patient, job)).text


def test_those_far_back_in_the_queue_poll_less_often(page, model, patient):
    asked = [ask(page, patient, key=f"CQ{number}") for number in range(3, 14)]
    for place, milliseconds in ((0, 120), (1, 600), (10, 1500)):
        assert f"every {milliseconds}ms" in page.get(url(patient, asked[place])).text


def test_a_dead_worker_is_said_to_be_dead(page, model, patient):
    job = ask(page, patient, key="CQ3")
    jobs.claim_next(Job.objects.all())
    earlier = timezone.now() - dt.timedelta(minutes=1)
    Job.objects.update(created_at=earlier, lease_until=timezone.now() - dt.timedelta(milliseconds=2))
    assert "No worker is running" in page.get(url(patient, job)).text
    serving.announce()
    assert "Trying once more" in page.get(url(patient, job)).text


def test_with_no_model_the_page_says_so(page, patient):
    response = page.post(url(patient, end="ask/"), {"text": "Which side?"})
    assert (response.status_code, response["HX-Retarget"]) == (422, "#ask-error")
    assert "No model has been added" in response.text


def test_no_not_documented_and_failed_are_drawn_differently(page, reader, patient):
    for key, reader.favours, reader.limit in (("CQ18", ["No"], 999), ("CQ19", ["Unknown"], 999), ("CQ20", [], 1)):
        ask(page, patient, key=key)
        drain()
    text = page.get(url(patient)).text
    assert [text.count(f'class="card {state}"') for state in ("no", "not_documented", "failed")] == [1, 1, 1]


def test_markup_stays_text_everywhere(page, reader):
    patient = factories.patient(text=f"🙂\r\nThe left {SCRIPT} breast.", name=SCRIPT)
    reader.reply = SCRIPT
    job = ask(page, patient, text=f"What is {SCRIPT}?")
    drain()
    page.post(url(patient, job, "flag/"), {"reason": SCRIPT})
    for path in ("/patients/", url(patient), url(patient, job), url(patient, job, "quotes/0/")):
        text = page.get(path).text
        assert SCRIPT not in text
        assert "&lt;script&gt;" in text
    assert "🙂\n<mark>The left &lt;script&gt;alert(1)&lt;/script&gt; breast.</mark>" in text


def test_a_quote_is_shown_in_the_version_that_was_read(page, reader, patient):
    reader.favours = ["Left"]
    job = ask(page, patient, key="CQ3")
    factories.patient(text="A later note.", date="2022-01-01")
    drain()
    record = page.get(url(patient, job, "quotes/0/")).text
    assert "version 1 of 2" in record
    assert "A later note." not in record
    assert "The record has changed" in page.get(url(patient)).text


def test_a_flag_needs_a_reason_and_shows_to_colleagues(page, browse, colleague, reader, patient):
    job = ask(page, patient, key="CQ3")
    drain()
    assert page.post(url(patient, job, "flag/"), {"reason": " "}).status_code == 422
    page.post(url(patient, job, "flag/"), {"reason": "It is the other side."})
    assert Flag.objects.get(cause="person").raised_by.username == "clinician"
    assert "It is the other side." in browse(colleague).get(url(patient)).text


def test_only_the_asker_cancels(browse, clinician, colleague, model, patient):
    (job,) = submission.ask_standard(clinician, patient.public_id, ["CQ3"])
    assert "Cancelled" not in browse(colleague).post(url(patient, job, "cancel/")).text
    assert "Cancelled" in browse(clinician).post(url(patient, job, "cancel/")).text


def test_every_way_to_a_patient_is_refused_to_a_stranger_and_logged(browse, clinician, stranger, reader, patient):
    (job,) = submission.ask_standard(clinician, patient.public_id, ["CQ3"])
    drain()
    client = browse(stranger)
    responses = [
        *(client.get(path) for path in (url(patient), url(patient, job), url(patient, job, "quotes/0/"))),
        *(client.post(url(patient, job, end), {"reason": "x"}) for end in ("cancel/", "flag/")),
        *(client.post(url(patient, end="ask/"), form) for form in ({"text": "Why?"}, {"key": "CQ3"})),
    ]
    assert {response.status_code for response in responses} == {404}
    assert AuditEvent.objects.filter(username="stranger", allowed=False).count() == len(responses)
    assert Job.objects.count() == 1


def test_a_question_is_not_reached_through_another_patient(page, reader, patient):
    job = ask(page, factories.patient("P2"), key="CQ3")
    assert page.get(url(patient, job)).status_code == 404


def test_a_reviewer_reads_but_does_not_ask(browse, model, patient):
    client = browse(Actor(factories.user("reviewer")))
    assert 'id="ask"' not in client.get(url(patient)).text
    assert client.post(url(patient, end="ask/"), {"key": "CQ3"}).status_code == 403


def test_polling_does_not_flood_the_log(page, model, patient):
    job = ask(page, patient, key="CQ3")
    for _ in range(3):
        page.get(url(patient, job))
    assert AuditEvent.objects.filter(action="wait").count() == 1
