"""Text that means something to an interpreter stays text, and archives keep to their limits."""

import pytest
from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from ccqa_core.messages import Message
from patients.audit import SYSTEM
from patients.importers.archives import Allowance, zip_members
from patients.importers.rows import UnreadableFile
from patients.models import Patient
from patients.privacy.erasure import erase_patient
from patients.records.redaction import masker
from qa.pipeline import submission
from tests import factories
from tests.api.helpers import Caller
from tests.patients.samples import archive, read


def search(browser, route, text, *arguments):
    page = browser.post(reverse(route, args=arguments), {"search": text})
    assert page.status_code == 200
    return page.text


@pytest.mark.parametrize("text", ["zz' OR '1'='1", 'zz" OR "penicillin', "zz'; DELETE FROM patients_patient --", "z%"])
def test_sql_in_a_search_or_an_identifier_finds_nobody(browse, clinician, patient, text):
    browser, shown = browse(clinician), str(patient.public_id)
    assert shown in search(browser, "patients", "P1")
    assert shown in search(browser, "search", "penicillin")
    assert shown not in search(browser, "patients", text) + search(browser, "search", text)
    assert Caller(clinician).post("/patients/find", {"identifier": text}).status_code == 404
    assert Patient.objects.count() == 1


def test_the_signs_of_a_pattern_are_only_signs(browse, clinician, patient):
    odd = factories.patient("A(1+[.*", name="Ann (Bea")
    assert masker(odd)("A(1+[.* and A11") == masker(odd)("A(1+[.*") + " and A11"
    assert "A(1" not in masker(odd)("A(1+[.*")
    for text in ("pen.cillin", "(pen[", "\\w+illin"):
        assert "<mark" not in search(browse(clinician), "filter-record", text, patient.public_id)
    assert "<mark" in search(browse(clinician), "filter-record", "penicillin", patient.public_id)
    erase_patient(SYSTEM, odd.public_id, "Request 12")
    assert Patient.objects.get() == patient


def test_placeholders_and_escapes_are_neither_filled_in_nor_decoded_again(browse, clinician, reader):
    text = "{0} {record} {{ user }} %s %(x)s %2541 &amp;lt;"
    patient = factories.patient(text=f"Left breast {text}")
    job = submission.ask_free(clinician, patient.public_id, f"What of {text}?")
    assert factories.answered(job)
    page = browse(clinician).get(reverse("chart", args=[patient.public_id])).text
    escaped = text.replace("&", "&amp;")
    assert f"Left breast {escaped}" in page
    assert f"What of {escaped}?" in page
    assert Message("No column {name}.", name=text) == f"No column {text}."


def test_an_archive_is_measured_before_anything_is_unpacked():
    data = archive({"P1/a.txt": "One.", "P1/b.txt": "Two."})
    for allowance, cause in ((Allowance(size=100, files=1), "files"), (Allowance(size=7), "unpacks to")):
        with pytest.raises(UnreadableFile, match=cause):
            next(zip_members("a.zip", data, allowance))


def test_a_members_name_is_never_a_place_on_disk(tmp_path):
    (own := tmp_path / "P1.txt").write_text("On disk.")
    (row,) = read(archive({str(own): "Patient ID: P1\nIn the archive."}), "a.zip")
    assert "On disk." not in repr(row)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["On disk."]


def test_a_reply_holds_only_its_declared_fields(clinician, patient):
    """The route hands over the patient's whole row."""
    found = Caller(clinician).post("/patients/find", {"identifier": "P1"}).json()
    assert set(found) & set(vars(patient)) == {"id", "identifier", "source", "name", "birth_date", "synthetic"}
    assert found["id"] == str(patient.public_id)


def test_the_browser_does_not_remember_the_identifier_typed_for_an_upload(browse, clinician):
    letter = SimpleUploadedFile("letter.txt", b"She is well.")
    preview = browse(clinician).post(reverse("import-preview"), {"uploads": letter}).text
    assert BeautifulSoup(preview, "lxml").select_one("input[name=patient]")["autocomplete"] == "off"
