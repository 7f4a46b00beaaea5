"""Events in a patient's export, and when patients are merged, parted and erased."""

import io
import json
import zipfile

import pytest
from django.apps import apps
from django.urls import reverse

from patients.access import MergedAway
from patients.audit import SYSTEM
from patients.privacy.data_export import export_patient
from patients.privacy.erasure import erase_patient
from qa.facts.course import course_of
from tests.course.deciding import added, decided
from tests.course.helpers import scripted, work_out
from tests.patients.duplicates.helpers import merge, part, stored, withdraw

OURS, THEIRS = "Letrozole started today.", "Olaparib started for Zqmarker."


@pytest.fixture
def pair(reader):
    scripted(reader)
    return stored("A", OURS), stored("B", THEIRS, "Letrozole continues for Zqmarker.")


def names(course):
    return {event.name: event.confirmed for event in course.events}


def exported(patient):
    with zipfile.ZipFile(io.BytesIO(export_patient(SYSTEM, patient.public_id, "Request 1")[1])) as archive:
        return json.loads(archive.read("patient.json"))["holdings"], archive.read("patient.html").decode()


def test_the_export_has_corrected_events_and_withholds_those_of_a_withdrawn_document(pair, clinician):
    patient = pair[1]
    work_out(patient)
    decided(clinician, patient, "correct", "olaparib", name="talazoparib")
    held, page = exported(patient)
    (row,) = [each for each in held["events"] if each["name"] == "olaparib"]
    assert (row["event"], row["decided_by"], len(held["entry_readings"])) == ("talazoparib", "clinician", 2)
    assert "talazoparib" in page and f"“{THEIRS}”" in page
    withdraw(patient, THEIRS)
    left = str(exported(patient)).lower()
    assert ("olaparib" in left, "talazoparib" in left, "letrozole" in left) == (False, False, True)


def test_a_merge_carries_no_decision_over_and_parting_takes_the_others_events_away(pair, clinician):
    kept, other = pair
    work_out(other)
    decided(clinician, other, "confirm", "olaparib")
    merge(kept, other)
    assert names(work_out(kept)) == {"letrozole": False, "olaparib": False}
    assert [row["state"] for row in exported(kept)[0]["events"]].count("confirmed") == 1
    part(kept, other)
    assert names(course_of(kept)) == {"letrozole": False} and "Zqmarker" not in str(course_of(kept).events)
    assert names(work_out(other)) == {"letrozole": False, "olaparib": True}


def test_a_merged_patient_takes_no_decision_and_what_was_added_there_is_named(pair, clinician, browse):
    kept, other = pair
    work_out(other)
    added(clinician, other, "toxicity", "allergy: latex", "allergy", "present")
    merge(kept, other)
    with pytest.raises(MergedAway):
        decided(clinician, other, "confirm", "olaparib")
    work_out(kept)
    client, address = browse(clinician), reverse("overview", args=[kept.public_id])
    assert "Allergy: latex" in client.get(address).text
    added(clinician, kept, "toxicity", "allergy: latex", "allergy", "present")
    assert client.get(address).context["left_behind"] == []


def test_an_event_that_a_person_added_outlasts_the_erasure_of_a_wrongly_merged_patient(pair, clinician):
    kept, other = pair
    added(clinician, kept, "treatment", "olaparib", "targeted", "given", start="2021-03", ongoing=True)
    merge(kept, other)
    assert [bool(each.quotes) for each in work_out(kept).events if each.name == "olaparib"] == [True]
    part(kept, other)
    erase_patient(SYSTEM, other.public_id, "Request 1")
    assert names(course_of(kept))["olaparib"] and "Zqmarker" not in str(list(kept.events.values()))


@pytest.mark.parametrize("parted", [True, False])
def test_an_erasure_leaves_nothing_of_the_patients_events_under_another(pair, clinician, parted):
    kept, other = pair
    work_out(other)
    merge(kept, other)
    work_out(kept)
    decided(clinician, kept, "confirm", "olaparib")
    if parted:
        part(kept, other)
    erase_patient(SYSTEM, (other if parted else kept).public_id, "Request 1")
    models = [model for app in ("facts", "answers") for model in apps.get_app_config(app).get_models()]
    left = str([list(model.objects.values()) for model in models]).lower()
    assert ("zqmarker" in left, "olaparib" in left, "letrozole" in left) == (False, False, parted)
