import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.urls import reverse

from patients.models import AuditEvent
from qa.answers.models import Job
from qa.chart.asking import ask_once
from qa.chart.forms import AskForm
from qa.chart.models import SentForm
from qa.pipeline import submission
from tests import factories

QUESTION = {"text": "How large is the carcinoma?", "sending": "1"}


@pytest.fixture
def ask(browse, clinician, patient, reader):
    return lambda form, actor=clinician: browse(actor).post(reverse("ask", args=[patient.public_id]), form)


@pytest.mark.parametrize("form", [QUESTION, {"key": "CQ3", "sending": "1"}])
def test_a_form_that_is_sent_again_gets_the_same_card_before_and_after_the_answer(ask, form):
    cards = [ask(form).text, ask(form).text]
    factories.drain()
    cards.append(ask(form).text)
    assert all(f'id="question-{Job.objects.get().public_id}"' in card for card in cards)


def test_two_sendings_at_once_ask_once(transactional_db, clinician, patient, model):
    def send(_):
        try:
            return ask_once(clinician, patient.public_id, AskForm(QUESTION))
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(send, range(4))) == {Job.objects.get()}


def test_another_sending_question_scope_or_asker_is_asked(ask, colleague):
    for changed in ({}, {"sending": "2"}, {"text": "When?"}, {"side": "left"}):
        ask(QUESTION | changed)
    ask(QUESTION, colleague)
    assert Job.objects.count() == 5


def test_the_same_form_asks_anew_after_a_cancel_or_on_a_changed_record(ask, clinician, patient):
    ask(QUESTION)
    submission.cancel_question(clinician, patient.public_id, Job.objects.get().public_id)
    ask(QUESTION)
    factories.patient(text="A later note.")
    ask(QUESTION)
    assert Job.objects.count() == 3


def test_a_refusal_is_logged_and_leaves_nothing_behind(ask, stranger):
    assert ask(QUESTION | {"since": "2030-01-01"}).status_code == 422
    assert ask(QUESTION, stranger).status_code == 404
    assert list(AuditEvent.objects.filter(action="ask").order_by("pk").values_list("allowed", flat=True)) == [
        True,
        False,
    ]
    assert not SentForm.objects.exists()


def test_each_form_that_asks_has_a_sending_of_its_own(ask, browse, clinician, patient):
    ask(QUESTION)
    submission.cancel_question(clinician, patient.public_id, Job.objects.get().public_id)
    text = browse(clinician).get(reverse("chart", args=[patient.public_id])).text
    assert len(set(re.findall(r'name="sending" value="(\w+)"', text))) == text.count('/ask/"') == 2
