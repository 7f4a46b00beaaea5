import datetime as dt
import io
import json

import pytest
from django.core.management import call_command

from patients.audit import SYSTEM
from patients.importers.documents import ocr
from patients.models import AuditEvent, Document, Original, Patient
from patients.records import documents, originals
from patients.records.originals.rereading import reread
from tests.patients import samples
from tests.patients.originals.helpers import load, record, scan, typed_pdf, url

pytestmark = pytest.mark.django_db
TEXT, DAY = "Margins are involved.", "2021-03-04"


def misread(patient, text="Margins are not involved.", was=TEXT, **fields):
    """As an earlier release might have stored it."""
    document = patient.documents.get(text__contains=was)
    Document.objects.filter(pk=document.pk).update(text=text, **fields)
    return Document.objects.get(pk=document.pk)


def again(patient):
    return reread(SYSTEM, patient.public_id)


def message(*results, **header):
    parts = [(samples.obr(status, number), samples.obx(text, status=status)) for number, text, status in results]
    return samples.hl7(*(segment for part in parts for segment in part), **header)


def test_a_changed_text_replaces_the_old_once_and_keeps_what_was_known_of_it(browse, clinician):
    patient = load(typed_pdf(TEXT), "P1/2021-03-04 pathology.pdf")
    old = misread(patient)
    Original.objects.update(words=[])
    assert again(patient).replaced == [old.pk]
    new = patient.documents.get(until_version=None)
    assert (record(patient, 1), record(patient)) == ([(DAY, old.text)], [(DAY, TEXT)])
    kept = ("kind", "origin", "original_id", "run_id", "place")
    assert [getattr(new, name) for name in kept] == [getattr(old, name) for name in kept]
    assert (new.listings.get().source, old.changes.get().successor) == ("pathology document", new)
    assert [word.text for word in originals.words(new.original_id)] == TEXT.split()
    assert (again(patient).changed, patient.current_version().number) == (0, 2)
    assert AuditEvent.objects.filter(action="reread", subject="version 2", patient_id=patient.public_id).count() == 1
    page = browse(clinician).get(url("document", old)).text
    assert "an earlier reading" in page
    assert "The sender" not in page


def test_the_command_can_only_look(settings, tmp_path):
    settings.CCQA_HOME = tmp_path
    patient = load(typed_pdf(TEXT))
    old = misread(patient)
    twin = Patient.objects.create(identifier="p1", merged_into=patient)
    twin.originals.create(size=0, data=b"")

    def run(*arguments):
        call_command("reread", *arguments, "--json", stdout=(printed := io.StringIO()))
        return json.loads(printed.getvalue())

    assert (run("--dry-run")["replaced"], record(patient)) == ([{"id": "P1", "document": old.pk}], [(DAY, old.text)])
    assert (run("P1")["changed"], run()["changed"], record(patient)) == (1, 0, [(DAY, TEXT)])


def test_every_kind_of_original_reads_as_it_did():
    attachment = f'<text mediaType="application/pdf" representation="B64">{samples.b64(typed_pdf("Sent."))}</text>'
    titled = '<id root="1.9" extension="b"/><title>Second opinion</title>'
    attached = samples.cda("Attached.", '<id root="1.9" extension="c"/>')
    files = {
        "P1/a.pdf": typed_pdf(TEXT),
        "P1/b.docx": samples.docx(samples.paragraph("In Word.")),
        "P1/c.txt": "Pää on kipeä.\r\n".encode("cp1252"),
        "P1/d.pdf": b"%PDF-1.4 cut short",
        "e.hl7": message(("S1", "Benign.", "F"), ("S2", "Carcinoma.", "F")),
        "f.xml": samples.cda("A narrative."),
        "g.xml": samples.cda(f"<nonXMLBody>{attachment}</nonXMLBody>", titled),
        "h.json": samples.bundle(samples.fhir_patient(), samples.note("A note."), samples.note(attached, "m")),
    }
    for name, data in files.items():
        load(data, name)
    results = [again(patient) for patient in Patient.objects.all()]
    assert sum(result.originals for result in results) == 9
    assert [result for result in results if result.changed or result.kept] == []


def test_a_reading_that_fails_never_replaces_a_good_one():
    patient = load(typed_pdf(TEXT))
    Original.objects.update(data=b"%PDF-1.4 no longer readable")
    assert "Less of it" in again(patient).kept[0][1]
    assert record(patient) == [(DAY, TEXT)]
    assert Original.objects.get().words


def test_what_was_unread_is_read_and_dated_by_its_heading():
    patient = load(typed_pdf("Date: 2021-03-04"), "P1/scan.pdf")
    misread(patient, "Not read.", "Date", unread=True, date=None)
    again(patient)
    assert record(patient) == [(DAY, "Date: 2021-03-04")]


def test_a_scan_that_turns_out_to_be_someone_elses_is_not_read_in():
    patient = load(typed_pdf(TEXT))
    misread(patient, "Not read.", unread=True)
    Original.objects.update(data=typed_pdf("Patient ID: P2"))
    assert "another patient's identifier" in again(patient).kept[0][1]
    assert record(patient) == [(DAY, "Not read.")]


def test_what_a_person_withdrew_stays_out_and_the_rest_of_its_message_is_mended():
    patient = load(message(("S1", "Benign.", "F"), ("S2", "Carcinoma.", "F")), "a.hl7")
    withdrawn, other = misread(patient, "Benigm.", "Benign"), misread(patient, "Carcinona.", "Carcinoma")
    documents.withdraw(SYSTEM, patient.public_id, withdrawn.pk, "Wrong patient")
    again(patient)
    ((_, text),) = record(patient)
    assert "Carcinoma." in text
    assert patient.documents.get(until_version=None).lineages == other.lineages != []
    load(message(("S2", "Corrected: benign.", "C"), sent="20210306120000"), "b.hl7")
    assert ["Corrected" in text for _, text in record(patient)] == [True]
    assert again(patient).changed == 0


def test_a_withdrawn_part_does_not_return_with_the_whole():
    patient = load(typed_pdf(TEXT))
    typed = misread(patient, "Margins")
    unread = Document.objects.create(
        patient=patient, date=typed.date, text="Not read.", unread=True, original_id=typed.original_id
    )
    unread.listings.create(source="document", since_version=1)
    documents.withdraw(SYSTEM, patient.public_id, typed.pk, "Wrong patient")
    assert "withdrawn" in again(patient).kept[0][1]
    assert record(patient) == [(DAY, "Not read.")]


def test_a_persons_date_and_restoring_are_respected():
    patient = load(typed_pdf(TEXT), "P1/letter.pdf")
    dated = documents.set_date(SYSTEM, patient.public_id, misread(patient).pk, dt.date(2020, 1, 2))
    again(patient)
    assert record(patient) == [("2020-01-02", TEXT)]
    assert documents.given_dates(patient)[None, TEXT] == dated.date
    documents.restore(SYSTEM, patient.public_id, dated.pk, "The first reading was right")
    assert "restored" in again(patient).kept[0][1]
    assert len(record(patient)) == 2


@pytest.mark.slow
def test_a_scan_is_read_once_there_is_ocr():
    if lacking := ocr.missing():
        pytest.skip(lacking)
    with ocr.postponed():
        patient = load(scan(TEXT), "P1/2021-03-04.png")
    assert patient.documents.get().unread
    again(patient)
    assert (record(patient), patient.documents.get(until_version=None).ocr) == ([(DAY, TEXT)], True)


def test_a_results_place_follows_the_new_text():
    patient = load(message(("S1", "Benign.", "F")), "a.hl7")
    right = patient.documents.get()
    shifted = [own | {"observations": [[*each[:2], 1, 3] for each in own["observations"]]} for own in right.lineages]
    misread(patient, "Benigm.", "Benign", lineages=shifted)
    again(patient)
    assert patient.documents.get(until_version=None).lineages == right.lineages


def test_a_document_that_the_new_reading_lacks_is_not_lost_beside_one_that_changes():
    patient = load(message(("S1", "Benign.", "F"), ("S2", "Carcinoma.", "F")), "a.hl7")
    Original.objects.update(data=message(("S1", "Benign tissue.", "F")).encode())
    assert "lacks" in again(patient).kept[0][1]
    assert patient.current_version().number == 1


def test_what_two_messages_both_say_is_not_added_again():
    load(message(("S1", "Benign.", "F")), "a.hl7")
    patient = load(message(("S1", "Benign.", "F"), ("S2", "Carcinoma.", "F"), sent="20210306120000"), "b.hl7")
    misread(patient, "Carcinona.", "Carcinoma")
    result = again(patient)
    assert (result.added, result.kept, len(record(patient))) == (1, [], 2)
