"""A merged patient in exports, pickers and measurements."""

import io
import json
import zipfile

import pytest
from django.urls import reverse

from patients.audit import SYSTEM
from patients.privacy.data_export import export_patient
from patients.records import patient_picker
from qa.evaluation.barred import barred_patients
from qa.pipeline import submission
from tests.patients.duplicates.helpers import merge, stored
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
