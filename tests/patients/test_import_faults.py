"""What PostgreSQL will not store, and a database that gives out. `make faults` has a disk that is really full."""

import io
import json
import zipfile

import psycopg
import pytest
from django.db import DataError, OperationalError
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from patients.access import accounts
from patients.audit import SYSTEM
from patients.importers.files import InputFile
from patients.importers.options import Options
from patients.imports import identity, queue
from patients.imports.choices import Choices
from patients.imports.runs import ImportStopped, import_files
from patients.models import Document, ImportRun, Patient
from tests import factories

ROWS = [{"patient_id": f"P{number}", "text": f"Note {number}."} for number in range(3)]
AWKWARD = st.sampled_from(["a", "a\0b", "a\ud800b", "\U0001f600" * 150, "x" * 201, "ß" * 200, "y" * 4000])


def fail_at(monkeypatch, identifier, error):
    remember = identity.remember

    def failing(patient, *arguments):
        if patient.identifier == identifier:
            raise error
        return remember(patient, *arguments)

    monkeypatch.setattr(identity, "remember", failing)


def disk_full():
    error = OperationalError()
    error.__cause__ = psycopg.errors.DiskFull()
    return error


def files_with(name, identifier, person, column, text):
    cells = {"patient_id": identifier, "name": person, "date": "2021-03-04", "type": column, "text": text}
    coded = {"code": {"text": text}, "subject": {"reference": "Patient/1"}, "id": column, "meta": {"versionId": text}}
    resources = [
        {
            "resourceType": "Patient",
            "id": "1",
            "name": [{"text": person}],
            "identifier": [{"system": column, "value": identifier}],
        },
        {"resourceType": "Condition", **coded},
        {"resourceType": column, **coded},
    ]
    hl7 = (
        f"MSH|^~\\&|{column}|H|||20210304||ORU^R01|1|P|2.5\rPID|1||{identifier}^^^{column}||{person}\r"
        f"OBR|1||{text}|{column}\rOBX|1|TX|{column}||{text}\r"
    )
    contents = {
        ".jsonl": json.dumps(cells),
        ".ndjson": "\n".join(map(json.dumps, resources)),
        ".hl7": hl7,
        ".csv": f"patient_id,name,text,{column}\n{identifier},{person},{text},{text}\n",
        ".txt": text,
    }
    files = {name + suffix: content.encode(errors="replace") for suffix, content in contents.items()}
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
        zipped.writestr(f"{identifier}/{name}.txt".encode(errors="replace").decode(), "A note.")
    files["all.zip"] = archive.getvalue()
    return [InputFile(each, len(data), lambda data=data: data, identifier) for each, data in files.items()]


@given(st.tuples(*[AWKWARD] * 5))
@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
def test_awkward_text_in_any_field_is_stored_or_rejected_by_the_importer_itself(db, fields):
    unit = accounts.care_unit("General")
    run = import_files(SYSTEM, files_with(*fields), "hospital", unit, Choices(Options(patient_from="folder")))
    assert ImportRun.objects.get(pk=run.pk).finished
    assert run.added + run.unchanged + len(run.rejected) >= 6
    assert not [each for each in run.rejected if "cannot be stored" in each["reason"]]


def test_a_value_that_the_database_refuses_costs_one_patient_and_is_reported(db, monkeypatch):
    fail_at(monkeypatch, "P1", DataError())
    run = factories.load(ROWS)
    assert (run.added, [each["where"][-1] for each in run.rejected]) == (2, ["3"])


@pytest.mark.parametrize(("error", "cause"), [(disk_full(), "disk is full"), (OperationalError(), "not be reached")])
def test_an_import_that_the_database_stops_says_so_and_can_be_run_again(db, monkeypatch, error, cause):
    with monkeypatch.context() as patch, pytest.raises(ImportStopped, match=f"{cause}. Patients stored so far: 1"):
        fail_at(patch, "P1", error)
        factories.load(ROWS)
    assert (Patient.objects.count(), Document.objects.count(), ImportRun.objects.get().finished) == (1, 1, False)
    again = factories.load(ROWS)
    assert (again.added, again.unchanged) == (2, 1)


def test_the_upload_page_says_so_too(clinician, browse, monkeypatch):
    fail_at(monkeypatch, "P1", disk_full())
    file = io.BytesIO(factories.table(ROWS).read())
    file.name = "notes.csv"
    form = {"uploads": file, "source": "hospital", "unit": clinician.user.units.get().pk}
    result = (client := browse(clinician)).post("/import/", form).url
    queue.work_once()
    assert "disk is full. Patients stored so far: 1" in client.get(result).text
