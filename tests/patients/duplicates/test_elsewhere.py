"""A merged patient in exports, pickers and measurements."""

import io
import json
import zipfile

import pytest
from django.urls import reverse

from patients.audit import SYSTEM
from patients.models import Document
from patients.privacy.data_export import export_patient
from patients.privacy.erasure import erase_patient
from patients.records import patient_picker
from qa.answers.models import Answer, Job
from qa.chart.searching import search_now
from qa.evaluation.barred import barred_patients
from qa.facts.models import Tumour, Verification
from qa.facts.resolver import resolve
from qa.pipeline import submission
from tests.factories import drain
from tests.patients.duplicates.helpers import current, merge, part, stored
from tests.registry import helpers as registry

pytestmark = pytest.mark.django_db


def test_the_kept_patients_export_holds_what_was_asked_about_the_other(reader, clinician):
    kept, other = stored("A"), stored("B")
    submission.ask_free(clinician, other.public_id, "Any allergies?")
    merge(kept, other)
    with zipfile.ZipFile(io.BytesIO(export_patient(SYSTEM, kept.public_id, "Request 1")[1])) as archive:
        held = json.loads(archive.read("patient.json"))["holdings"]
    assert [row["identifier"] for row in held["patient"]] == ["A", "B"]
    assert ([row["text"] for row in held["questions"]], len(held["merges"])) == (["Any allergies?"], 1)


def test_pickers_give_the_kept_patient_and_tables_mark_the_other(reader, browse, clinician):
    kept, other = stored("A"), stored("B", source="lab")
    table = registry.start(clinician, [other])
    merge(kept, other)
    assert list(patient_picker.matching(clinician, patient_picker.Filters())) == [kept]
    assert [patient_picker.find(clinician, ["B"], source).complete() for source in ("", "lab")] == [[kept.pk]] * 2
    assert "Merged into another patient" in browse(clinician).get(reverse("table", args=[table.public_id])).text
    assert reverse("duplicates") in browse(clinician).get(reverse("patients")).text


def test_a_model_is_not_measured_on_a_record_that_it_learnt_under_another_identifier(model):
    kept, other, _ = stored("A"), stored("B"), stored("C")
    model.learnt_from.add(other)
    merge(kept, other)
    assert barred_patients(model).keys() == {kept.pk, other.pk}


def test_erasure_reaches_what_a_wrong_merge_left_in_answers_and_in_further_records(reader, clinician):
    kept, other, third = stored("A", "Ours."), stored("B", "Zqmarker."), stored("C", "Third.")
    merge(kept, other)
    jobs = [submission.ask_free(clinician, kept.public_id, question) for question in ("Whose?", "Which?")]
    drain()
    quotes = [
        {"document": current(kept, text).pk, "start": 0, "end": len(text), "text": text, "date": "2021-03-04"}
        for text in ("Zqmarker.", "Ours.")
    ]
    for job, quote in zip(jobs, quotes, strict=True):
        assert Answer.objects.filter(job=job).update(quotes=[quote], value=quote["text"], shown=quote["text"])
    Verification.objects.create(answer=Answer.objects.get(job=jobs[1]), reviewer=clinician.user, quote=quotes[0])
    search_now(kept)
    Tumour.objects.create(patient=kept, number=1, site="breast", state="proposed", quotes=quotes)
    assert Answer.objects.filter(job__purpose=Job.Purpose.TUMOURS).update(items=[{"quotes": quotes}])
    merge(third, kept)
    part(third, kept)
    part(kept, other)
    theirs = Answer.objects.get(job=jobs[0])
    assert resolve([theirs])[theirs].evidence_gone
    assert third.documents.filter(text="Zqmarker.").exists()

    erase_patient(SYSTEM, other.public_id, "Request 1")

    assert "Zqmarker" not in str([list(model.objects.values()) for model in (Document, Answer, Verification, Tumour)])
    assert [answer.value for answer in Answer.objects.all()] == ["Ours."]
    assert Verification.objects.count() == 1
