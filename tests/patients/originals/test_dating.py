import datetime as dt
import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.models import AuditEvent, Document
from patients.records import documents
from qa.facts.resolver import fact_of
from qa.pipeline import submission
from tests import factories
from tests.patients.originals.helpers import load, record, url

TEXT, DAY = factories.NOTE, dt.date(2021, 3, 4)


@pytest.fixture
def undated(db):
    return load(TEXT, "P1/letter.txt").documents.get()


def date(document, day=DAY):
    return documents.set_date(SYSTEM, document.patient.public_id, document.pk, day)


def test_a_clinician_dates_it_and_another_import_leaves_it_so(browse, clinician, undated):
    client, patient = browse(clinician), undated.patient
    assert "Give it a date" in client.get(url("document", undated)).text
    assert "valid date" in client.post(url("date-document", undated), {"dating-date": "2021-02-30"}).text
    page = client.post(url("date-document", undated), {"dating-date": "2021-03-04"}, follow=True).text
    assert "It had no date." in page
    assert "already out" in client.post(url("date-document", undated), {"dating-date": "2021-03-05"}).text
    load(TEXT, "P1/letter.txt")
    assert (record(patient, 1), record(patient)) == ([("None", TEXT)], [("2021-03-04", TEXT)])
    assert patient.current_version().number == 2
    assert AuditEvent.objects.filter(action="date_document", username="clinician", subject=undated.pk).exists()
    assert "No document in" in client.get(reverse("removed-documents", args=[patient.public_id])).text
    with pytest.raises(Refusal):
        documents.restore(SYSTEM, patient.public_id, undated.pk, "It would stand twice")


def test_a_reviewer_may_not(browse, reviewer, undated):
    assert "Give it a date" not in browse(reviewer).get(url("document", undated)).text
    assert browse(reviewer).post(url("date-document", undated), {"dating-date": "2021-03-04"}).status_code == 403


def test_dates_that_cannot_be_right_are_refused(undated):
    load(TEXT, "P1/2020-01-01.txt")
    for day, told in [("2999-01-01", "today"), ("0201-03-04", "birth"), ("2020-01-01", "already has this text")]:
        with pytest.raises(Refusal, match=told):
            date(undated, dt.date.fromisoformat(day))


def test_a_quote_outlasts_the_dating_but_not_a_withdrawal(reader, undated):
    reader.favours = ["Left"]
    answer = factories.answered(submission.ask_standard(SYSTEM, undated.patient.public_id, ["CQ3"])[0])
    corrected = date(date(undated), dt.date(2021, 4, 3))
    assert (fact_of(answer).outdated, fact_of(answer).evidence_gone) == (True, False)
    documents.withdraw(SYSTEM, undated.patient.public_id, corrected.pk, "Wrong patient")
    assert fact_of(answer).evidence_gone


def test_the_unread_part_of_a_file_is_dated_with_it(undated):
    rest = Document.objects.create(patient=undated.patient, text="Not read.", unread=True, original=undated.original)
    rest.listings.create(source="document", since_version=1)
    assert date(undated).text == TEXT
    assert [day for day, _ in record(undated.patient)] == ["2021-03-04"] * 2


def test_the_command(undated, settings, tmp_path):
    settings.CCQA_HOME = tmp_path
    with pytest.raises(CommandError, match="--date"):
        call_command("documents", "date", "P1", undated.pk)
    call_command("documents", "date", "P1", undated.pk, "--date=2021-03-04", "--json", stdout=(out := io.StringIO()))
    assert {"date": "2021-03-04", "version": 2}.items() <= json.loads(out.getvalue()).items()


def test_another_source_for_the_undated_text_is_listed_with_the_dated_one(undated):
    date(undated)
    factories.load([{"patient_id": "P1", "type": "Referral", "text": TEXT}])
    assert record(undated.patient) == [("2021-03-04", TEXT)]
    assert undated.patient.documents.get(until_version=None).listings.count() == 2
