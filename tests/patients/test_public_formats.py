"""Files from other systems, which are not ours to copy in."""

import json
from pathlib import Path

import pytest

from patients import access
from patients.access.accounts import care_unit
from patients.audit import SYSTEM
from patients.importers.files import files_under
from patients.imports.runs import import_files
from patients.models import Document, Patient, RecordVersion
from patients.records.versions import load_record

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "data" / "formats"
EXPECTED = json.loads((FOLDER / "expected.json").read_text()) if FOLDER.is_dir() else {}

pytestmark = [
    pytest.mark.slow,
    pytest.mark.django_db,
    pytest.mark.skipif(not EXPECTED, reason="The public FHIR, CDA and HL7 v2 files are not beside this checkout."),
]


def run(*names):
    return import_files(SYSTEM, list(files_under(FOLDER / name for name in names)), "hospital", care_unit("General"))


def records():
    return {p.identifier: " ".join(load_record(p.current_version()).text.split()) for p in Patient.objects.all()}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_imports_as_expected_and_only_once(name):
    expected, first = EXPECTED[name], run(name)
    assert (first.patients, first.rejected) == (expected["patients"], [])
    stored = records()
    assert sorted(stored) == sorted(patient["identifier"] for patient in expected["patient_details"])
    assert [phrase for phrase in expected["phrases"] if not any(phrase in text for text in stored.values())] == []

    before = Document.objects.count(), RecordVersion.objects.count()
    again = run(name)
    assert (again.added, again.unchanged, again.rejected) == (0, first.added + first.unchanged, [])
    assert (Document.objects.count(), RecordVersion.objects.count()) == before


@pytest.mark.parametrize("order", [[["."]], [["medicationrequestesim1.json"], ["patientesim1.json"]]], ids=str)
@pytest.mark.parametrize("step", [1, -1])
def test_a_prescription_finds_its_patient_in_another_file(order, step):
    for names in order[::step]:
        run(*(f"fhir/finnish/{name}" for name in names))
    assert list(records()) == ["250810A999Y"]
    assert "Verenpainelääke." in records()["250810A999Y"]
    assert run("fhir/finnish").added == 0


def test_a_bulk_export_keeps_its_notes_marked_superseded():
    assert run("fhir/smart-bulk").patients == 13
    assert Document.objects.filter(until_version=None, kind="note").count() == 90


def test_a_note_sent_as_two_resources_is_kept_once():
    run("fhir/inferno-notes-85-bundle.json")
    assert next(iter(records().values())).count("Lucien408 is a 5 month-old") == 1


def test_two_people_with_one_social_security_number_are_not_merged():
    both = run("cda/hl7-embedded-text.xml", "cda/hl7-embedded-pdf.xml")
    assert [each["where"] for each in both.rejected] == ["hl7-embedded-pdf.xml"]
    assert "cerebrovascular" not in records()["111-00-2330"]


def test_one_person_under_two_identifiers_has_one_record():
    run("hl7v2/naaccr-breast-narrative.hl7", "hl7v2/naaccr-ampulla-synoptic.hl7")
    assert list(records()) == ["00466144"]
    assert access.identify(SYSTEM, "123456789") == access.identify(SYSTEM, "00466144")


def test_all_the_files_together_import_only_once():
    first, again = run("cda", "fhir", "hl7v2"), run("hl7v2", "fhir", "cda")
    assert (again.added, again.rejected, again.superseded) == (0, first.rejected, 0)
