import datetime as dt

import pytest

from patients import synthetic
from patients.access.accounts import care_unit
from patients.audit import SYSTEM
from patients.importers import MAX_FILE_BYTES
from patients.importers.files import InputFile, files_under
from patients.importers.reading import read_file
from patients.imports.runs import import_files
from patients.models import AuditEvent, Patient
from patients.records.versions import load_record
from tests.factories import load, table

pytestmark = pytest.mark.django_db

REPORT = "Duktaalinen karsinooma (0/3), pT1bN0"


def entries(identifier="P1", number=None):
    patient = Patient.objects.get(identifier=identifier)
    return load_record(patient.versions.get(number=number) if number else patient.current_version()).entries


def counts(run):
    return run.added, run.unchanged, len(run.rejected)


def note(text, **columns):
    return {"patient_id": "P1", "date": "2021-03-04", "text": text, **columns}


def test_a_report_in_several_columns_is_kept_once_with_all_its_sources():
    cells = {"maligni_patlaus": f"(2021-03-04: {REPORT})", "rintasyopa_patlaus": f"(2021-03-04 09:15:00: {REPORT})"}
    load([{"patient_id": "P1", **cells}])
    (entry,) = entries()
    assert (entry.text, entry.time, set(entry.sources)) == (REPORT, dt.time(9, 15), set(cells))


def test_the_same_words_twice_in_a_column_are_two_events():
    row = {"patient_id": "P1", "kemokur": "(L01 doketakseli: 2021-05-03), (L01 doketakseli: 2021-05-03)"}
    load([row])
    assert counts(load([row])) == (0, 1, 0)
    assert len(entries()) == 2


def test_the_same_note_at_two_times_of_day_is_two_notes():
    load([note("Seen.", date="2021-03-04 08:00"), note("Seen.", date="2021-03-04 16:00")])
    assert [entry.time.hour for entry in entries()] == [8, 16]


def test_synthetic_patients_lose_no_entry_and_import_only_once():
    data = synthetic.export_csv(synthetic.generate(24)).encode()
    file = InputFile("records.csv", len(data), lambda: data)
    assert counts(import_files(SYSTEM, [file], "hospital", care_unit("General"))) == (24, 0, 0)
    for row in read_file(file.name, data):
        stored = {(e.date, e.text, source) for e in entries(row.identifier) for source in e.sources}
        assert stored == {(e.date, e.text, e.source) for e in row.entries}
    again = import_files(SYSTEM, [file], "hospital", care_unit("General"))
    assert (counts(again), again.documents) == ((0, 24, 0), 0)
    assert {p.current_version().number for p in Patient.objects.filter(synthetic=True)} == {1}


def test_a_later_extract_adds_what_is_new_as_one_version_and_leaves_the_old_one():
    load([note("First.")])
    run = load([note("First."), note("Later.", date="2022-01-01"), note("Earlier.", date="2020-01-01")])
    assert counts(run) == (2, 1, 0)
    assert [entry.text for entry in entries(number=1)] == ["First."]
    assert [entry.text for entry in entries(number=2)] == ["Earlier.", "First.", "Later."]


def test_a_shorter_extract_removes_nothing():
    load([note("One."), note("Two.")])
    load([note("Two.")])
    assert len(entries()) == 2


def test_every_row_is_counted():
    run = load([note("One."), note("One."), note("No owner.", patient_id=""), note("When?", date="01/02/2021")])
    assert counts(run) == (1, 1, 2)
    assert [each["where"] for each in run.rejected] == ["notes.csv line 4", "notes.csv line 5"]


def test_name_and_birth_date_are_taken_when_they_come():
    load([note("One.")])
    assert counts(load([note("One.", name="Äiti Esimerkki", birth_date="2.3.1960")])) == (1, 0, 0)
    patient = Patient.objects.get()
    assert (patient.name, patient.birth_date) == ("Äiti Esimerkki", dt.date(1960, 3, 2))
    assert "1960-03-02" in load_record(patient.current_version()).text


@pytest.mark.parametrize("other", [{"birth_date": "1970-01-01"}, {"name": "Bea Sample"}])
def test_two_people_are_not_merged_on_an_identifier(other):
    load([note("Hers.", name="Ann Example", birth_date="1960-01-01")])
    run = load([note("Someone else's.", **other)])
    assert counts(run) == (0, 0, 1)
    assert [entry.text for entry in entries()] == ["Hers."]


def test_a_new_name_with_the_same_birth_date_is_the_same_person():
    old = note("One.", name="Ann Example", birth_date="1960-01-01")
    load([old])
    load([note("Two.", name="Ann Sample", birth_date="1960-01-01")])
    assert counts(load([old])) == (0, 1, 0)
    assert Patient.objects.get().name == "Ann Sample"


def test_sources_keep_their_own_patients():
    load([note("One.")], source="north")
    load([note("Two.")], source="south")
    assert Patient.objects.count() == 2


def test_real_text_ends_a_patients_being_synthetic():
    load([note("Made up.", synthetic="yes")])
    load([note("Real.")])
    assert not Patient.objects.get().synthetic


def test_an_upload_is_no_way_into_another_units_patient(patient, stranger):
    run = load([note("Mine now.")], actor=stranger, unit="Elsewhere")
    assert counts(run) == (0, 0, 1)
    assert [unit.name for unit in patient.units.all()] == ["General"]
    assert AuditEvent.objects.filter(username="stranger", patient_id=patient.public_id, allowed=False).exists()


def test_a_bad_file_does_not_stop_the_others_and_a_huge_one_is_not_read():
    files = [
        InputFile("huge.csv", MAX_FILE_BYTES + 1, pytest.fail),
        InputFile("empty.csv", 0, bytes),
        table([note("One.")]),
    ]
    run = import_files(SYSTEM, files, "hospital", care_unit("General"))
    assert run.added == 1
    assert [each["where"] for each in run.rejected] == ["huge.csv", "empty.csv"]
    assert "limit" in run.rejected[0]["reason"]


def test_a_folder_is_read_through_its_links_once(tmp_path):
    for name in ("in", "elsewhere"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "notes.csv").touch()
    (tmp_path / "in" / "2024").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in" / "loop").symlink_to(tmp_path / "in")
    assert [file.name for file in files_under([tmp_path / "in"])] == ["2024/notes.csv", "notes.csv"]


def test_queries_grow_with_the_patients_and_not_with_their_notes(django_assert_max_num_queries):
    def queries(prefix, patients, notes):
        rows = [note(f"Note {n}.", patient_id=f"{prefix}{p}") for p in range(patients) for n in range(notes)]
        with django_assert_max_num_queries(10_000) as captured:
            load(rows)
        return len(captured)

    queries("warm", 1, 30)
    assert queries("a", 5, 30) == queries("b", 5, 1)
    assert queries("c", 50, 1) <= 10 * queries("d", 5, 1)
