import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import DatabaseError
from django.http import Http404

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.access import accounts
from patients.audit import SYSTEM, Actor
from patients.imports import queue
from patients.models import AuditEvent, Patient
from tests import factories


def test_opening_a_patient_is_logged(clinician, patient):
    access.open_patient(Actor(clinician.user, "127.0.0.1"), patient.public_id, "view_record")
    event = AuditEvent.objects.latest("pk")
    assert (event.username, event.address, event.action) == ("clinician", "127.0.0.1", "view_record")
    assert (event.patient_id, event.allowed, event.basis) == (patient.public_id, True, "care unit")


@pytest.mark.parametrize(
    ("role", "unit"), [("clinician", "Elsewhere"), ("administrator", "General"), ("analyst", "General")]
)
def test_others_are_refused_and_logged(patient, role, unit):
    with pytest.raises(Http404):
        access.open_patient(Actor(factories.user("other", role, unit)), patient.public_id, "view_record")
    assert not AuditEvent.objects.latest("pk").allowed


def test_no_record_is_shown_if_the_log_cannot_be_written(browse, clinician, patient, monkeypatch):
    def fail(*_, **__):
        raise DatabaseError

    client = browse(clinician)
    client.raise_request_exception = False
    monkeypatch.setattr(audit, "record", fail)
    response = client.get(f"/patients/{patient.public_id}/")
    assert response.status_code == 500
    assert "penicillin" not in response.text


def test_the_log_cannot_be_changed_and_outlives_the_patient(patient):
    event = AuditEvent.objects.get(patient_id=patient.public_id)
    for change in (
        event.save,
        event.delete,
        AuditEvent.objects.all().delete,
        lambda: AuditEvent.objects.update(action=""),
    ):
        with pytest.raises(TypeError):
            change()
    patient.delete()
    assert AuditEvent.objects.filter(pk=event.pk).exists()


def test_an_ambiguous_identifier_is_refused(patient):
    factories.load([{"patient_id": "P1", "text": "Another person."}], source="south")
    with pytest.raises(Refusal, match="hospital, south"):
        access.identify(SYSTEM, "P1")
    assert access.identify(SYSTEM, "P1", "hospital") == patient.public_id


@pytest.mark.parametrize("search", ["ÄIJÄLÄ", "äijälä, aino", "x-77", "2.3.1960", "1960-03-02"])
def test_search_finds_and_logs_its_hits(browse, clinician, patient, search):
    wanted = factories.patient("X-77", name="Aino Äijälä", birth_date="1960-03-02")
    page = browse(clinician).post("/patients/", {"search": search}).text
    assert str(wanted.public_id) in page
    assert str(patient.public_id) not in page
    assert [event.patient_id for event in AuditEvent.objects.filter(action="search")] == [wanted.public_id]


def test_a_stranger_finds_nobody(browse, stranger, patient):
    assert str(patient.public_id) not in browse(stranger).post("/patients/", {"search": "P1"}).text


def test_the_list_does_not_query_for_each_patient(browse, clinician, django_assert_max_num_queries):
    factories.load([{"patient_id": f"P{n}", "text": "A note."} for n in range(60)])
    client = browse(clinician)
    with django_assert_max_num_queries(22):
        assert "1–50 of 60" in client.get("/patients/").text
    assert "51–60 of 60" in client.post("/patients/", {"page": "2"}).text


def test_an_upload_reports_every_row(browse, clinician):
    files = [SimpleUploadedFile("a.csv", b"patient_id;text\nP7;A note\n;No owner\n"), SimpleUploadedFile("b.csv", b"")]
    form = {"uploads": files, "source": "hospital", "unit": accounts.care_unit("General").pk}
    result = browse(clinician).post("/import/", form).url
    queue.work_once()
    page = browse(clinician).get(result).text
    assert "a.csv line 3" in page
    assert "b.csv" in page
    assert Patient.objects.get().identifier == "P7"


def test_an_upload_goes_only_to_ones_own_unit(browse, clinician):
    form = {
        "uploads": SimpleUploadedFile("a.csv", b"patient_id,text\nP7,x\n"),
        "source": "h",
        "unit": accounts.care_unit("Other").pk,
    }
    assert browse(clinician).post("/import/", form).status_code == 200
    assert not Patient.objects.exists()


def test_signing_in_is_logged_and_disabling_ends_it(client, db):
    password = accounts.add_user(SYSTEM, "ann", ["clinician"], ["General"])
    client.post("/sign-in/", {"username": "ann", "password": "wrong"})
    client.post("/sign-in/", {"username": "ann", "password": password})
    assert list(AuditEvent.objects.filter(action="sign_in").order_by("pk").values_list("allowed", flat=True)) == [
        False,
        True,
    ]
    assert client.get("/patients/").status_code == 200
    accounts.set_enabled(SYSTEM, "ann", False)
    assert client.get("/patients/").status_code == 302


def test_a_preview_stores_nothing_and_is_only_for_those_who_import(browse, clinician, reviewer):
    def preview(actor):
        files = [SimpleUploadedFile("a.csv", b"patient_id;text\nP7;A <note>\nP8"), SimpleUploadedFile("b.csv", b"")]
        return browse(actor).post("/import/preview/", {"uploads": files, "cut": "a.csv"})

    page = preview(clinician).text
    assert ("A &lt;note&gt;" in page, "is empty" in page, "would be rejected" in page) == (True, True, False)
    assert not Patient.objects.exists()
    assert preview(reviewer).status_code == 403
