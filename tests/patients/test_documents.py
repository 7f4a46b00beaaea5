import json

import pytest
from django.core.management import call_command
from django.urls import reverse

from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.models import AuditEvent
from patients.records import documents
from patients.records.versions import load_record
from patients.signals import record_changed
from tests import factories


@pytest.fixture
def misfiled(patient):
    factories.patient(text="Someone else's <b>biopsy</b>.")
    return patient.documents.latest("pk")


def texts(patient, number=None):
    version = patient.versions.get(number=number) if number else patient.current_version()
    return [entry.text for entry in load_record(version).entries]


def url(document):
    return reverse("document", args=[document.patient.public_id, document.pk])


def test_every_version_stays_as_it_was_through_withdrawal_and_restoring(patient, misfiled):
    told = []

    def listen(patient, **_):
        told.append(texts(patient))

    record_changed.connect(listen)
    documents.withdraw(SYSTEM, patient.public_id, misfiled.pk, "Wrong patient")
    documents.restore(SYSTEM, patient.public_id, misfiled.pk, "Hers after all")
    one, both = [factories.NOTE], [factories.NOTE, misfiled.text]
    assert [texts(patient, number) for number in (1, 2, 3, 4)] == [one, both, one, both]
    assert told == [one, both]
    with pytest.raises(Refusal, match="restored already"):
        documents.restore(SYSTEM, patient.public_id, misfiled.pk, "Twice")


def test_importing_a_withdrawn_document_again_does_not_bring_it_back(patient, misfiled):
    documents.withdraw(SYSTEM, patient.public_id, misfiled.pk, "Wrong patient")
    factories.patient(text=misfiled.text)
    assert (texts(patient), patient.current_version().number) == ([factories.NOTE], 3)


def test_a_clinician_withdraws_on_the_page(browse, clinician, patient, misfiled):
    client = browse(clinician)
    assert "&lt;b&gt;biopsy" in client.get(url(misfiled)).text
    assert "required" in client.post(url(misfiled), {"reason": " "}).text
    assert "not in the record" in client.post(url(misfiled), {"reason": "Wrong patient"}, follow=True).text
    assert "already out" in client.post(url(misfiled), {"reason": "Again"}).text
    assert "Wrong patient" in client.get(reverse("removed-documents", args=[patient.public_id])).text
    assert AuditEvent.objects.filter(action="withdraw_document", username="clinician", subject=misfiled.pk).exists()


def test_a_reviewer_reads_but_cannot_withdraw_and_a_stranger_cannot_read(browse, reviewer, stranger, misfiled):
    assert "Take it out" not in browse(reviewer).get(url(misfiled)).text
    assert browse(reviewer).post(url(misfiled), {"reason": "x"}).status_code == 403
    assert browse(stranger).get(url(misfiled)).status_code == 404
    assert browse(stranger).get(reverse("removed-documents", args=[misfiled.patient.public_id])).status_code == 404
    assert len(texts(misfiled.patient)) == 2


def test_a_document_is_reached_only_through_its_own_patient(browse, clinician, patient, misfiled):
    other = factories.patient("P2")
    assert browse(clinician).get(reverse("document", args=[other.public_id, misfiled.pk])).status_code == 404
    with pytest.raises(Refusal, match="correction"):
        documents.withdraw(SYSTEM, patient.public_id, misfiled.pk, "x", correction_id=other.documents.get().pk)


def test_the_command(patient, misfiled, capsys, settings, tmp_path):
    settings.CCQA_HOME = tmp_path
    first = patient.documents.earliest("pk").pk
    call_command("documents", "withdraw", "P1", first, "--reason=Typo", f"--corrected-by={misfiled.pk}")
    capsys.readouterr()
    call_command("documents", "list", "P1", "--json")
    assert [row["state"] for row in json.loads(capsys.readouterr().out)] == ["superseded", "current"]
