"""Small files in every format that are easy to misread, each with what its record must and must not hold."""

import json
from pathlib import Path

import pytest

from patients.access.accounts import care_unit
from patients.audit import SYSTEM
from patients.importers.files import file_at
from patients.imports.runs import import_files
from patients.models import Patient
from patients.records.versions import load_record

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "cases" / "imports"
EXPECTED = json.loads((FOLDER / "expected.json").read_text()) if FOLDER.is_dir() else []

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not EXPECTED, reason="The hard files are not beside this checkout.")]


@pytest.mark.parametrize("case", EXPECTED, ids=lambda case: case["kind"])
def test_it_reads_as_a_reader_sees_it_and_only_once(db, case):
    first, again = (import_files(SYSTEM, [file_at(FOLDER / case["file"])], "h", care_unit("General")) for _ in range(2))
    assert (first.patients, again.documents, again.superseded) == (case["patients"], 0, 0)
    text = load_record(Patient.objects.get(identifier=case["patient"]).current_version()).text + "\n"
    assert [each for each in case["must_contain"] if each not in text] == []
    assert [each for each in case["must_not_contain"] if each in text] == []
