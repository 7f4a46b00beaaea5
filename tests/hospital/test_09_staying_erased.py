"""No import brings an erased patient back, until a privacy officer allows it."""

import datetime as dt
import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from patients.access import accounts
from patients.audit import SYSTEM, Actor
from patients.importers.files import InputFile
from patients.importers.rows import FHIR_ID, Row
from patients.imports import feed, queue, runs
from patients.imports.choices import Choices
from patients.imports.pages.presenters import foreseen
from patients.models import Alias, AuditEvent, Patient
from patients.privacy import erased
from patients.privacy.erasure import erase_patient
from patients.privacy.models import Fingerprint
from patients.privacy.returning import ERASED_PATIENT, NEARLY_ERASED_PATIENT, recognise
from tests import factories
from tests.hospital.test_09_export_and_erasure import CODE, NAME, marked_files, marked_tables

BORN, OTHER_DAY = dt.date(1950, 2, 3), dt.date(1961, 3, 2)
ROWS = [{"patient_id": CODE, "text": "Hers, again."}, {"patient_id": "P2", "text": "His."}]


@pytest.fixture
def stored(db):
    patient = factories.patient(CODE, name=NAME, birth_date=str(BORN))
    for issuer, value in [("national", "030250-123X"), ("ward", "14"), (FHIR_ID, "abc")]:
        Alias.objects.create(patient=patient, source="hospital", issuer=issuer, value=value)
    return patient


@pytest.fixture
def gone(stored):
    return erase_patient(SYSTEM, stored.public_id, "Case 12").patient_id


def reasons(run):
    return [each["reason"] for each in run.rejected]


def identifiers():
    return sorted(Patient.objects.values_list("identifier", flat=True))


def test_tomorrows_feed_rejects_the_patient_and_keeps_no_trace(gone, settings, tmp_path):
    settings.CCQA_IMPORT_FOLDER, settings.CCQA_IMPORT_QUIET_SECONDS = tmp_path, 0
    (tmp_path / "notes.csv").write_bytes(factories.table(ROWS).read())
    (tmp_path / CODE).mkdir()
    (tmp_path / CODE / "letter.txt").write_text(f"Patient ID: {CODE}\n\nA letter about her.")
    run = feed.take()
    assert queue.work_once()
    assert (reasons(run), identifiers(), marked_tables()) == ([ERASED_PATIENT] * 2, ["P2"], set())
    assert {each["where"] for each in run.rejected} == {"notes.csv line 2", "[erased]"}
    assert AuditEvent.objects.filter(action="import", patient_id=gone, allowed=False).count() == 1


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_an_upload_that_was_waiting_does_not_bring_them_back(stored):
    on_sqlite = connection.vendor == "sqlite"
    if on_sqlite:
        connection.cursor().execute("PRAGMA secure_delete = off")
    long_first = [{"patient_id": "P2", "text": "Long. " * 9000}, ROWS[0], {"patient_id": "P2", "text": "So. " * 9000}]
    run = runs.queue_files(SYSTEM, [factories.table(long_first)], "hospital", accounts.care_unit("General"), Choices())
    erase_patient(SYSTEM, stored.public_id, "Case 12")
    assert queue.work_once()
    assert (reasons(run), identifiers(), marked_tables()) == ([ERASED_PATIENT], ["P2"], set())
    if on_sqlite:
        connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert marked_files() == []


def test_a_fhir_note_that_gives_only_the_resources_id_is_known(gone):
    note = {
        "resourceType": "DocumentReference",
        "status": "current",
        "subject": {"reference": "Patient/abc"},
        "content": [{"attachment": {"contentType": "text/plain", "data": "SGVycywgYWdhaW4u"}}],
    }
    content = json.dumps(note).encode()
    file = InputFile("note.json", len(content), lambda: content)
    run = runs.import_files(SYSTEM, [file], "hospital", accounts.care_unit("General"))
    assert (reasons(run), identifiers(), erased.erased_ids("abc")) == ([ERASED_PATIENT], [], [])


@pytest.mark.parametrize(
    ("identifier", "details", "source", "reason"),
    [
        (CODE, {"birth_date": OTHER_DAY}, "hospital", ERASED_PATIENT),
        (CODE, {"issuer": "district"}, "hospital", ERASED_PATIENT),
        ("030250-123X", {}, "hospital", ERASED_PATIENT),
        ("N1", {"aliases": (("national", "030250-123X"),)}, "hospital", ERASED_PATIENT),
        ("N1", {"aliases": (("national", "030250-123X"),), "birth_date": OTHER_DAY}, "hospital", None),
        (CODE.upper(), {}, "hospital", NEARLY_ERASED_PATIENT),
        (CODE.upper(), {"birth_date": BORN}, "hospital", ERASED_PATIENT),
        (CODE.upper(), {"birth_date": OTHER_DAY}, "hospital", None),
        (CODE, {"birth_date": BORN}, "south", ERASED_PATIENT),
        (CODE, {}, "south", None),
        ("14", {"issuer": "ward"}, "hospital", ERASED_PATIENT),
        ("14", {}, "hospital", None),
        ("abc", {}, "hospital", None),
        ("P2", {"birth_date": BORN}, "hospital", None),
    ],
)
def test_who_counts_as_the_erased_patient(gone, identifier, details, source, reason):
    row = Row("a line", identifier, (), **details)
    assert recognise([row], row, source) == (reason and (gone, reason))
    assert foreseen(SYSTEM, [row], source)[0].reason == (reason or "")


def test_calling_near_matches_different_lets_in_only_those(gone):
    files = [factories.table([{"patient_id": each, "text": "A note."} for each in (CODE, CODE.upper())])]
    run = runs.import_files(SYSTEM, files, "hospital", accounts.care_unit("General"), Choices(near_matches="different"))
    assert (reasons(run), identifiers()) == ([ERASED_PATIENT], [CODE.upper()])


def test_an_earlier_releases_erasure_and_an_earlier_key_still_hold(gone, settings):
    Fingerprint.objects.update(issuer="", own=True, near="", born="")
    settings.SECRET_KEY_FALLBACKS, settings.SECRET_KEY = [settings.SECRET_KEY], "a new key"
    assert reasons(factories.load(ROWS)) == [ERASED_PATIENT]


def test_a_privacy_officer_lets_them_in_again_with_a_reason(gone, browse, curator):
    officer, path = Actor(factories.user("privacy_officer")), f"/privacy/{gone}/readmit/"
    assert browse(curator).post(path, {"readmit-reason": "New care"}).status_code == 403
    for reason, told in [(" ", "required"), (f"For {CODE}.", "must not name the patient")]:
        assert told in browse(officer).post(path, {"readmit-reason": reason}).text
    assert reasons(factories.load(ROWS)) == [ERASED_PATIENT]
    for _ in range(2):
        assert "Imports allowed again" in browse(officer).post(path, {"readmit-reason": "New care"}, follow=True).text
    assert AuditEvent.objects.get(action="readmit_patient", allowed=True).patient_id == gone
    assert (reasons(factories.load(ROWS)), identifiers()) == ([], ["P2", CODE])

    erase_patient(SYSTEM, Patient.objects.get(identifier=CODE).public_id, "Case 13")
    assert reasons(factories.load(ROWS)) == [ERASED_PATIENT]


def test_the_command_lifts_every_erasure_of_that_identifier(gone):
    def readmit(*arguments):
        call_command("readmit_patient", *arguments, "--reason", "New care", stdout=io.StringIO())

    for source in ("hospital", "south"):  # as an earlier release let them come back
        erase_patient(SYSTEM, Patient.objects.create(source=source, identifier=CODE).public_id, "Case 13")
    for identifier, message in [("P9", "No erased patient"), (CODE, "Give --source")]:
        with pytest.raises(CommandError, match=message):
            readmit(identifier)
    readmit(CODE, "--source", "hospital")
    row = {"patient_id": CODE, "text": "Again.", "birth_date": str(BORN)}
    assert reasons(factories.load([row], source="south")) == [ERASED_PATIENT]
    assert set(erased.barred().values_list("source", flat=True)) == {"south"}
