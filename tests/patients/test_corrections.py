"""Corrections and identity: what one file does to what another has brought."""

from itertools import permutations

import pytest

from patients.access.accounts import care_unit
from patients.audit import SYSTEM
from patients.imports.runs import import_files
from patients.models import Document, DocumentChange, Patient
from patients.records import documents
from patients.records.versions import load_record
from tests.patients.samples import bundle, cda, fhir_patient, file, hl7, note, obr, obx, segment

pytestmark = pytest.mark.django_db


def load(*contents, actor=SYSTEM, unit="General"):
    return import_files(actor, [file("f", each) for each in contents], "hospital", care_unit(unit))


def record(patient=None, number=None):
    patient = patient or Patient.objects.get()
    version = patient.versions.get(number=number) if number else patient.current_version()
    return sorted(entry.text.split()[-1] for entry in load_record(version).entries)


def records():
    return [record(patient) for patient in Patient.objects.order_by("pk")]


def fhir(text, own="n", **fields):
    return bundle(fhir_patient(), note(text, own, **fields))


def result(text, status, sent="20210305"):
    return hl7(obr(status), obx(text, status=status), sent=sent)


def mdm(text, event, own, parent="", sent="20210305"):
    return hl7(segment("TXA", f2="SP", f4="20210304", f12=own, f13=parent), obx(text), event=f"MDM^{event}", sent=sent)


def in_set(text, version):
    return cda(text, f'<id root="1.{version}"/><setId root="1.9"/><versionNumber value="{version}"/>')


def related(text, code):
    parent = '<parentDocument><id root="1.9" extension="a"/></parentDocument>'
    return cda(text, f'<id root="1.8"/><relatedDocument typeCode="{code}">{parent}</relatedDocument>')


REPLACES = [{"code": "replaces", "target": {"reference": "DocumentReference/n"}}]
VERSIONED = "patient_id,note_id,version,text,date\nP1,7,{},{},2021-03-04"
HISTORIES = {
    "cda version": ([in_set("left", 9), in_set("right", 10)], ["right"]),
    "cda replacement": ([cda("left"), related("right", "RPLC")], ["right"]),
    "cda addendum": ([cda("left"), related("more", "APND")], ["left", "more"]),
    "cda id used twice": ([cda("left"), cda("right")], ["left", "right"]),
    "fhir replacement": ([fhir("left"), fhir("right", "m", relatesTo=REPLACES)], ["right"]),
    "fhir version": ([fhir("left", meta={"versionId": "9"}), fhir("right", meta={"versionId": "10"})], ["right"]),
    "fhir and back": ([fhir(text, meta={"versionId": n}) for n, text in enumerate(["a", "b", "a"])], ["a"]),
    "fhir in error": ([fhir("left"), fhir("left", status="entered-in-error")], []),
    "fhir filed again": ([fhir("left", status="entered-in-error"), fhir("left", "m")], ["left"]),
    "hl7 result": ([result("maybe", "P"), result("left", "F"), result("right", "C")], ["right"]),
    "hl7 two corrections": ([result("left", "C"), result("right", "C", "20210306")], ["right"]),
    "hl7 two finals": ([result("left", "F"), result("more", "F", "20210306")], ["left", "more"]),
    "hl7 wrong patient": ([result("left", "F"), result("left", "W")], []),
    "mdm replacement": ([mdm("left", "T02", "a"), mdm("right", "T10", "b", "a")], ["right"]),
    "mdm notice of a replacement": ([mdm("", "T09", "b", "a"), mdm("right", "T10", "b", "a")], ["right"]),
    "mdm edit": ([mdm("left", "T02", "a"), mdm("right", "T08", "a")], ["right"]),
    "mdm addendum": ([mdm("left", "T02", "a"), mdm("more", "T06", "a", "a", "20210306")], ["left", "more"]),
    "mdm filed again": ([mdm("", "T11", "a"), mdm("left", "T02", "a", sent="20210306")], ["left"]),
    "mdm of two systems": (
        [mdm("left", "T02", "a^LAB"), mdm("more", "T02", "a^RAD", sent="20210306")],
        ["left", "more"],
    ),
    "fhir issued after a correction": (
        [fhir("left", docStatus="amended", issued="2021-03-05"), fhir("right", docStatus="final", issued="2021-03-06")],
        ["right"],
    ),
    "mdm cancellation": ([mdm("left", "T02", "a"), mdm("", "T11", "a")], []),
    "table version": ([VERSIONED.format(1, "left"), VERSIONED.format(2, "right")], ["2"]),
}


@pytest.mark.slow
@pytest.mark.parametrize(("files", "remaining"), HISTORIES.values(), ids=HISTORIES)
def test_the_record_ends_the_same_in_any_order(files, remaining):
    for imports in [[files], *([[each] for each in order] for order in permutations(files))]:
        Patient.objects.all().delete()
        for contents in imports:
            assert load(*contents).rejected == []
        assert record() == remaining
        version = Patient.objects.get().current_version()
        assert (load(*files).added, Patient.objects.get().current_version()) == (0, version)


def test_a_correction_leaves_the_old_version_and_says_what_it_replaced():
    load(result("left", "F"))
    assert load(result("right", "C")).superseded == 1
    assert (record(number=1), record(number=2)) == (["left"], ["right"])
    change = DocumentChange.objects.get()
    assert (change.document.text, change.successor.text) == ("Diagnosis: left", "Corrected report\nDiagnosis: right")


def test_importing_again_replaces_what_the_last_release_misread():
    load(fhir("right"))
    (stored,) = Document.objects.get().lineages
    del stored["reading"]
    Document.objects.update(text="misread", lineages=[stored], place=None)
    load(fhir("right"))
    assert record() == ["right"]


def test_a_restored_document_is_not_superseded_again():
    load(in_set("left", 1), in_set("right", 2))
    patient = Patient.objects.get()
    documents.restore(SYSTEM, patient.public_id, patient.documents.get(text="left").pk, "Both hold")
    load(in_set("left", 1), in_set("right", 2), cda("more"))
    assert record() == ["left", "more", "right"]


def test_a_later_extract_corrects_a_numbered_note_but_not_its_other_rows():
    def extract(*texts):
        load("patient_id,date,note_id,text\n" + "".join(f"P1,2021-03-04,7,{text}\n" for text in texts))
        return [entry.text.split()[0] for entry in load_record(Patient.objects.get().current_version()).entries]

    assert extract("first", "left") == ["first", "left"]
    assert extract("first", "right") == ["first", "right"]
    assert extract("first", "left") == ["first", "right"]


def test_a_resource_that_was_only_touched_makes_no_version():
    load(fhir("left", meta={"versionId": "1"}))
    load(fhir("left", meta={"versionId": "2"}))
    assert Patient.objects.get().current_version().number == 1


def test_a_folder_makes_one_version():
    import_files(SYSTEM, [file(f"P1/note{n}.txt", f"Note {n}") for n in range(3)], "hospital", care_unit("General"))
    assert record(number=1) == ["0", "1", "2"]


def of(text, issuer="1.5", number="14", **person):
    return cda(text, patient=f'root="{issuer}" extension="{number}"', **person)


TWIN = 'root="1.5" extension="{}"/><id root="1.7" extension="family-1"'
PEOPLE = {
    "two issuers, two people": ([of("a"), of("b", "1.6", born="19700101")], [["a"], ["b"]]),
    "two issuers, one person": ([of("a"), of("b", "1.6")], [["a", "b"]]),
    "a short number in a table": ([of("a"), "patient_id,text\n14,b"], [["a"], ["b"]]),
    "a record number in a table": ([of("a", number="00466"), "patient_id,text\n00466,b"], [["a", "b"]]),
    "a FHIR id is no record number": (
        [of("a", number="00466"), bundle(note("b", subject="Patient/00466"))],
        [["a"], ["b"]],
    ),
    "two servers' Patient/1": (
        [fhir("a"), bundle(fhir_patient(number="P2", born="1970-01-01"), note("b"))],
        [["a"], ["b"]],
    ),
    "one OID in two standards": ([of("a", number="P1", born=""), fhir("b")], [["a", "b"]]),
    "twins": ([cda("a", patient=TWIN.format(1)), cda("b", patient=TWIN.format(2), name="Bea")], [["a"], ["b"]]),
}


@pytest.mark.parametrize(("files", "expected"), PEOPLE.values(), ids=PEOPLE)
def test_who_is_one_person(files, expected):
    for order in permutations(files):
        Patient.objects.all().delete()
        assert [load(each).rejected for each in order] == [[], []]
        assert (sorted(records()), load(*files).added) == (expected, 0)


def test_someone_kept_apart_is_reported():
    run = load(of("a"), of("b", "1.6", born="19700101"))
    assert "hospital/1.6" in run.kept_apart[0]["reason"]


@pytest.mark.parametrize("other", [fhir_patient(born="1970-01-01"), fhir_patient() | {"name": [{"text": "Bo Other"}]}])
def test_another_person_under_the_same_identifier_is_refused_with_their_notes(other):
    load(fhir("a"))
    assert len(load(bundle(other, note("b", "m"))).rejected) == 2
    assert records() == [["a"]]


def test_another_identifier_is_no_way_into_another_units_patient(stranger):
    load(cda("a", patient=TWIN.format(1)))
    assert "care unit" in load(of("b", "1.7", "family-1"), actor=stranger, unit="Elsewhere").rejected[0]["reason"]
    assert records() == [["a"]]
